"""Builds a plant's network, with each resource divided as the scenario says."""

import math

from .._plumbing import plugins
from .._plumbing.arrays import Floats
from .._plumbing.errors import DesimError, PluginError
from ..api.allocator import Allocator
from ..scenario import Scenario
from ..trace.codes import NONE
from ..world.plant import Plant
from .core.agenda import COMPUTATIONS, HOPS, UPLINKS, Agenda
from .core.allocated import AllocatedResource
from .core.load import LoadGauge, Overload
from .core.log import EventLog
from .core.network import Network
from .core.node import Link, Node, Processor
from .core.resource import Resource
from .core.router import Wiring
from .sharing import AllocatorRule


class Hardware:
    def __init__(
        self,
        scenario: Scenario,
        plant: Plant,
        channel_hz: Floats,
        agenda: Agenda,
        log: EventLog | None,
    ) -> None:
        self._scenario, self._plant, self._agenda = scenario, plant, agenda
        self._reserved = scenario.sharing.mode == "reserved"
        self._shared_rule, self._server_rule = _rules(scenario)
        self.overloads: list[Overload] = []
        wired = [*self._servers(channel_hz), *self._cloud(), *self._switches()]
        links = self._links()
        wiring = Wiring(wired, links, costs=[1] * len(links))
        self.network = Network(agenda, log, [*wired, *self._devices()], wiring, self._reserved)

    def _servers(self, channel_hz: Floats) -> list[Node]:
        plant, nodes = self._plant, []
        columns = plant.cpu_hz, plant.core_hz, plant.bandwidth_hz, channel_hz
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for index, (cpu_hz, core_hz, bandwidth_hz, width_hz) in enumerate(rows):
            spectrum = self._resource(UPLINKS, bandwidth_hz, width_hz, self._shared_rule)
            processor = self._processor(index, cpu_hz, core_hz, self._server_rule)
            nodes.append(Node(index, processor, Link(NONE, index, 1.0, 0.0, spectrum), relays=True))
        return nodes

    def _cloud(self) -> list[Node]:
        plant = self._plant
        if plant.cloud is None:
            return []
        cpu = plant.cloud_cpu_hz, plant.cloud_core_hz
        return [Node(plant.cloud, self._processor(plant.cloud, *cpu, self._shared_rule))]

    def _switches(self) -> list[Node]:
        plant = self._plant
        first = plant.servers + (plant.cloud is not None)
        return [Node(index, relays=True) for index in range(first, plant.first_device)]

    def _devices(self) -> list[Node]:
        plant, nodes = self._plant, []
        columns = plant.device_cpu_hz, plant.kappa, plant.power_w
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for index, (cpu_hz, kappa, power_w) in enumerate(rows, plant.first_device):
            cpu = self._resource(COMPUTATIONS, cpu_hz, math.inf)
            nodes.append(Node(index, Processor(index, cpu, math.inf, kappa, None), power_w=power_w))
        return nodes

    def _links(self) -> list[Link]:
        plant, contended = self._plant, self._scenario.links.contention
        cables: list[tuple[int, int, float, float]] = [*plant.cables]
        if plant.cloud is not None:
            lines = zip(plant.cloud_bps.tolist(), plant.cloud_latency_s.tolist(), strict=True)
            cables += [(server, plant.cloud, *line) for server, line in enumerate(lines)]
        return [
            Link(*ends, rate, latency_s, self._resource(HOPS, rate, rate) if contended else None)
            for a, b, rate, latency_s in cables
            for ends in ((a, b), (b, a))
        ]

    def _processor(
        self, node: int, cpu_hz: float, core_hz: float, rule: AllocatorRule | None
    ) -> Processor:
        gauge = LoadGauge(node, self._scenario.interruptions.load == "backlog", self.overloads)
        cpu = self._resource(COMPUTATIONS, cpu_hz, core_hz, rule, gauge)
        return Processor(node, cpu, core_hz, 0.0, gauge)

    def _resource(
        self,
        phase: int,
        capacity: float,
        cap: float,
        rule: AllocatorRule | None = None,
        gauge: LoadGauge | None = None,
    ) -> Resource:
        if rule is None or capacity == math.inf:
            return Resource(self._agenda, phase, capacity, cap, self._reserved, gauge)
        return AllocatedResource(self._agenda, phase, capacity, cap, self._reserved, gauge, rule)


def sharing_exponents(scenario: Scenario) -> tuple[float, float]:
    """`SystemView.sharing_exponents`. The allocators are asked in copies that no run uses."""

    def exponent(rule: AllocatorRule | None) -> float:
        try:
            return 0.0 if rule is None else rule.exponent(1e9)
        except DesimError:  # it may know only real tasks
            return 0.0

    shared, on_servers = _rules(scenario)
    return exponent(shared), exponent(on_servers)


def _rules(scenario: Scenario) -> tuple[AllocatorRule | None, AllocatorRule | None]:
    """The rule for cells and the cloud, and the one for servers."""
    max_active = scenario.priorities.max_active if scenario.priorities else None
    on_servers = scenario.servers.allocator or scenario.sharing.allocator
    return _rule(scenario.sharing.allocator, None), _rule(on_servers, max_active)


def _rule(spec: str, max_active: int | None) -> AllocatorRule | None:
    """What the allocator `spec` asks for, or None if that is plain equal sharing."""
    plugin = plugins.find("allocator", spec, Allocator)
    weighs, ranks = plugin.weight is not Allocator.weight, plugin.rank is not Allocator.rank
    if not (weighs or ranks or max_active):
        return None
    try:
        allocator = plugin()
    except (Exception, SystemExit) as error:
        raise PluginError.wrapping(error, f"Allocator {spec} failed to start") from error
    weigh, order = allocator.weight if weighs else None, allocator.rank if ranks else None
    return AllocatorRule(spec, weigh, order, max_active)
