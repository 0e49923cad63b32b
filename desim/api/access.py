"""How the tasks of a batch get onto the network and to each server, in finite numbers."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from ..engine.core.stage import Stage
from ..engine.core.task import Task
from .bookings import cycles_on
from .placement import CLOUD
from .plan import Plan
from .system import SystemView
from .tasks import Tasks

_contiguous: Final[Any] = np.ascontiguousarray


@final
class RoutesFrom:
    """The routes from one node to each server. A figure is infinite where new work has none."""

    def __init__(self, system: SystemView, origin: i64) -> None:
        servers = len(system.server_names)
        if origin < servers:  # the system's tables have these, without a walk along each route
            self.hops = vec[float](_contiguous(system.hops[origin]))
            self.seconds_per_bit = vec[float](_contiguous(system.seconds_per_bit[origin]))
            self.latency_s = vec[float](_contiguous(system.latency_s[origin]))
            return
        self.hops = vec[float]([math.inf] * servers)
        self.seconds_per_bit, self.latency_s = self.hops[:], self.hops[:]
        for server in range(servers):
            route = system._network.router.route(origin, server)
            if route is not None:
                self.hops[server] = float(len(route.links))
                self.seconds_per_bit[server] = route.seconds_per_bit()
                self.latency_s[server] = route.latency_s


@final
class Access:
    """Columns with a value for each task, which describe any plant as if it were the papers'.

    A cable is given as a cell of its device's own, whose hertz are bits a second. A CPU of 0 Hz has
    a stand-in, so that nothing is divided by zero. On the wires, all of a stage's inputs are taken
    to lie with the largest.
    """

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._tasks: Final = tasks
        self._system: Final = system
        count, plan = len(tasks), system.plan(tasks)
        self.origin: Final = vec[i64]([0] * count)  # the node at which its data gets onto the wires
        # The server nearest to its origin that it can go to, or else its home
        self.server: Final = vec[i64]([0] * count)
        self.device_hz: Final = vec[float]([0.0] * count)
        # What its device has to send if it runs elsewhere, and what it needs sent to the cloud
        self.uplink_bits: Final = vec[float]([0.0] * count)
        self.cloud_bits: Final = vec[float]([0.0] * count)
        self.uplink: Final = vec[i64](
            [0] * count
        )  # the same for tasks that share a cell or a cable
        self.bandwidth_hz: Final = vec[float]([0.0] * count)
        self.channel_hz: Final = vec[float]([0.0] * count)
        self.active_uplinks: Final = vec[float]([0.0] * count)
        self.power_w: Final = vec[float]([0.0] * count)  # what its device draws while it sends
        for index, task in enumerate(tasks._tasks):
            self.origin[index] = plan.origin(index, skip_cloud=False)
            server = nearest_server(tasks, index, system, plan)
            self.server[index] = task.home if server is None else server
            self.device_hz[index] = system.device(task.device).cpu_hz or self._stand_in_hz(task)
            self._note_bits(index, task)
            self._note_uplink(index, task)

    def cpus(self) -> tuple[vec[float], vec[float]]:
        """Return each server's hertz, and the most of them that one task gets."""
        system = self._system
        cpu_hz = vec[float](_contiguous(system.cpu_hz))
        cap_hz, slowest_hz = vec[float](_contiguous(system.cpu_per_task_hz)), 0.0
        for server in range(len(cpu_hz)):
            if not cpu_hz[server]:
                slowest_hz = slowest_hz or min([self._stand_in_hz(t) for t in self._tasks._tasks])
                cpu_hz[server] = cap_hz[server] = slowest_hz
        return cpu_hz, cap_hz

    def routes(self) -> list[RoutesFrom]:
        """Return those from each task's origin."""
        known: dict[int, RoutesFrom] = self._system.remember(RoutesFrom, dict)
        for origin in self.origin:
            if origin not in known:
                known[origin] = RoutesFrom(self._system, origin)
        return [known[origin] for origin in self.origin]

    def cycles_on(self, servers: vec[i64]) -> vec[float]:
        """Return the cycles that each task needs on its server."""
        tasks, network = self._tasks._tasks, self._system._network
        return vec[float](
            [cycles_on(network.processor(servers[i]), tasks[i]) for i in range(len(tasks))]
        )

    def wires_to(self, servers: vec[i64]) -> tuple[vec[float], vec[float]]:
        """Return the seconds a bit and the latency to each task's server, or 0 without a route."""
        seconds_per_bit = vec[float]([0.0] * len(servers))
        latency_s = seconds_per_bit[:]
        for index in range(len(servers)):
            route = self._system._network.router.route(self.origin[index], servers[index])
            if route is not None:
                seconds_per_bit[index], latency_s[index] = route.seconds_per_bit(), route.latency_s
        return seconds_per_bit, latency_s

    def cloud_bps(self) -> vec[float]:
        """Return the rate of each task's way to the cloud, and 0 if it has none."""
        tasks, system = self._tasks, self._system
        if system.is_uniform:  # the released policies see a home's own link, even while it is down
            return vec[float](_contiguous(system.cloud_bps[tasks.home]))
        rates_bps = vec[float]([0.0] * len(tasks))
        for index, task in enumerate(tasks._tasks):
            if system.allows(tasks, index, CLOUD):
                route = task.network.router.route(task.gateway, system._cloud)
                rates_bps[index] = 0.0 if route is None else route.rate_bps()
        return rates_bps

    def _note_bits(self, index: i64, task: Task) -> None:
        on_device, in_cloud = task.size_bits, 0.0
        if isinstance(task, Stage):
            on_device = bits_on(task, task.node.index)
            if self._system._cloud >= 0:
                in_cloud = bits_on(task, self._system._cloud)
        self.uplink_bits[index] = on_device
        self.cloud_bits[index] = max(task.size_bits - in_cloud, 0.0)

    def _note_uplink(self, index: i64, task: Task) -> None:
        cable, network = task.node.cable, task.network
        if cable is not None:
            is_shared = cable.outward.resource is not None
            self.uplink[index], self.channel_hz[index] = task.node.index, task.uplink_bps
            self.bandwidth_hz[index] = task.uplink_bps if is_shared else math.inf
            return
        cell = network.nodes[task.gateway].cell
        assert cell is not None and cell.resource is not None
        spectrum = cell.resource
        self.uplink[index], self.power_w[index] = task.gateway, task.node.power_w
        self.bandwidth_hz[index], self.channel_hz[index] = spectrum.capacity, spectrum.cap
        self.active_uplinks[index] = float(spectrum.running)

    def _stand_in_hz(self, task: Task) -> float:
        return float(self._system.stand_in_hz[task.device])


def nearest_server(tasks: Tasks, index: i64, system: SystemView, plan: Plan) -> int | None:
    """Return the server nearest to a task's data, of those that it can and may go to now."""
    origin = plan.origin(index, skip_cloud=False)
    if origin < system._count and system.allows(tasks, index, origin):
        return origin
    if not (servers := system.servers_for(tasks, index)):
        return None
    rank: i64 = 0
    while (server := system.nearest(origin, rank)) is not None:
        if system.allows(tasks, index, server):
            return server
        rank += 1
    return servers[0]  # a stage's input may still leave a node that drains


def bits_on(stage: Stage, node: i64) -> float:
    """Return the bits of those of a stage's inputs that lie on a node."""
    bits = 0.0
    for edge in stage.inputs:
        if edge.holder == node:
            bits += edge.bits
    return bits
