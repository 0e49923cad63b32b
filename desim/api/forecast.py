"""When work would be through each resource, beside what is there and what a plan has added."""

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ..engine.core.endpoint import Endpoint
from ..engine.core.network import Network
from ..engine.core.node import Link, Processor
from ..engine.core.resource import Resource
from ..engine.core.router import Route
from ..engine.core.rules import Rules
from ..engine.core.task import Task
from ..engine.core.transfer import link_from, link_to
from ..engine.core.transmitter import Transmitter
from ..trace.codes import NONE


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


@final
class _Added:
    """What a plan has put on one resource."""

    def __init__(self) -> None:
        self.flows: i64 = 0
        self.work = 0.0


class Forecast:
    """An `Appraiser` sets the public fields. While `tallies` is set, estimates add to the sums."""

    def __init__(self, network: Network) -> None:
        self._network: Final = network
        self.cell_exponent = self.server_exponent = 0.0  # as `SystemView.sharing_exponents`
        self.clock = 1.0  # the share of its device's clock that the task at hand has
        self.air_pace = 1.0  # and of its radio's rate
        self.tallies = False
        self.harm_s = 0.0  # the delay to other work
        self.exposure_s = 0.0  # the time on each resource, times how busy that has been so far
        self._added: dict[Resource | Transmitter, _Added] | None = None

    # Each of these returns the time at which the work is through.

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
        work = bits / (task.uplink_bps * self.air_pace) * cell.cap
        if transmitter is None:
            return self._across(link, work, at_s)
        work, holder = work + transmitter.waiting_work, transmitter.holder
        if holder is not None and holder.pool is None:
            work += holder.work
        elif holder is not None:
            at_s = max(at_s, cell.end_of(holder))
        own = self._added_to(transmitter)
        if own is None or not own.flows:
            return self._across(link, work, at_s)
        exponent = self.cell_exponent
        return self._through(cell, exponent, work + own.work, at_s, -1, -own.work) + link.latency_s

    def _across(self, link: Link, work: float, at_s: float) -> float:
        if link.resource is None:
            return at_s + work * link.seconds_per_bit + link.latency_s
        exponent = self.cell_exponent if link.is_radio else 0.0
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
        time_s = self._time_on(resource, exponent, work, left, others, their_work)
        if self.tallies and (now := self._network.agenda.now):
            self.exposure_s += time_s * resource.busy_s(now) / now
        return at_s + time_s

    # Each of these returns how long the task takes there.

    def _least_on_cpu_s(self, server: i64, task: Task) -> float:
        """Even if all that is there now has ended when it comes."""
        processor = self._network.processor(server)
        cpu, exponent = processor.resource, self.server_exponent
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
        added = self._added_to(resource)
        if added is not None:
            others, their_work = others + added.flows, their_work + added.work
        if others <= 0:
            return work / resource.cap
        their_work, odds = max(their_work + left, 0.0), 1.0
        if exponent and work and their_work:
            odds = math.pow(their_work / float(others) / work, exponent)
        if self.tallies:
            self.harm_s += resource.time_caused(work, others, their_work, odds)
        return resource.time_beside(work, others, their_work, odds)

    def _exponent_of(self, processor: Processor) -> float:
        if processor.node < self._network.servers:
            return self.server_exponent
        return self.cell_exponent if processor.node < self._network.wiring.size else 0.0

    # Adding to it, or with a `sign` of -1 taking from it

    def _add_upload(self, task: Task, bits: float, sign: i64) -> None:
        first, transmitter = link_from(task, self._network), task.node.transmitter
        if first.resource is not None and first.is_radio:
            work, flows = float(sign) * bits / task.uplink_bps * first.resource.cap, sign
            if transmitter is not None:  # its transfers go in turn, and are one flow in the cell
                in_line = self._add(transmitter, work, sign).flows
                flows = sign if in_line == max(sign, 0) else 0
            self._add(first.resource, work, flows)
        elif first.resource is not None:
            self._add(first.resource, float(sign) * bits, sign)

    def _add_route(self, route: Route | None, bits: float, sign: i64) -> None:
        if route is not None:
            for link in route.links:
                if link.resource is not None:
                    self._add(link.resource, float(sign) * bits, sign)

    def placed_on(self, processor: Processor) -> tuple[i64, float]:
        """The parts that it has or that were added to it, and all their cycles."""
        parts, added = len(processor.parts.flows), self._added_to(processor.resource)
        if added is None:
            return parts, processor.backlog_cycles
        return parts + added.flows, processor.backlog_cycles + added.work

    def _added_to(self, resource: Resource | Transmitter) -> _Added | None:
        return None if self._added is None else self._added.get(resource)

    def _add(self, resource: Resource | Transmitter, work: float, flows: i64) -> _Added:
        if self._added is None:
            self._added = {}
        added = self._added.get(resource)
        if added is None:
            added = self._added[resource] = _Added()
        added.flows += flows
        added.work = max(added.work + work, 0.0)
        return added


def cycles_on(processor: Processor, task: Task) -> float:
    return task.cycles / processor.speedup(task.rules.kind)
