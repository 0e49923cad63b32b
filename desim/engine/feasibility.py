"""Refuses a plant that can't work, and warns of parts of it that can have no effect."""

import difflib
from collections.abc import Mapping
from itertools import product

import networkx as nx
import numpy as np

from .._plumbing.arrays import Bools, Ints
from .._plumbing.errors import warn
from ..scenario import Scenario
from ..scenario.stages import Stage
from ..trace.codes import NONE
from ..world.plant import Plant
from ..world.stage_graphs import Kind
from ..world.workload import Workload
from .core.network import Network
from .core.rules import FALL_BACK, RESCHEDULE, Rules

_ROUTES_TO_TRY = 250_000

_NAMES_TO_CHECK = 5


class Feasibility:
    """It goes by the plant as it is built. `moves` says which devices may be in any cell."""

    def __init__(self, scenario: Scenario, plant: Plant, network: Network, moves: Bools) -> None:
        self._scenario, self._plant, self._moves = scenario, plant, moves
        self._router = network.router
        self._dead_ends: list[int] = []

    def require(self, workload: Workload, all_rules: list[Rules]) -> None:
        scenario, plant, reschedules = self._scenario, self._plant, False
        all_senders = {name: workload.senders(name) for name in workload.classes}
        for kind, rules in zip(workload.kinds, all_rules, strict=True):
            name, settings = kind.task_class, workload.classes[kind.task_class]
            senders = all_senders[name]
            must_leave = senders[plant.device_cpu_hz[senders] == 0] if rules.on_device else senders
            if len(must_leave):
                self._require_a_host(kind, rules, must_leave)
                if settings.on_failure == "device" and rules.kind == rules.task_class:
                    raise scenario.error(
                        f"{scenario.table_of(name, 'on_failure')}.on_failure",
                        f"Tasks of the class {name} can't fall back to "
                        f'{self._why(rules, must_leave[0])}. Use "reschedule" or "drop".',
                    )
            if rules.sink != NONE:
                self._require_a_way_to_the_sink(name, rules.sink, senders)
                if not workload.has_sized_results:
                    self._warn_of_idle_outages(name, plant.node_names[rules.sink])
            reschedules |= rules.on_failure == RESCHEDULE or (
                rules.on_failure == FALL_BACK and (len(must_leave) > 0 or rules.sink != NONE)
            )
        for name, settings in workload.classes.items():
            if settings.stages:
                self._warn_of_odd_stages(name, settings.stages, bool(settings.returns))
        if scenario.failures and scenario.failures.detection and not reschedules:
            warn(
                "failures.detection is unused, since no task is rescheduled: a fallback to the "
                'device or a drop happens at once. Set on_failure = "reschedule".'
            )
        if plant.switches or plant.access_points:
            self._require_a_server_for_each_gateway()
            self._warn_of_dead_ends(all_rules)
        if len(plant.cells) < plant.servers + len(plant.access_points):
            self._warn_of_servers_out_of_reach()

    def warn_of_spare_nodes(self, all_rules: list[Rules]) -> None:
        """Those that routes could pass, but don't while all is up. Only `check` takes the time."""
        plant, router = self._plant, self._router
        gateways = self._gateways(np.arange(plant.devices))
        hosts = {*range(plant.switches.start)}
        ends = {*gateways, *(r.sink for r in all_rules if 0 <= r.sink < plant.first_device)}
        spare = set(range(plant.switches.start, plant.first_device)) - {*self._dead_ends, *ends}
        if len(ends) * len(hosts) > _ROUTES_TO_TRY:
            return
        for end, host in product(ends, hosts) if spare else ():
            for route in (router.route(end, host), router.route(host, end)):
                spare -= {link.end for link in route.links} if route else set()
        if spare:
            warn(f"No route uses {_listed(plant, sorted(spare))} unless something else is down.")

    def _gateways(self, devices: Ints) -> dict[int, int]:
        """Each gateway that these devices may have, with one that may have it."""
        gateways, first = np.unique(self._plant.gateway[devices], return_index=True)
        found = dict(zip(gateways.tolist(), devices[first].tolist(), strict=True))
        for device in devices[self._moves[devices]][:1].tolist():
            found = dict.fromkeys(self._plant.roaming_cells.tolist(), device) | found
        return found

    def _require_a_host(self, kind: Kind, rules: Rules, devices: Ints) -> None:
        plant, router = self._plant, self._router
        hosts = [node for node, may in enumerate(rules.hosts) if may]
        hosts = [node for node in hosts if node == plant.cloud or plant.cpu_hz[node]]
        what = f"Tasks of the class {kind.task_class}"
        if rules.kind != rules.task_class:
            what = f"The stages of {kind.task_class} with run_on = {list(kind.run_on or ())}"
        islands = {router.island(node) for node in hosts if node != plant.cloud}
        for gateway, device in self._gateways(devices).items():
            reaches_cloud = plant.cloud in hosts[-1:] and router.connects(gateway, hosts[-1])
            if router.island(gateway) not in islands and not reaches_cloud:
                lack = (
                    f"no route leads from {plant.node_names[gateway]} to a host that they may use"
                    if hosts
                    else "there is no server or cloud that can and may run them"
                )
                raise self._scenario.error(
                    self._scenario.table_of(kind.task_class),
                    f"{what} have nowhere to run. They can't stay on "
                    f"{self._why(rules, device)}, and {lack}. Change run_on, or the plant.",
                )

    def _why(self, rules: Rules, device: int) -> str:
        reason = "whose CPU has 0 Hz" if rules.on_device else "which run_on leaves out"
        return f"the device {self._plant.device_names[device]}, {reason}"

    def _require_a_way_to_the_sink(self, name: str, sink: int, senders: Ints) -> None:
        plant = self._plant
        exits = (
            [sink]
            if sink < plant.first_device
            else self._gateways(np.array([sink - plant.first_device]))
        )
        for gateway, device in self._gateways(senders).items():
            for end in (end for end in exits if not self._router.connects(gateway, end)):
                raise self._scenario.error(
                    f"{self._scenario.table_of(name, 'result_to')}.result_to",
                    f"The results of the class {name} have no route from "
                    f"{plant.device_names[device]} to {plant.node_names[sink]}, since nothing "
                    f"links {plant.node_names[gateway]} to {plant.node_names[end]}. Add a link.",
                )

    def _require_a_server_for_each_gateway(self) -> None:
        plant, router = self._plant, self._router
        islands = {router.island(server) for server in range(plant.servers)}
        for gateway, device in self._gateways(np.arange(plant.devices)).items():
            if router.island(gateway) not in islands:
                raise self._scenario.error(
                    "topology",
                    f"Device {plant.device_names[device]!r} sends to "
                    f"{plant.node_names[gateway]!r}, which has no route to a server. Add a link.",
                )

    def _warn_of_servers_out_of_reach(self) -> None:
        plant, router = self._plant, self._router
        islands = {
            router.island(node) for node in (*self._gateways(plant.members(None)), *plant.cells)
        }
        cut_off = [node for node in range(plant.servers) if router.island(node) not in islands]
        if cut_off:
            warn(f"No device can reach {_listed(plant, cut_off)}. Add a link.")

    def _warn_of_odd_stages(self, name: str, stages: Mapping[str, Stage], returns: bool) -> None:
        table = self._scenario.table_of(name, "stages")
        earlier = {other for stage in stages.values() for other in stage.inputs}
        last = [stage for own, stage in stages.items() if own not in earlier]
        giver = self._scenario.classes.get(name) if table != "tasks" else self._scenario.tasks
        if giver and giver.result_size and all(stage.output is not None for stage in last):
            warn(f"{table}.result_size is unused, since each last stage has an output. Remove one.")
        if not returns and any(stage.output is not None for stage in last):
            warn(f"The outputs of the last stages of {table} are unused, since returns is false.")
        # A mistyped name in an override adds a stage, which comes after nothing and has no output.
        joined = [own for own, stage in stages.items() if own in earlier or stage.inputs]
        alone = [own for own in stages.keys() - joined if stages[own].output is None]
        for own in sorted(alone)[:_NAMES_TO_CHECK]:
            if near := difflib.get_close_matches(own, joined, n=1):
                warn(
                    f"The stage {own!r} of {table} is joined to no other. Did you mean "
                    f"{near[0]!r}? If it is meant to run beside them, give it an output."
                )

    def _warn_of_idle_outages(self, name: str, sink: str) -> None:
        if any(sink in (o.node, o.server, *(o.link or ())) for o in self._scenario.outages):
            warn(
                f"The results of the class {name} have no size, so they can't be lost, and reach "
                f"{sink} although it is down. Give them a result_size."
            )

    def _warn_of_dead_ends(self, all_rules: list[Rules]) -> None:
        """A route may pass a node only if that lies between two that have a use."""
        plant = self._plant
        ends = {*range(plant.switches.start), *self._gateways(np.arange(plant.devices))}
        ends |= {rules.sink for rules in all_rules}
        if plant.radio.reattach_range or self._scenario.process_names():
            ends |= set(plant.cells)
        graph: nx.Graph[int] = nx.Graph([cable[:2] for cable in plant.cables.between_relays])
        graph.add_edges_from(cable[:2] for cable in plant.cables.to_cloud)
        graph.add_edges_from((NONE, end) for end in ends - {NONE})
        between = set().union(*(b for b in nx.biconnected_components(graph) if NONE in b))
        self._dead_ends = [node for node in range(plant.first_device) if node not in between]
        if switches := [node for node in self._dead_ends if node in plant.switches]:
            warn(
                f"No route uses {_listed(plant, switches)}, even after a failure. Link it to more, "
                'or if devices are meant to reach it by radio, give it kind = "access_point".'
            )
        if access_points := [node for node in self._dead_ends if node in plant.access_points]:
            warn(f"No route uses {_listed(plant, access_points)}, and no device is in its cell.")


def _listed(plant: Plant, nodes: list[int]) -> str:
    kind = "switch" if nodes[0] in plant.switches else "access point"
    kind = "server" if nodes[0] < plant.servers else kind
    others = f" (and {len(nodes) - 1:,} more)" * (len(nodes) > 1)
    return f"the {kind} {plant.node_names[nodes[0]]!r}{others}"
