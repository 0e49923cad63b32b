"""The data that a stage of a pipeline needs, and its way to each of that stage's parts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import DEADLINES, Timer
from .claim import Claim
from .node import DOWN
from .transfer import Recipient, Transfer

if TYPE_CHECKING:
    from .stage import Stage, StagePart


@final
class Edge:
    """A `producer`'s output, or without one the device's own data, which that always holds."""

    def __init__(self, producer: Stage | None, consumer: Stage, bits: float) -> None:
        self.producer: Final = producer
        self.consumer: Final = consumer
        self.bits: Final = bits
        self.holder: i64 = consumer.node.index if producer is None else NONE
        self.inputs: list[Input] = []  # one for each part of the consumer that still lacks it

    def hold(self, node: i64) -> None:
        """The producer has ended there."""
        self.holder, self.consumer.last_made = node, self.producer
        self.consumer.missing -= 1

    def release(self) -> None:
        if self.producer is not None and self.holder != NONE:
            self.holder = NONE
            self.consumer.missing += 1

    def is_awaited(self) -> bool:
        """Whether its consumer lacks it, and it isn't on its way there."""
        if self.consumer.part is None:
            return not self.consumer.is_over()
        return any(waiting.transfer is None for waiting in self.inputs)

    def send(self, now: float) -> None:
        """Set it off to all parts that wait for it. The device's own data has a time to come."""
        if self.producer is None and now < self.consumer.release_s:
            agenda = self.consumer.network.agenda
            agenda.set(_Release(self), self.consumer.release_s, DEADLINES + agenda.ticket())
            return
        if not self.inputs:
            return
        first: Transfer | None = None
        leaving = [waiting for waiting in self.inputs if waiting.transfer is None]
        for waiting in leaving:
            transfer = waiting.prepare(now)
            if transfer is not None and first is not None:
                first.carry(transfer, True)
            elif transfer is not None:
                first = transfer
        for waiting in leaving:
            if waiting.transfer is not None:
                waiting.transfer.reserve_and_set_off(now)
        for waiting in leaving:
            if waiting.transfer is None and waiting in self.inputs:
                waiting.go_without_a_transfer(now)

    def remove(self, served: Input) -> None:
        if self.inputs[-1] is served:  # the usual case, and much the quicker
            self.inputs.pop()
        else:
            self.inputs.remove(served)
        if not self.inputs and served.has_come:
            self.release()


@final
class _Release(Timer):
    def __init__(self, edge: Edge) -> None:
        super().__init__()
        self._edge: Final = edge

    def fire(self, now: float) -> None:
        self._edge.consumer.network.agenda.cancel(self)
        self._edge.send(now)


@final
class Input(Recipient):
    """An edge's data for one part. It carries the pieces of the delay along the path so far."""

    def __init__(self, edge: Edge, part: StagePart) -> None:
        source = 0 if edge.producer is None else edge.producer.name + 1
        tag = part.tag + (source << codes.SOURCE_SHIFT)
        super().__init__(part.task_id, tag, part.serial, part.allotment)
        self.edge: Final = edge
        self.part: Final = part
        self.transfer: Transfer | None = None
        self.has_come = False
        self._is_here = False
        self.held_up_by: Stage | None = None  # the stage whose end let it leave
        self.made_s = 0.0
        self.wait_s = self.uplink_s = self.wired_s = self.compute_s = self.lost_s = 0.0

    def prepare(self, now: float) -> Transfer | None:
        """None if the data is in place already, or has no route."""
        stage, start, end = self.part.stage, self.edge.holder, self.part.processor.node
        self._take_up_the_path(now)
        self._is_here = start == end
        if self._is_here:
            return None
        sender = stage if start == stage.node.index else None
        receiver = stage if end == stage.node.index else None
        if sender is not None or receiver is not None:
            stage.network.handover.reattach(stage)
        route = stage.route_between(start, end)
        if route is not None:
            stage.census.parts += 1
            exit = end if receiver is None else stage.gateway
            self.transfer = Transfer(
                stage.network, self, self.edge.bits, sender, route, exit, receiver
            )
        return self.transfer

    def go_without_a_transfer(self, now: float) -> None:
        if self._is_here:
            self._come(now)
        else:
            self._log(now, codes.NO_ROUTE, self.part.processor.node)
            self.part.strand(now)
            self.part.carry_on(now)

    def claim(self, work: float) -> Claim:
        return self.part.claim(work)

    def receive(self, transfer: Transfer, now: float) -> None:
        self._take_over(transfer, transfer.air_s if transfer.pays_for_air else 0.0)
        self.wait_s += transfer.wait_s
        self.uplink_s += transfer.uplink_s
        self.wired_s += now - transfer.uploaded_s - transfer.lost_s
        self.lost_s += transfer.lost_s
        self._log(now, codes.INPUT, self.part.processor.node)
        self._come(now)

    def note_reroute(self, start: i64, now: float) -> None:
        pipeline = self.part.stage.pipeline
        pipeline.reroutes += 1
        pipeline.note_setback(codes.REROUTED)
        self._log(now, codes.REROUTE, start)

    def strand(self, now: float) -> None:
        """If only the data is lost, the part stays and waits for the producer to run again."""
        edge, part = self.edge, self.part
        if self.transfer is None:
            return
        is_gone = edge.producer is not None and edge.holder == NONE and not self._twin_gets_it()
        if is_gone and part.stage.network.nodes[part.processor.node].state != DOWN:
            self.halt(now)
            part.stage.pipeline.note_lost(edge)
        else:
            part.strand(now)

    def carry_on(self, now: float) -> None:
        self.part.stage.pipeline.recover(now)

    def halt(self, now: float) -> None:
        if self.transfer is not None:
            self._log(now, codes.CANCEL, self.part.processor.node)
            self._take_over(self.transfer, self.transfer.abandon(now))

    def _twin_gets_it(self) -> bool:
        """Whether the stage has another copy, to which the data has come or can still come."""
        for other in self.edge.inputs:
            if other is not self:
                return other.transfer is not None and not other.transfer.is_stuck
        return len(self.part.stage.parts()) > 1

    def _take_up_the_path(self, now: float) -> None:
        stage = self.part.stage
        before = self.held_up_by = stage.last_made
        self.made_s = stage.arrival_s if before is None else before.finish_s
        wasted_s = max(min(stage.noticed_s, now) - self.made_s, 0.0)
        self.wait_s, self.lost_s = now - self.made_s - wasted_s, wasted_s
        self.uplink_s = self.wired_s = self.compute_s = 0.0
        if before is not None:
            self.wait_s += before.wait_s
            self.lost_s += before.lost_s
            self.uplink_s, self.wired_s = before.uplink_s, before.wired_s
            self.compute_s = before.compute_s
        self.part.has_begun = True

    def _come(self, now: float) -> None:
        self.has_come = True
        self.edge.remove(self)
        self.part.take(self, now)

    def _take_over(self, transfer: Transfer, air_s: float) -> None:
        stage, self.transfer = self.part.stage, None
        stage.energy_j += transfer.power_w * air_s
        stage.hops += transfer.hops
        stage.census.note_part_end()

    def _log(self, now: float, kind: i64, node: i64) -> None:
        log = self.part.stage.network.log
        if log is not None:
            log.add(now, kind, self.task_id, self.tag, node, NONE, math.nan)
