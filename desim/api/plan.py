"""How long a task would take in each place, going by the work that is already there."""

import math
from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Bools, Floats
from .._plumbing.stopping import heed_signals
from ..engine.core.network import Network
from ..engine.core.node import Link, Processor
from ..engine.core.resource import Resource
from ..engine.core.router import Route
from ..engine.core.task import Task
from ..engine.core.transfer import link_from, link_to
from ..engine.core.transmitter import Transmitter
from ..trace.codes import NONE
from .placement import CLOUD, DEFER, ON_DEVICE
from .routes import Routes
from .tasks import Tasks


class Estimate(NamedTuple):
    """Each task's delay on each server, on its device and in the cloud. Infinite if it can't go."""

    server_s: Floats
    device_s: Floats
    cloud_s: Floats


class Allowed(NamedTuple):
    """Whether each task can and may go to each server, stay on its device, and go to the cloud."""

    server: Bools
    device: Bools
    cloud: Bools


@final
class Limits:
    """The best that any server and any link between servers can do."""

    def __init__(self, network: Network, classes: i64) -> None:
        self.cpu_per_task_hz: Final = vec[float]([0.0] * classes)  # with each class's speedup
        self.seconds_per_bit = math.inf
        self.latency_s = math.inf
        for server in range(network.servers):
            processor = network.processor(server)
            for task_class in range(classes):
                speed = processor.resource.cap * processor.speedup(task_class)
                self.cpu_per_task_hz[task_class] = max(self.cpu_per_task_hz[task_class], speed)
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

    A delay is the time that the task has waited, and then its uplink, its route, its computation
    and its result's way, each beside the work that is left there. It is exact on an idle system,
    and foresees neither later arrivals nor outages. A task goes by its index in the batch, and a
    place is a server's index, ON_DEVICE or CLOUD.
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
        self._added: dict[Resource | Transmitter, _Added] | None = None

    def delay_s(self, index: i64, place: i64) -> float:
        """The task's delay if it went to `place` now. Infinite if it can't or may not."""
        task = self._tasks[index]
        if place == ON_DEVICE:
            return self._on_device(task) - task.arrival_s
        node = self._node_of(place)
        return self._offloaded(task, node, self._uploaded(task), math.inf) - task.arrival_s

    def return_s(self, index: i64, place: i64) -> float:
        """The time that the task's result would take from `place`, if it set out now."""
        task, now = self._tasks[index], self._network.agenda.now
        node = task.node.index if place == ON_DEVICE else self._node_of(place)
        return math.inf if node == NONE else self._returned(task, node, now) - now

    def soonest(self, index: i64, nearest: i64) -> i64:
        """Where the task would end first: its device, the cloud, or one of its `nearest` servers.

        Only servers that it may use count. A tie goes to the device, and then to the nearer server.
        """
        task = self._tasks[index]
        best_s = self._on_device(task)
        best: i64 = ON_DEVICE if best_s < math.inf else DEFER
        if not task.can_send():
            return best
        uploaded_s, limits = self._uploaded(task), self._limits
        end_s = self._offloaded(task, task.home, uploaded_s, best_s)
        if end_s < best_s:
            best, best_s = task.home, end_s
        # No server that is a hop further can do better than this, so the search soon stops.
        fastest_hz = limits.cpu_per_task_hz[task.rules.task_class]
        at_best_s = uploaded_s + task.cycles / fastest_hz if fastest_hz else math.inf
        hop_s = task.size_bits * limits.seconds_per_bit + limits.latency_s
        if at_best_s + hop_s < best_s:
            around = self._routes.neighbourhood(task.gateway)
            others = nearest - (1 if task.may_run_on(task.home) else 0)
            for rank in range(1, self._servers):
                server = around.server(rank) if others else NONE
                if server == NONE:
                    break
                travel_s = hop_s * around.fewest_hops(server)
                if at_best_s + travel_s >= best_s:
                    break
                if not task.may_run_on(server):
                    continue
                others -= 1
                if uploaded_s + travel_s + self._least_on_cpu_s(server, task) >= best_s:
                    continue  # before the route is looked for, which costs far more
                end_s = self._offloaded(task, server, uploaded_s, best_s)
                if end_s < best_s:
                    best, best_s = server, end_s
        if self._offloaded(task, self._cloud, uploaded_s, best_s) < best_s:
            return CLOUD
        return best

    def add(self, index: i64, place: i64) -> None:
        """Count the task at `place` in all later estimates. Its result isn't counted."""
        task = self._tasks[index]
        if index % 1024 == 1023:
            heed_signals()
        if place == DEFER:
            return
        route = None if place == ON_DEVICE else self._route(task, self._node_of(place))
        if route is None:
            self._add(self._device_of(task).resource, task.cycles, 1)
            return
        first, transmitter = link_from(task, self._network), task.node.transmitter
        if first.resource is not None and first.is_radio:
            work = task.size_bits / task.uplink_bps * first.resource.cap
            is_alone = transmitter is None or self._added_to(transmitter) is None
            self._add(first.resource, work, 1 if is_alone else 0)
            if transmitter is not None:
                self._add(transmitter, work, 1)
        elif first.resource is not None:
            self._add(first.resource, task.size_bits, 1)
        for link in route.links:
            if link.resource is not None:
                self._add(link.resource, task.size_bits, 1)
        processor = self._network.processor(self._node_of(place))
        self._add(processor.resource, _cycles_on(processor, task), 1)

    # Each of these returns the time at which the task is through.

    def _on_device(self, task: Task) -> float:
        if not task.may_stay():
            return math.inf
        computed_s = self._on_cpu(self._device_of(task), task, self._network.agenda.now)
        return self._returned(task, task.node.index, computed_s)

    def _offloaded(self, task: Task, node: i64, at_s: float, to_beat_s: float) -> float:
        route = self._route(task, node)
        if route is None:
            return math.inf
        for link in route.links:
            at_s = self._across(link, task.size_bits, at_s)
            if at_s >= to_beat_s:
                return math.inf
        at_s = self._on_cpu(self._network.processor(node), task, at_s)
        return self._returned(task, node, at_s) if at_s < to_beat_s else math.inf

    def _returned(self, task: Task, node: i64, at_s: float) -> float:
        sink, bits = task.sink(), task.result_bits
        if not task.rules.returns or node == sink.node.index:
            return at_s
        if not bits:
            return at_s + task.return_latency_s(node)
        route = task.result_route(node)
        if route is None:
            return math.inf
        if node == task.node.index:
            at_s = self._sent(task, bits, at_s)
        for link in route.links:
            at_s = self._across(link, bits, at_s)
        if sink.device == NONE:
            return at_s
        last = link_to(sink, self._network)
        return self._across(last, bits / sink.down_efficiency if last.is_radio else bits, at_s)

    def _uploaded(self, task: Task) -> float:
        return self._sent(task, task.size_bits, self._network.agenda.now)

    def _sent(self, task: Task, bits: float, at_s: float) -> float:
        """From the task's device to its gateway, after all that its radio has to send first."""
        link, transmitter = link_from(task, self._network), task.node.transmitter
        cell = link.resource
        if cell is None or not link.is_radio:
            return self._across(link, bits, at_s)
        work = bits / task.uplink_bps * cell.cap
        if transmitter is None:
            return self._across(link, work, at_s)
        work, holder = work + transmitter.waiting_work, transmitter.holder
        if holder is not None and holder.pool is None:
            work += holder.work
        elif holder is not None:
            at_s = max(at_s, cell.end_of(holder))
        own = self._added_to(transmitter)
        if own is None:
            return self._across(link, work, at_s)
        return self._through(cell, work + own.work, at_s, -1, -own.work) + link.latency_s

    def _across(self, link: Link, work: float, at_s: float) -> float:
        if link.resource is None:
            return at_s + work * link.seconds_per_bit + link.latency_s
        return self._through(link.resource, work, at_s, 0, 0.0) + link.latency_s

    def _on_cpu(self, processor: Processor, task: Task, at_s: float) -> float:
        cpu = processor.resource
        on_the_way = len(processor.stages.flows) - cpu.present
        their_cycles = max(processor.backlog_cycles - cpu.present_work, 0.0) if on_the_way else 0.0
        return self._through(cpu, _cycles_on(processor, task), at_s, on_the_way, their_cycles)

    def _through(
        self, resource: Resource, work: float, at_s: float, others: i64, their_work: float
    ) -> float:
        return at_s + self._time_on(resource, work, resource.work_left(at_s), others, their_work)

    # Each of these returns how long the task takes there.

    def _least_on_cpu_s(self, server: i64, task: Task) -> float:
        """Even if all that is there now has ended when it comes."""
        processor = self._network.processor(server)
        return self._time_on(processor.resource, _cycles_on(processor, task), 0.0, 0, 0.0)

    def _time_on(
        self, resource: Resource, work: float, left: float, others: i64, their_work: float
    ) -> float:
        """Beside the plan's work, what is `left` of that which is there, and `others` to come."""
        if resource.reserved:
            others = resource.reservations
        elif left > 0:
            others += resource.present
        added = self._added_to(resource)
        if added is not None:
            others, their_work = others + added.flows, their_work + added.work
        if others <= 0:
            return work / resource.cap
        return resource.time_beside(work, others, max(their_work + left, 0.0))

    def _added_to(self, resource: Resource | Transmitter) -> _Added | None:
        return None if self._added is None else self._added.get(resource)

    def _add(self, resource: Resource | Transmitter, work: float, flows: i64) -> None:
        if self._added is None:
            self._added = {}
        added = self._added.get(resource)
        if added is None:
            added = self._added[resource] = _Added()
        added.flows += flows
        added.work += work

    def _route(self, task: Task, node: i64) -> Route | None:
        return task.route_to(node) if node != NONE and task.may_run_on(node) else None

    def _node_of(self, place: i64) -> i64:
        if place != CLOUD and not 0 <= place < self._servers:
            raise IndexError(f"{place} is neither a server's index, ON_DEVICE nor CLOUD.")
        return self._cloud if place == CLOUD else place

    def _device_of(self, task: Task) -> Processor:
        return self._network.processor(task.node.index)


def _cycles_on(processor: Processor, task: Task) -> float:
    return task.cycles / processor.speedup(task.rules.task_class)
