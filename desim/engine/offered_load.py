"""How loaded a scenario will be, estimated from its first tasks without running it."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from .._plumbing.arrays import Columns, Floats
from .._plumbing.errors import DesimWarning
from ..scenario import Scenario
from ..trace.codes import NONE
from ..trace.recorder import Sink
from ..world.profiles import shifts_of
from .core.columns import flags
from .core.rules import Rules
from .load_sample import Sample, take_sample
from .simulation import Simulation

_SERVER = "The busiest server, if tasks run at home"
_NEAREST = "The busiest server, if tasks run on the nearest that they may use"
_DEVICE = "The busiest device, if it keeps its tasks"
_RADIO = "The busiest device's radio, if all tasks are sent"
_CELL = "The busiest cell, if all tasks are sent"
_DOWNLINK = "The busiest downlink, if all tasks are sent"
_LINK = "The busiest link, if all tasks are sent to the nearest servers"


class OfferedLoad:
    """The loads of a scenario's busiest CPU, cell, radio and link, by the lines that name them.

    Each of `loads` is the work offered over the capacity, at the time of day when that is highest.
    At 1 or more, a queue grows without bound. `overloaded` says whether one does so under any
    scheduler.
    """

    def __init__(self, scenario: Scenario) -> None:
        simulation = Simulation(scenario, scenario.seed, Sink("none"))
        self.plant, workload = simulation.plant, simulation.workload
        self.slots, self.tasks = workload.slots, workload.expected_tasks
        self.notes = list(dict.fromkeys(self.plant.notes + workload.notes))
        if scenario.processes:
            self.notes.append("These figures leave out what the processes submit and change")
        self._scenario, self._network = scenario, simulation.network
        self._note_components()
        simulation.feasibility.warn_of_spare_nodes(simulation.rules)

        self._factors = np.array(
            [[s.factors.get(name, 1.0) for name in workload.classes] for s in shifts_of(scenario)]
        )
        # For each line, each resource's load from each class.
        self._loads: dict[str, dict[str, Floats]] = defaultdict(
            lambda: defaultdict(lambda: np.zeros(len(workload.classes)))
        )
        self._limits: list[str] = []  # the lines that hold under any scheduler
        self.follows_the_day = bool((self._factors != 1).any())
        if self.follows_the_day:
            self.notes.append("Each load is that of its busiest time of day")
            with warnings.catch_warnings(action="ignore", category=DesimWarning):  # given above
                simulation = Simulation(_without_profiles(scenario), scenario.seed, Sink("none"))
        self._cells = simulation.cells
        sample = take_sample(simulation)
        for rules, kind in zip(simulation.rules, workload.kinds, strict=True):
            name = kind.task_class + f"'s {kind.stage}" * bool(kind.stage)
            if tasks := sample.of_kind(rules.kind):
                self._add_cpus(name, rules, tasks, sample.seconds)
                self._add_radio(rules, tasks, sample.seconds)
                self._add_routes(rules, tasks, sample.seconds)
        self._add_edges(simulation.rules, sample)
        self.loads = dict(map(self._busiest, self._loads))
        carries_over = scenario.time.carry_over and not scenario.tasks.drop_late
        self.overloaded = carries_over and any(self._busiest(n)[1] >= 1 for n in self._limits)

    def _busiest(self, line: str) -> tuple[str, float]:
        peaks = (np.array(list(self._loads[line].values())) @ self._factors.T).max(axis=1)
        name = list(self._loads[line])[peaks.argmax()]
        return f"{line} ({name})" if name else line, float(peaks.max())

    def _add(self, line: str, rules: Rules, loads: Iterable[tuple[str, float]]) -> None:
        for name, load in loads:
            if load:
                self._loads[line][name][rules.task_class] += load

    def _add_by_node(self, line: str, rules: Rules, nodes: np.ndarray, loads: Floats) -> None:
        sums = np.bincount(nodes, loads).tolist()
        self._add(line, rules, zip(self.plant.node_names, sums, strict=False))

    def _add_cpus(self, name: str, rules: Rules, tasks: Columns, seconds: float) -> None:
        plant, device, cycles = self.plant, tasks["device"], tasks["cycles"] / seconds
        speeds = self._speeds(rules)
        device_hz = plant.device_cpu_hz[device] * rules.on_device
        everything = plant.device_cpu_hz.sum() + speeds.sum()
        self._limit("All CPUs together", rules, cycles.sum() / everything)
        if on_servers := speeds[: plant.servers].sum():
            self._add(
                "The servers, if they run everything", rules, [("", cycles.sum() / on_servers)]
            )
        if (must_leave := cycles[device_hz == 0].sum()) > 0:
            line = f"The hosts that may run {name!r}, for the work that can't stay on devices"
            self._limit(line, rules, must_leave / speeds[flags(rules.hosts)].sum())
        stays = device_hz > 0
        nodes = plant.first_device + device[stays]
        self._add_by_node(_DEVICE, rules, nodes, cycles[stays] / device_hz[stays])

    def _limit(self, line: str, rules: Rules, load: float) -> None:
        """Add a load that no scheduler can lower."""
        self._add(line, rules, [("", load)])
        self._limits += [line] * bool(load)

    def _add_radio(self, rules: Rules, tasks: Columns, seconds: float) -> None:
        plant, cells = self.plant, self._cells
        sends = ~plant.is_cabled[tasks["device"]]
        bits, gateway = tasks["size_bits"][sends] / seconds, tasks["gateway"][sends]
        spectrum = bits / tasks["efficiency"][sends] / cells.bandwidth_hz[gateway]
        self._add_by_node(_CELL, rules, gateway, spectrum)
        if plant.radio.transfers_per_device == 1:
            nodes = plant.first_device + tasks["device"][sends]
            self._add_by_node(_RADIO, rules, nodes, bits / tasks["uplink_bps"][sends])
        if "sink_down_efficiency" in tasks:
            hears = (tasks["sink_device"] != NONE) & ~plant.is_cabled[tasks["sink_device"]]
            bits, gateway = tasks["result_bits"][hears] / seconds, tasks["sink_gateway"][hears]
            spectrum = bits / tasks["sink_down_efficiency"][hears] / cells.downlink_hz[gateway]
            self._add_by_node(_DOWNLINK, rules, gateway, spectrum)

    def _add_routes(self, rules: Rules, tasks: Columns, seconds: float) -> None:
        """Add the work on the nearest hosts, and the data on the links to and from them."""
        plant, names, speeds = self.plant, self.plant.node_names, self._speeds(rules)
        needs = np.array([tasks["cycles"], tasks["size_bits"], tasks["result_bits"]]) / seconds
        ends = np.array([tasks["gateway"], tasks["sink_gateway"]])
        ways, way = np.unique(ends, axis=1, return_inverse=True)
        totals = np.array([np.bincount(way.ravel(), need) for need in needs]).T.tolist()
        is_plain = not plant.access_points and not plant.is_cabled.any()
        is_plain = is_plain and not any(
            own.run_on for own in self._scenario.task_classes().values()
        )
        for (gateway, exit), (cycles, bits, back) in zip(ways.T.tolist(), totals, strict=True):
            for host, share in self._shares(gateway, rules, speeds).items():
                load = share * cycles / speeds[host]
                self._add(_SERVER if is_plain else _NEAREST, rules, [(names[host], load)])
                self._add(_LINK, rules, self._along(gateway, host, share * bits))
                self._add(_LINK, rules, self._along(host, exit, share * back))
        to_device = tasks["sink_device"] != NONE
        sent = np.bincount(tasks["device"], needs[1], plant.devices)
        received = np.bincount(tasks["sink_device"][to_device], needs[2, to_device], plant.devices)
        for a, b, rate_bps, _ in plant.cables.to_devices:
            loads = (bits[b - plant.first_device] / rate_bps for bits in (sent, received))
            ways_across = f"{names[b]} to {names[a]}", f"{names[a]} to {names[b]}"
            self._add(_LINK, rules, zip(ways_across, loads, strict=True))

    def _add_edges(self, rules: list[Rules], sample: Sample) -> None:
        """Add the data between stages on hosts. As much of it as can stays where it is made."""
        speeds = list(map(self._speeds, rules))
        for (gateway, earlier, later), bits in sample.edge_bits.items():
            made, needed = (self._shares(gateway, rules[k], speeds[k]) for k in (earlier, later))
            surplus, lack = _excess(made, needed), _excess(needed, made)
            for start, end in product(surplus, lack):
                bps = bits / sample.seconds * surplus[start] * lack[end] / sum(lack.values())
                self._add(_LINK, rules[later], self._along(start, end, bps))

    def _shares(self, gateway: int, rules: Rules, speeds: Floats) -> dict[int, float]:
        """Divide work among the nearest hosts that it may use, in proportion to their speeds."""
        usable, router = flags(rules.hosts) & (speeds > 0), self._network.router
        if gateway < self.plant.servers and usable[gateway]:
            return {gateway: 1.0}
        hosts = [host for host in np.flatnonzero(usable).tolist() if router.connects(gateway, host)]
        hosts = [host for host in hosts if host != self.plant.cloud] or hosts
        distances = router.distances(gateway)
        least = min((distances[host] for host in hosts), default=NONE)
        hosts = [host for host in hosts if distances[host] == least]
        return dict(zip(hosts, (speeds[hosts] / speeds[hosts].sum()).tolist(), strict=True))

    def _along(self, start: int, end: int, bps: float) -> Iterator[tuple[str, float]]:
        route, names = self._network.router.route(start, end), self.plant.node_names
        for link in route.links if route else ():
            yield f"{names[link.start]} to {names[link.end]}", bps / link.rate_bps

    def _speeds(self, rules: Rules) -> Floats:
        """The cycles of this kind that each server, and then any cloud, does in a second."""
        hosts = map(self._network.processor, range(len(rules.hosts)))
        return np.array([h.resource.capacity * h.speedup(rules.kind) for h in hosts])

    def _note_components(self) -> None:
        plant, router = self.plant, self._network.router
        islands = {router.island(node) for node in range(plant.first_device) if node != plant.cloud}
        if plant.cables.between_relays and len(islands) > 1:
            self.notes.append(
                f"Separate components, between which no task can travel: {len(islands)}"
            )


def _excess(shares: dict[int, float], others: dict[int, float]) -> dict[int, float]:
    return {h: more for h, share in shares.items() if (more := share - others.get(h, 0)) > 1e-12}


def _without_profiles(scenario: Scenario) -> Scenario:
    classes = {
        name: own.model_copy(update={"arrivals": own.arrivals.model_copy(update={"profile": None})})
        if own.arrivals
        else own
        for name, own in scenario.task_classes().items()
    }
    return scenario.model_copy(update={"classes": classes})
