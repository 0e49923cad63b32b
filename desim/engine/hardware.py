"""Builds a plant's network, with each resource divided as the scenario says."""

import copy
import math
from collections.abc import Callable
from functools import cache, partial

from .._plumbing.errors import DesimError, PluginError
from ..api.allocator import Allocator
from ..scenario import Scenario, allocators
from ..trace.codes import NONE
from ..world import cables
from ..world.cells import Cells
from ..world.places import require_known_speedups, speedup_of
from ..world.plant import Plant
from ..world.workload import Workload
from .core.agenda import COMPUTATIONS, HOPS, RADIO, Agenda
from .core.allocated import AllocatedResource
from .core.endpoint import Handover
from .core.load import LoadGauge, Overload
from .core.log import EventLog
from .core.network import Network
from .core.node import Cable, Link, Node, Processor, Receiver
from .core.power import Batteries, Battery, MainsMeter, Meter
from .core.resource import Resource
from .core.transmitter import Transmitter
from .core.wiring import Wiring
from .sharing import AllocatorRule


class Hardware:
    """Makes the `network`, whose servers list their `overloads` and whose `batteries` run empty."""

    def __init__(
        self,
        scenario: Scenario,
        plant: Plant,
        cells: Cells,
        workload: Workload,
        agenda: Agenda,
        log: EventLog | None,
        handover: Handover,
    ) -> None:
        require_known_speedups(scenario, workload)
        self._scenario, self._plant, self._cells, self._agenda = scenario, plant, cells, agenda
        self._kinds = workload.kinds
        self._reserved = scenario.sharing.mode == "reserved"
        self._rule = cache(partial(_rule, scenario.find_allocator))
        self._shared_rule = _rule(scenario.find_allocator, scenario.sharing.allocator, None)
        self._idle_w: list[float] = plant.power.idle_w.tolist()
        self.overloads: list[Overload] = []
        self.batteries = Batteries(agenda)

        has_cell = set(plant.cells)
        relays = [self._relay(index, index in has_cell) for index in range(plant.first_device)]
        lines = (*plant.cables.between_relays, *plant.cables.to_cloud)
        links = [link for cable in lines for link in self._both_ways(cable)]
        by_speed = scenario.links.routing == "fastest"
        wiring = Wiring(relays, links, workload.mean_size_bits if by_speed else None)
        nodes = [*relays, *self._devices()]
        self.network = Network(agenda, log, nodes, plant.servers, wiring, self._reserved, handover)

    def _relay(self, index: int, has_cell: bool) -> Node:
        plant, processor = self._plant, None
        if index == plant.cloud:
            cpu = plant.cloud_cpu_hz, plant.cloud_core_hz
            return Node(index, self._host(index, *cpu, self._shared_rule, None, 1.0))
        curve = plant.power.curves[index] if index < plant.servers else (self._idle_w[index],)
        meter = MainsMeter(list(curve)) if any(curve) else None
        if index < plant.servers:
            rule = self._rule(plant.server_allocators[index], _max_active(self._scenario))
            cpu = plant.cpu_hz.item(index), plant.core_hz.item(index)
            processor = self._host(index, *cpu, rule, meter, plant.speedups[index])
        up, down, receiver = self._cell(index) if has_cell else (None, None, None)
        return Node(
            index, processor, relays=True, cell=up, downlink=down, receiver=receiver, meter=meter
        )

    def _cell(self, index: int) -> tuple[Link, Link, Receiver]:
        cells, rule = self._cells, self._shared_rule
        up = cells.bandwidth_hz.item(index), cells.channel_hz.item(index)
        down = cells.downlink_hz.item(index), cells.downlink_channel_hz.item(index)
        delay_s = cells.access_delay_s.item(index)
        return (
            Link(NONE, index, 1.0, delay_s, self._resource(RADIO, *up, rule)),
            Link(index, NONE, 1.0, delay_s, self._resource(RADIO, *down, rule)),
            Receiver(float(cells.noise_w(up[1])), float(cells.top_efficiency(up[1]))),
        )

    def _host(
        self,
        node: int,
        cpu_hz: float,
        core_hz: float,
        rule: AllocatorRule | None,
        meter: Meter | None,
        speedup: dict[str, float] | float,
    ) -> Processor:
        gauge = LoadGauge(node, self._scenario.interruptions.load == "backlog", self.overloads)
        cpu = self._resource(COMPUTATIONS, cpu_hz, core_hz, rule, gauge, meter)
        speedups = None if speedup == 1 else [speedup_of(speedup, kind) for kind in self._kinds]
        return Processor(node, cpu, core_hz, 0.0, gauge, speedups)

    def _devices(self) -> list[Node]:
        plant, power, agenda, nodes = self._plant, self._plant.power, self._agenda, []
        cabled = {
            cable.b: Cable(*self._both_ways(cable)[::-1]) for cable in plant.cables.to_devices
        }
        has_one_radio = plant.radio.transfers_per_device == 1
        rules = {spec: self._rule(spec, None) for spec in set(plant.device_allocators)}
        columns = plant.device_cpu_hz, plant.kappa, plant.power_w, power.battery_j, power.charge_w
        rows = zip(*(column.tolist() for column in columns), plant.device_allocators, strict=True)
        for index, row in enumerate(rows, plant.first_device):
            cpu_hz, kappa, power_w, battery_j, charge_w, allocator = row
            idle_w, battery = self._idle_w[index], None
            if battery_j < math.inf:
                battery = Battery(self.batteries, index, battery_j, charge_w, idle_w, kappa)
            cpu = self._resource(COMPUTATIONS, cpu_hz, math.inf, rules[allocator], None, battery)
            node = Node(
                index,
                Processor(index, cpu, math.inf, kappa, None, None),
                cable=cabled.get(index),
                transmitter=Transmitter(agenda) if has_one_radio else None,
                power_w=power_w,
                meter=MainsMeter([idle_w]) if idle_w else None,
                battery=battery,
            )
            nodes.append(node)
        return nodes

    def _both_ways(self, cable: cables.Cable) -> list[Link]:
        a, b, rate, latency_s = cable
        contended = self._scenario.links.contention
        return [
            Link(*ends, rate, latency_s, self._resource(HOPS, rate, rate) if contended else None)
            for ends in ((a, b), (b, a))
        ]

    def _resource(
        self,
        phase: int,
        capacity: float,
        cap: float,
        rule: AllocatorRule | None = None,
        gauge: LoadGauge | None = None,
        meter: Meter | None = None,
    ) -> Resource:
        agenda, reserved = self._agenda, self._reserved
        if rule is None or capacity == math.inf:
            return Resource(agenda, phase, capacity, cap, reserved, gauge, meter)
        return AllocatedResource(agenda, phase, capacity, cap, reserved, gauge, meter, rule)


def sharing_exponents(scenario: Scenario) -> tuple[float, float]:
    """`SystemView.sharing_exponents`. The allocators are asked in copies that no run uses."""

    def exponent(spec: str, max_active: int | None) -> float:
        try:
            rule = _rule(lambda own: copy.deepcopy(scenario.find_allocator(own)), spec, max_active)
            return 0.0 if rule is None else rule.exponent(1e9)
        except (DesimError, TypeError):  # it may know only real tasks, or allow no copy
            return 0.0

    shared = scenario.sharing.allocator
    on_servers = scenario.servers.allocator or shared
    return exponent(shared, None), exponent(on_servers, _max_active(scenario))


def _max_active(scenario: Scenario) -> int | None:
    return scenario.priorities.max_active if scenario.priorities else None


def _rule(
    find: Callable[[str], allocators.Given], spec: str, max_active: int | None
) -> AllocatorRule | None:
    """What the allocator `spec` asks for, or None if that is plain equal sharing."""
    found = find(spec)
    plugin, name = allocators.class_of(found), spec.removeprefix(allocators.PREFIX)
    weighs, ranks = plugin.weight is not Allocator.weight, plugin.rank is not Allocator.rank
    if not (weighs or ranks or max_active):
        return None
    try:
        allocator = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise PluginError.wrapping(error, f"Allocator {name} failed to start") from error
    weigh, order = allocator.weight if weighs else None, allocator.rank if ranks else None
    return AllocatorRule(name, weigh, order, max_active)
