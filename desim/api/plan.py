"""How long a task would take in each place, going by the work that is already there."""

import math
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from .._plumbing.arrays import Floats
from .._plumbing.stopping import heed_signals
from ..engine.core.network import Network
from ..engine.core.node import Processor
from ..engine.core.resource import Resource
from ..engine.core.router import Route
from ..engine.core.task import Task
from ..trace.codes import NONE
from .placement import CLOUD, ON_DEVICE
from .routes import Routes
from .tasks import Tasks


class Estimate(NamedTuple):
    """Each task's delay on each server, on its device and in the cloud. Infinite if it can't go."""

    server_s: Floats
    device_s: Floats
    cloud_s: Floats


@final
class Limits:
    """The best that any server and any link between servers can do."""

    def __init__(self, network: Network, servers: i64) -> None:
        self.cpu_per_task_hz = 0.0
        self.seconds_per_bit = math.inf
        self.latency_s = math.inf
        for server in range(servers):
            self.cpu_per_task_hz = max(self.cpu_per_task_hz, network.processor(server).resource.cap)
        wiring = network.wiring
        for link in wiring.links:
            if wiring.relays[link.start] and wiring.relays[link.end]:
                self.seconds_per_bit = min(self.seconds_per_bit, link.seconds_per_bit)
                self.latency_s = min(self.latency_s, link.latency_s)


@final
class _Added:
    """What a plan has put on one resource."""

    def __init__(self) -> None:
        self.flows: i64 = 0
        self.work = 0.0


@final
class Plan:
    """Estimates delays during one decision, and counts the choices that are added to it.

    A delay is the time that the task has waited, and then its uplink, its route and its
    computation, each beside the work that is left there. It is exact on an idle system, and
    foresees neither later arrivals nor outages. A task goes by its index in the batch, and a place
    is a server's index, ON_DEVICE or CLOUD.
    """

    def __init__(
        self,
        tasks: Tasks,
        network: Network,
        routes: Routes,
        limits: Limits,
        servers: i64,
        cloud: i64,
    ) -> None:
        self._tasks: Final = tasks._tasks
        self._network: Final = network
        self._routes: Final = routes
        self._limits: Final = limits
        self._servers: Final = servers
        self._cloud: Final = cloud
        self._added: dict[Resource, _Added] | None = None

    def delay_s(self, index: i64, place: i64) -> float:
        """The task's delay if it went to `place` now. Infinite if that can't be reached."""
        task, now = self._tasks[index], self._network.agenda.now
        if place == ON_DEVICE:
            return self._on_cpu(self._device_of(task), task, now) - task.arrival_s
        node = self._node_of(place)
        return self._offloaded(task, node, self._uploaded_s(task), math.inf) - task.arrival_s

    def soonest(self, index: i64, nearest: i64) -> i64:
        """Where the task would end first: its device, the cloud, or one of its `nearest` servers.

        A tie goes to the device, and then to the nearer server.
        """
        task = self._tasks[index]
        best: i64 = ON_DEVICE
        best_s = self._on_cpu(self._device_of(task), task, self._network.agenda.now)
        if not self._routes.router.up[task.home]:
            return best
        uploaded_s, limits = self._uploaded_s(task), self._limits
        end_s = self._offloaded(task, task.home, uploaded_s, best_s)
        if end_s < best_s:
            best, best_s = task.home, end_s
        # No server that is a hop further can do better than this, so the search soon stops.
        at_best_s = uploaded_s + task.cycles / limits.cpu_per_task_hz
        hop_s = task.size_bits * limits.seconds_per_bit + limits.latency_s
        if at_best_s + hop_s < best_s:
            around = self._routes.neighbourhood(task.home)
            for rank in range(1, nearest):
                server = around.server(rank)
                if server == NONE:
                    break
                travel_s = hop_s * around.hops(server)
                if at_best_s + travel_s >= best_s:
                    break
                if uploaded_s + travel_s + self._least_on_cpu_s(server, task) >= best_s:
                    continue  # before the route is looked for, which costs far more
                end_s = self._offloaded(task, server, uploaded_s, best_s)
                if end_s < best_s:
                    best, best_s = server, end_s
        if self._offloaded(task, self._cloud, uploaded_s, best_s) < best_s:
            return CLOUD
        return best

    def add(self, index: i64, place: i64) -> None:
        """Count the task at `place` in all later estimates."""
        task = self._tasks[index]
        if index % 1024 == 1023:
            heed_signals()
        route = None if place == ON_DEVICE else self._route(task, self._node_of(place))
        if route is None:
            self._add(self._device_of(task).resource, task.cycles)
            return
        cell = self._cell_of(task)
        self._add(cell, task.size_bits / task.uplink_bps * cell.cap)
        for link in route.links:
            if link.resource is not None:
                self._add(link.resource, task.size_bits)
        self._add(self._network.processor(self._node_of(place)).resource, task.cycles)

    # Each of these returns the time at which the task is through.

    def _offloaded(self, task: Task, node: i64, at_s: float, to_beat_s: float) -> float:
        route = self._route(task, node)
        if route is None:
            return math.inf
        for link in route.links:
            if link.resource is None:
                at_s += task.size_bits * link.seconds_per_bit
            else:
                at_s = self._through(link.resource, task.size_bits, at_s, 0, 0.0)
            at_s += link.latency_s
            if at_s >= to_beat_s:
                return math.inf
        return self._on_cpu(self._network.processor(node), task, at_s)

    def _uploaded_s(self, task: Task) -> float:
        cell = self._cell_of(task)
        work = task.size_bits / task.uplink_bps * cell.cap
        return self._through(cell, work, self._network.agenda.now, 0, 0.0)

    def _on_cpu(self, processor: Processor, task: Task, at_s: float) -> float:
        cpu = processor.resource
        on_the_way = len(processor.stages.flows) - cpu.present
        their_cycles = max(processor.backlog_cycles - cpu.present_work, 0.0) if on_the_way else 0.0
        return self._through(cpu, task.cycles, at_s, on_the_way, their_cycles)

    def _through(
        self, resource: Resource, work: float, at_s: float, others: i64, their_work: float
    ) -> float:
        return at_s + self._time_on(resource, work, resource.work_left(at_s), others, their_work)

    # Each of these returns how long the task takes there.

    def _least_on_cpu_s(self, server: i64, task: Task) -> float:
        """Even if all that is there now has ended when it comes."""
        return self._time_on(self._network.processor(server).resource, task.cycles, 0.0, 0, 0.0)

    def _time_on(
        self, resource: Resource, work: float, left: float, others: i64, their_work: float
    ) -> float:
        """Beside the plan's work, what is `left` of that which is there, and `others` to come."""
        if resource.reserved:
            others = resource.reservations
        elif left > 0:
            others += resource.present
        added = None if self._added is None else self._added.get(resource)
        if added is not None:
            others, their_work = others + added.flows, their_work + added.work
        return resource.time_beside(work, others, their_work + left)

    def _add(self, resource: Resource, work: float) -> None:
        if self._added is None:
            self._added = {}
        added = self._added.get(resource)
        if added is None:
            added = self._added[resource] = _Added()
        added.flows += 1
        added.work += work

    def _route(self, task: Task, node: i64) -> Route | None:
        return None if node == NONE else self._routes.router.route(task.home, node)

    def _node_of(self, place: i64) -> i64:
        if place != CLOUD and not 0 <= place < self._servers:
            raise IndexError(f"{place} is neither a server's index, ON_DEVICE nor CLOUD.")
        return self._cloud if place == CLOUD else place

    def _device_of(self, task: Task) -> Processor:
        return self._network.processor(task.origin.index)

    def _cell_of(self, task: Task) -> Resource:
        spectrum = self._network.cell(task.home).resource
        assert spectrum is not None
        return spectrum
