"""When a task would be through each resource, beside what is there and what a plan has booked.

The engine simulates sharing, and desim predicts it in two ways, which answer different questions:

- This forecast says when one more task would end. It follows that task along its way, and on each
  resource counts only the work that will be left when it gets there. `Plan` offers it as a delay,
  and `Appraiser` as a cost. An answer takes a step for each hop, and says nothing of the batch as a
  whole, since the tasks that were booked earlier aren't timed again.
- `pricing` and the planner's accounts say what a whole batch would cost. They take all work on a
  resource to overlap throughout. That is cruder, but makes the cost a sum over resources, which a
  local search can lower move by move.
"""

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from ..engine.core.endpoint import Endpoint
from ..engine.core.network import Network
from ..engine.core.node import Link, Processor
from ..engine.core.resource import Resource
from ..engine.core.rules import Rules
from ..engine.core.stage import Stage
from ..engine.core.task import Task
from ..engine.core.transfer import link_from, link_to
from ..engine.core.transmitter import Transmitter
from ..trace.codes import NONE
from .bookings import Booked, Bookings, cycles_on, lawful_route
from .placement import CLOUD, ON_DEVICE


@final
class Limits:
    """The best that any server and any link between servers can do."""

    def __init__(self, network: Network, rules: list[Rules]) -> None:
        kinds = len(rules)
        self.cpu_per_task_hz: Final = vec[float]([0.0] * kinds)  # by kind, of those that it may use
        self.seconds_per_bit = math.inf
        self.latency_s = math.inf
        for server in range(network.servers):
            processor = network.processor(server)
            for kind in [own.kind for own in rules if own.hosts[server]]:
                speed = processor.resource.cap * processor.speedup(kind)
                self.cpu_per_task_hz[kind] = max(self.cpu_per_task_hz[kind], speed)
        wiring = network.wiring
        for link in wiring.links:
            if wiring.relays[link.start] and wiring.relays[link.end]:
                self.seconds_per_bit = min(self.seconds_per_bit, link.seconds_per_bit)
                self.latency_s = min(self.latency_s, link.latency_s)


@mypyc_attr(acyclic=True)
class Forecast:
    """Times tasks as of now. `exponents` are as `SystemView.sharing_exponents`."""

    def __init__(
        self, network: Network, limits: Limits, cloud: i64, exponents: tuple[float, float]
    ) -> None:
        self._network: Final = network
        self._limits: Final = limits
        self._cloud: Final = cloud
        self._cell_exponent: Final = exponents[0]
        self._server_exponent: Final = exponents[1]
        self._bookings: Bookings | None = None  # made by the first booking, which few batches need

    def _delay_s(self, task: Task, place: i64, on_device: float, in_cloud: float) -> float:
        end_s = 0.0
        on_device, on_server, in_cloud = shares_of(place, on_device, in_cloud)
        if on_device:
            end_s = self._on_device(task, on_device)
        if on_server or in_cloud:
            at_s = 0.0  # a stage fetches its inputs itself
            if not isinstance(task, Stage):
                at_s = self._sent(task, task.size_bits * (1 - on_device), self._network.agenda.now)
            if on_server:
                node = self._node_of(task, place)
                end_s = max(end_s, self._offloaded(task, on_server, node, at_s, math.inf))
            if in_cloud:
                end_s = max(end_s, self._offloaded(task, in_cloud, self._cloud, at_s, math.inf))
        return end_s - task.arrival_s

    def _node_of(self, task: Task, place: i64) -> i64:
        if place == ON_DEVICE:
            return task.node.index
        if place != CLOUD and not 0 <= place < self._network.servers:
            raise IndexError(f"{place} is neither a server's index, ON_DEVICE nor CLOUD.")
        return self._cloud if place == CLOUD else place

    # Each of these returns the time at which the task, or that `share` of it, is through.

    def _on_device(self, task: Task, share: float) -> float:
        if not task.can_stay():
            return math.inf
        node, at_s = task.node.index, self._network.agenda.now
        if isinstance(task, Stage):
            at_s = self._fetched(task, node)
        return self._ended(task, share, node, self._computed_on_device(task, share, at_s))

    def _computed_on_device(self, task: Task, share: float, at_s: float) -> float:
        return self._computed(task, share, task.node.index, at_s)

    def _computed(self, task: Task, share: float, node: i64, at_s: float) -> float:
        processor = self._network.processor(node)
        return self._on_cpu(processor, share * cycles_on(processor, task), at_s)

    def _offloaded(
        self, task: Task, share: float, node: i64, at_s: float, to_beat_s: float
    ) -> float:
        if isinstance(task, Stage):
            if node == NONE or not (task.may_run_on(node) and task.reaches(node)):
                return math.inf
            at_s = self._fetched(task, node)
        else:
            route = lawful_route(task, node)
            if route is None:
                return math.inf
            for link in route.links:
                at_s = self._across(link, task.size_bits * share, at_s)
                if at_s >= to_beat_s:
                    return math.inf
        at_s = self._computed(task, share, node, at_s)
        return self._ended(task, share, node, at_s) if at_s < to_beat_s else math.inf

    def _ended(self, task: Task, share: float, node: i64, computed_s: float) -> float:
        if isinstance(task, Stage) and task.outputs:
            return self._continued(task, node, computed_s)
        return self._returned(task, share, node, computed_s)

    # Stages

    def _fetched(self, stage: Stage, node: i64) -> float:
        now = last_s = self._network.agenda.now
        for edge in stage.inputs:
            if edge.holder != NONE:
                last_s = max(last_s, self._moved(stage, edge.holder, node, edge.bits, now))
        return last_s

    def _continued(self, stage: Stage, node: i64, at_s: float) -> float:
        """Along the longest path. The next stage stays at `node`, or moves to its best place."""
        edge, limits, network = stage.heaviest, self._limits, self._network
        assert edge is not None
        after, device = edge.consumer, stage.node.index
        rest_s = after.cycles_after / self._fastest_hz(after)
        end_s = self._run_at(after, node, at_s)
        server_hz = limits.cpu_per_task_hz[after.rules.kind]
        if server_hz:
            if node < network.servers:
                there_s = at_s + edge.bits * limits.seconds_per_bit + limits.latency_s
            else:
                there_s = self._moved(stage, node, stage.home, edge.bits, at_s)
            if there_s + after.cycles / server_hz < end_s:
                end_s = there_s + after.cycles / server_hz
        else:
            for other in (device, self._cloud):
                if other != NONE and other != node:
                    there_s = self._moved(stage, node, other, edge.bits, at_s)
                    end_s = min(end_s, self._run_at(after, other, there_s))
        # A way that is down now may be back by then, and mustn't keep this stage from its places.
        return (end_s if end_s < math.inf else at_s + stage.deadline_s) + rest_s

    def _run_at(self, stage: Stage, node: i64, at_s: float) -> float:
        if not (stage.may_stay() if node == stage.node.index else stage.may_run_on(node)):
            return math.inf
        processor = self._network.processor(node)
        return at_s + cycles_on(processor, stage) / processor.resource.cap

    def _fastest_hz(self, stage: Stage) -> float:
        """Of all places that it may use."""
        fastest_hz, network = self._limits.cpu_per_task_hz[stage.rules.kind], self._network
        if stage.may_stay():
            fastest_hz = max(fastest_hz, network.processor(stage.node.index).resource.cap)
        if self._cloud != NONE and stage.may_run_on(self._cloud):
            fastest_hz = max(fastest_hz, network.processor(self._cloud).resource.cap)
        return fastest_hz if fastest_hz else math.inf

    # Each of these returns the time at which the data or the work is through.

    def _moved(self, task: Task, start: i64, end: i64, bits: float, at_s: float) -> float:
        """From one node to another, either of which may be the task's device."""
        network, device = self._network, task.node.index
        if start == end:
            return at_s
        if start == device:
            start, at_s = task.gateway, self._sent(task, bits, at_s)
        route = network.onward_route(start, task.gateway if end == device else end)
        if route is None:
            return math.inf
        for link in route.links:
            at_s = self._across(link, bits, at_s)
        return self._received(task, bits, at_s) if end == device else at_s

    def _returned(self, task: Task, share: float, node: i64, at_s: float) -> float:
        sink, bits = task.sink(), task.result_bits * share
        if not task.returns or node == sink.node.index:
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
        return at_s if sink.device == NONE else self._received(sink, bits, at_s)

    def _least_end_s(self, task: Task, computed_s: float) -> float:
        """On whichever server it is computed, its result has the last link to a device ahead."""
        if not (task.result_bits and task.returns) or task.sink().device == NONE:
            return computed_s
        return self._received(task.sink(), task.result_bits, computed_s)

    def _received(self, device: Endpoint, bits: float, at_s: float) -> float:
        last = link_to(device, self._network)
        return self._across(last, bits / device.down_efficiency if last.is_radio else bits, at_s)

    def _sent(self, task: Task, bits: float, at_s: float) -> float:
        """From the task's device to its gateway, after all that its radio has to send first."""
        link, transmitter = link_from(task, self._network), task.node.transmitter
        cell = link.resource
        if cell is None or not link.is_radio:
            return self._across(link, bits, at_s)
        work = bits / self._uplink_bps(task) * cell.cap
        if transmitter is None:
            return self._across(link, work, at_s)
        work, holder = work + transmitter.waiting_work, transmitter.holder
        if holder is not None and holder.pool is None:
            work += holder.work
        elif holder is not None:
            at_s = max(at_s, cell.end_of(holder))
        own = self._booked_on(transmitter)
        if own is None or not own.flows:
            return self._across(link, work, at_s)
        exponent = self._cell_exponent
        return self._through(cell, exponent, work + own.work, at_s, -1, -own.work) + link.latency_s

    def _across(self, link: Link, work: float, at_s: float) -> float:
        if link.resource is None:
            return at_s + work * link.seconds_per_bit + link.latency_s
        exponent = self._cell_exponent if link.is_radio else 0.0
        return self._through(link.resource, exponent, work, at_s, 0, 0.0) + link.latency_s

    def _on_cpu(self, processor: Processor, cycles: float, at_s: float) -> float:
        cpu, exponent = processor.resource, self._exponent_of(processor)
        on_the_way = len(processor.parts.flows) - cpu.present
        their_cycles = max(processor.backlog_cycles - cpu.present_work, 0.0) if on_the_way else 0.0
        return self._through(cpu, exponent, cycles, at_s, on_the_way, their_cycles)

    def _through(
        self,
        resource: Resource,
        exponent: float,
        work: float,
        at_s: float,
        others: i64,
        their_work: float,
    ) -> float:
        left = resource.work_left(at_s)
        return at_s + self._time_on(resource, exponent, work, left, others, their_work)

    # Each of these returns how long the task takes there.

    def _least_on_cpu_s(self, server: i64, task: Task) -> float:
        """Even if all that is there now has ended when it comes."""
        processor = self._network.processor(server)
        cpu, exponent = processor.resource, self._server_exponent
        return self._time_on(cpu, exponent, cycles_on(processor, task), 0.0, 0, 0.0)

    def _time_on(
        self,
        resource: Resource,
        exponent: float,
        work: float,
        left: float,
        others: i64,
        their_work: float,
    ) -> float:
        """Beside the plan's work, what is `left` of that which is there, and `others` to come.

        A flow's weight is its work to the power of `exponent`.
        """
        if resource.reserved:
            others = resource.reservations
        elif left > 0:
            others += resource.present
        booked = self._booked_on(resource)
        if booked is not None:
            others, their_work = others + booked.flows, their_work + booked.work
        if others <= 0:
            return self._alone_s(resource, work)
        their_work, odds = max(their_work + left, 0.0), 1.0
        if exponent and work and their_work:
            odds = math.pow(their_work / float(others) / work, exponent)
        return self._beside_s(resource, work, others, their_work, odds)

    def _alone_s(self, resource: Resource, work: float) -> float:
        return work / resource.cap

    def _beside_s(
        self, resource: Resource, work: float, others: i64, their_work: float, odds: float
    ) -> float:
        return resource.time_beside(work, others, their_work, odds)

    # What it goes by

    def _uplink_bps(self, task: Task) -> float:
        return task.uplink_bps

    def _exponent_of(self, processor: Processor) -> float:
        if processor.node < self._network.servers:
            return self._server_exponent
        return self._cell_exponent if processor.node < self._network.wiring.size else 0.0

    def _booked_on(self, resource: Resource | Transmitter) -> Booked | None:
        return None if self._bookings is None else self._bookings.on(resource)

    def _placed_on(self, processor: Processor) -> tuple[i64, float]:
        """The parts that it has or that are booked on it, and all their cycles."""
        parts, booked = len(processor.parts.flows), self._booked_on(processor.resource)
        if booked is None:
            return parts, processor.backlog_cycles
        return parts + booked.flows, processor.backlog_cycles + booked.work


def shares_of(place: i64, on_device: float, in_cloud: float) -> tuple[float, float, float]:
    """Return a task's shares on its device, on a server and in the cloud.

    What the two fractions leave goes to `place`.
    """
    rest = 1 - on_device - in_cloud
    if rest < 1e-9:
        return on_device, 0.0, in_cloud
    if place == ON_DEVICE:
        return on_device + rest, 0.0, in_cloud
    return (on_device, 0.0, in_cloud + rest) if place == CLOUD else (on_device, rest, in_cloud)
