"""One stage of a pipeline. To a scheduler it is a task, whose data comes from several places."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import DEADLINES, Timer
from .edge import Edge, Input
from .node import UP, Processor
from .part import ENDED, FETCHING, Part
from .router import Route
from .rules import Rules
from .task import BLOCKED, OVER, UNPLACED, Task

if TYPE_CHECKING:
    from .pipeline import Pipeline


@final
class Stage(Task):
    """Its `size_bits` are all its inputs, and the pieces of its delay those of the path to its end.

    It is BLOCKED until it can be offered, and becomes so again if it has to run again.
    """

    def __init__(
        self, pipeline: Pipeline, index: i64, name: i64, rules: Rules, bits: float, cycles: float
    ) -> None:
        super().__init__(
            pipeline.network,
            pipeline.census,
            pipeline.id,
            pipeline.slot,
            rules,
            pipeline.device,
            pipeline.arrival_s,
            bits,
            cycles,
            pipeline.deadline_s,
            False,
        )
        self.pipeline: Final = pipeline
        self.index: Final = index  # among its task's stages
        self.name: Final = name
        self.key, self.tag = self.key + index, (name + 1) << codes.STAGE_SHIFT
        self.state = BLOCKED
        self.inputs: Final[list[Edge]] = []
        self.outputs: Final[list[Edge]] = []
        self.missing: i64 = 0  # inputs that no node holds
        self.cycles_after = 0.0  # on the longest path from its end
        self.heaviest: Edge | None = None  # the output that leads along that path
        self.release_s = 0.0  # it isn't ready before this
        self.noticed_s = 0.0  # nor before its last failure has been detected
        self.is_listed = False  # among the ready ones
        # Its latest attempt
        self.runs: i64 = 0
        self.host: i64 = NONE
        self.ready_s = self.start_s = self.computed_s = math.nan
        self.last_made: Stage | None = None  # of those that it comes after, the last to have ended
        self.last_source: Stage | None = None  # the one before it on the path to its end
        self.is_critical = False  # known once its task has ended

    def whole(self) -> Task:
        return self.pipeline

    def is_over(self) -> bool:
        return self.state == OVER

    def output_bits(self) -> float:
        bits = self.result_bits
        for edge in self.outputs:
            bits += edge.bits
        return bits

    # Where it can go

    def find_home(self) -> None:
        super().find_home()
        self.priority, self.queue = self.pipeline.priority, self.pipeline.queue

    def can_stay(self) -> bool:
        return self.may_stay() and self._inputs_reach(self.node.index)

    def reaches(self, host: i64) -> bool:
        network = self.network
        if network.is_whole():
            return network.router.connects(self.gateway, host)
        return network.router.up[host] and self._inputs_reach(host)

    def needs_its_device(self) -> bool:
        return any(edge.holder == self.node.index for edge in self.inputs)

    def route_between(self, start: i64, end: i64) -> Route | None:
        """Either may be its device, for which the route has the gateway."""
        device = self.node.index
        if (start == device or end == device) and not self.node.is_connected():
            return None
        return self.network.onward_route(
            self.gateway if start == device else start, self.gateway if end == device else end
        )

    def _inputs_reach(self, host: i64) -> bool:
        network, device, is_anchored = self.network, self.node.index, False
        if network.is_whole():
            return True
        for edge in self.inputs:
            holder = edge.holder
            if holder != NONE and holder != host:
                is_new_work = holder == device
                if is_new_work and not super().reaches(host):
                    return False
                if self.route_between(holder, host) is None:
                    return False
            is_anchored |= holder != NONE and (holder == device or network.nodes[holder].relays)
        if host == device:
            return self.node.state == UP or (is_anchored and self.node.is_connected())
        # The cloud may have links to other parts of the plant, from which no way leads back.
        is_cloud = not network.nodes[host].relays
        has_input_there = is_cloud and any(edge.holder == host for edge in self.inputs)
        return is_anchored or has_input_there or super().reaches(host)

    def _can_deliver(self) -> bool:
        """A task under way may use what drains, but one that is only setting out may not."""
        if self.inputs[0].producer is None and not super()._can_deliver():
            return False
        if not self.result_bits:
            return True
        holders = [edge.holder for edge in self.inputs if edge.holder != NONE]
        for start in holders or [self.node.index]:
            self.find_cells(start)
            if start != self.sink().node.index and self.result_route(start) is None:
                return False
        return True

    # Its course

    def consider(self, now: float) -> None:
        """Have it offered, if nothing keeps it any longer."""
        is_ahead = self.pipeline.is_planned_ahead
        if self.state == UNPLACED and self.alarm is not None:
            self.alarm.reconsider()
        if self.state != BLOCKED or (self.missing and not is_ahead):
            return
        due_s = self.noticed_s if is_ahead else max(self.noticed_s, self.release_s)
        if due_s > now:
            agenda = self.network.agenda
            agenda.set(_Reminder(self), due_s, DEADLINES + agenda.ticket())
            return
        self.state = UNPLACED
        self.log(now, codes.READY, math.nan)
        if not self.is_listed:
            self.is_listed = True
            self.census.note_ready(self)

    def note_ready(self, now: float) -> None:
        """It has arrived, or something that it comes after has ended. The last such time counts."""
        self.ready_s = max(now, self.release_s)

    def place(self, tier: i64, share: float, node: i64, now: float) -> Part:
        return self._book(StagePart(self, tier, self.network.processor(node), now), now)

    def _finish(self, last: Part, now: float) -> None:
        assert isinstance(last, StagePart)
        self.state, self.races, self.host = OVER, False, last.processor.node
        self.start_s, self.computed_s = last.since_s, last.computed_s
        self.last_source = last.last_source
        self.pipeline.follow(self, now)

    # When things go wrong

    def _lose(self, stranded: Part, now: float) -> None:
        assert isinstance(stranded, StagePart)
        self.host = stranded.processor.node
        self.pipeline.note_stranded(self, stranded.has_begun, now)

    def take_back(self, now: float) -> None:
        """It isn't placed, and isn't on offer, until `consider` finds that it can be."""
        self.abandon(now)
        self.clear_alarm()
        self.state = BLOCKED

    def note_reschedule(self) -> None:
        self.pipeline.note_reschedule()

    def drop(self, now: float) -> None:
        if self.pipeline.state != OVER:
            self.pipeline.drop(now)


@final
class _Reminder(Timer):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage: Final = stage

    def fire(self, now: float) -> None:
        self._stage.network.agenda.cancel(self)
        self._stage.consider(now)


@final
class StagePart(Part):
    """It is FETCHING until all of its inputs have come."""

    def __init__(self, stage: Stage, tier: i64, processor: Processor, now: float) -> None:
        super().__init__(stage, tier, 1.0, processor, now)
        self.stage: Final = stage
        self.has_begun = False  # to get data
        self.last_source: Stage | None = None
        self._lacks: i64 = len(stage.inputs)
        self._last_come_s = self._last_made_s = -1.0

    def book(self, now: float) -> None:
        stage, network, node = self.stage, self.stage.network, self.processor.node
        device = stage.node.index
        if network.log is not None:
            network.log.add(now, codes.DECISION, stage.id, self.tag, device, node, stage.size_bits)
        if node != device and not stage.reaches(node):
            self.log(now, codes.NO_ROUTE, node, math.nan)
            stage.pipeline.note_setback(codes.UNREACHABLE)
            self.processor = network.processor(device)
            stage.note_place(device)
        for edge in stage.inputs:
            edge.inputs.append(Input(edge, self))
        self._join_processor(stage.cycles, now)

    def set_off(self, now: float) -> None:
        self.start_s = max(self.start_s, self.stage.release_s)
        for edge in self.stage.inputs:
            if edge.holder != NONE and self.state == FETCHING:
                edge.send(now)

    def take(self, come: Input, now: float) -> None:
        """The path that counts is that of the last input, or on a tie of the last to be made."""
        if now > self._last_come_s or come.made_s >= self._last_made_s:
            self._last_come_s, self._last_made_s = now, come.made_s
            self.wait_s, self.uplink_s, self.wired_s = come.wait_s, come.uplink_s, come.wired_s
            self.earlier_compute_s, self.lost_s = come.compute_s, come.lost_s
            self.last_source = come.held_up_by
        self._lacks -= 1
        if not self._lacks:
            self.stage.census.parts += 1
            self._come_to_cpu(now)

    def started(self, now: float) -> None:
        self.stage.runs += 1
        super().started(now)

    def carry_on(self, now: float) -> None:
        self.stage.pipeline.recover(now)

    def abandon(self, now: float) -> None:
        assert self.state != ENDED
        for edge in self.stage.inputs if self._lacks else []:
            for waiting in [own for own in edge.inputs if own.part is self]:
                waiting.halt(now)
                edge.remove(waiting)
        super().abandon(now)

    def _end(self) -> None:
        """Until its inputs have come, only their transfers count as work that a slot waits for."""
        if self._lacks:
            self.state = ENDED
        else:
            super()._end()


def cycles_after(task: Task) -> float:
    return task.cycles_after if isinstance(task, Stage) else 0.0
