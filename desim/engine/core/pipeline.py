"""A task that is a graph of stages: which of them can go on, and which have to run again."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .edge import Edge
from .node import DOWN
from .part import Part
from .rules import DROP, Rules
from .stage import Stage, StagePart
from .task import OVER, PLACED, UNPLACED, Task

if TYPE_CHECKING:
    from .rows import StageRows


@final
class Shape:
    """A graph that many tasks may share. Stages go by their index."""

    def __init__(self, names: list[int], rules: list[Rules], edges: list[tuple[int, int]]) -> None:
        self.names: Final = vec[i64](names)
        self.rules: Final = vec[Rules](rules)
        self.starts: Final = vec[i64]([start for start, _ in edges])
        self.ends: Final = vec[i64]([end for _, end in edges])
        self.last_first: Final = vec[i64](_last_first(len(names), edges))


@final
class Pipeline(Task):
    """The whole task, which is never offered itself. It is PLACED from `open` until it is over."""

    def __init__(self, plain: Task, shape: Shape, values: vec[float]) -> None:
        """It takes the place of `plain`. `values` are those of a `Workflow`."""
        super().__init__(
            plain.network,
            plain.census,
            plain.id,
            plain.slot,
            plain.rules,
            plain.device,
            plain.arrival_s,
            plain.size_bits,
            plain.cycles,
            plain.deadline_s,
            False,
        )
        self.stages: list[Stage] = []
        self.last: Stage | None = None  # the one whose result came last
        self.is_planned_ahead = False
        self._results_due: i64 = 0
        self._lost: list[Edge] = []  # until `regroup` deals with them
        self._stranded: list[tuple[Stage, bool]] = []  # and whether each had begun
        self._falling: list[Stage] = []  # back to the device, from `regroup` until `recover`
        self._build(shape, values)

    def _build(self, shape: Shape, values: vec[float]) -> None:
        count, stages = len(shape.names), self.stages
        input_bits = vec[float]([0.0] * count)
        for edge in range(len(shape.ends)):
            input_bits[shape.ends[edge]] += values[4 * count + edge]
        for index in range(count):
            own_bits = values[2 * count + index]
            bits = input_bits[index] + (0.0 if math.isnan(own_bits) else own_bits)
            stage = Stage(self, index, shape.names[index], shape.rules[index], bits, values[index])
            stage.result_bits = values[count + index]
            stage.release_s = self.arrival_s + values[3 * count + index]
            if not math.isnan(own_bits):
                stage.inputs.append(Edge(None, stage, own_bits))
            stages.append(stage)
        for edge in range(len(shape.ends)):
            producer, consumer = stages[shape.starts[edge]], stages[shape.ends[edge]]
            data = Edge(producer, consumer, values[4 * count + edge])
            producer.outputs.append(data)
            producer.returns, producer.result_bits = False, 0.0
            consumer.inputs.append(data)
            consumer.missing += 1
        for index in shape.last_first:
            _measure_the_rest(stages[index])
            self._results_due += 0 if stages[index].outputs else 1

    # Its course

    def open(self, is_planned_ahead: bool, now: float) -> None:
        """It is due its first decision."""
        self.state, self.is_planned_ahead = PLACED, is_planned_ahead
        self.census.pipelines[self.id] = self
        for stage in self.stages:
            stage.copy_channel(self)
            stage.other_sink = self.other_sink
            if not stage.returns:
                stage.result_bits = 0.0
            if not stage.inputs:
                stage.inputs.append(Edge(None, stage, 0.0))
            stage.note_ready(self.arrival_s)
            stage.consider(now)

    def follow(self, done: Stage, now: float) -> None:
        """A stage has ended, and hands on its output or has delivered its result."""
        if not done.outputs:
            self._results_due -= 1
            if not self._results_due:
                self._complete(done, now)
            return
        awaited = [edge for edge in done.outputs if edge.holder == NONE and edge.is_awaited()]
        for edge in awaited:
            edge.hold(done.host)
            edge.consumer.note_ready(now)
        for edge in awaited:
            if edge.holder != NONE and self.state != OVER:  # a send may have set off a recovery
                edge.send(now)
                edge.consumer.consider(now)

    def parts(self) -> list[Part]:
        return [part for stage in self.stages for part in stage.parts()]

    def abandon(self, now: float) -> None:
        for stage in self.stages:
            if stage.state != OVER:
                stage.take_back(now)
                stage.state, stage.host = OVER, NONE

    def retire(self, stage_rows: StageRows | None) -> None:
        if stage_rows is not None:
            stage_rows.add(self)
        for stage in self.stages:  # they refer to each other, and needn't wait for the collector
            stage.inputs.clear()
            stage.outputs.clear()
            stage.heaviest = None
        self.stages, self.last = [], None

    def _complete(self, last: Stage, now: float) -> None:
        for part in self.parts():  # that runs again for an output which has come after all
            part.log(now, codes.CANCEL, part.processor.node, math.nan)
        self.abandon(now)
        self.last, self.server = last, last.server
        self.finish_s, self.wait_s, self.lost_s = now, last.wait_s, last.lost_s
        self.uplink_s, self.wired_s = last.uplink_s, last.wired_s
        self.compute_s, self.return_s = last.compute_s, last.return_s
        self._end()

    def _end(self) -> None:
        self.census.pipelines.pop(self.id, None)
        for stage in self.stages:
            share = stage.cycles / self.cycles if self.cycles else 1 / len(self.stages)
            self.on_device += share * stage.on_device
            self.in_cloud += share * stage.in_cloud
            self.hops += stage.hops
            self.energy_j += stage.energy_j
        super()._end()

    # When things go wrong

    def lose_outputs_on(self, node: i64) -> None:
        """That node is down."""
        for stage in self.stages:
            for edge in stage.inputs:
                if edge.holder == node:
                    if edge.is_awaited():
                        self._lost.append(edge)
                    edge.release()

    def note_lost(self, edge: Edge) -> None:
        self._lost.append(edge)

    def note_stranded(self, stage: Stage, had_begun: bool, now: float) -> None:
        self._stranded.append((stage, had_begun))
        stage.take_back(now)

    def recover(self, now: float) -> None:
        """Deal at once with all that one failure has stranded or lost."""
        self.regroup(now)
        falling, self._falling, parts = self._falling, [], []
        for stage in falling:
            stage.log_at(now, codes.FALLBACK, stage.host)
            stage.noticed_s = now
            stage.note_place(self.node.index)
            parts.append(stage.place(codes.DEVICE_PART, 1.0, self.node.index, now))
        for part in parts:
            part.set_off(now)

    def regroup(self, now: float) -> None:
        """The first half of that, which gives up work and places none."""
        if self.state == OVER or not (self._lost or self._stranded):
            return
        lost, stranded, self._lost, self._stranded = self._lost, self._stranded, [], []
        if self.rules.on_failure == DROP or self.node.state == DOWN:
            self.log(now, codes.LOST, math.nan)
            self.drop(now)
            return
        again = stranded + [(stage, True) for stage in self._to_run_again(lost, stranded, now)]
        falling = [s for s, had_begun in again if had_begun and self._falls_back(s)]
        offered = [stage for stage, _ in again if stage not in falling]
        if self.is_planned_ahead and offered:
            offered += self._take_back_the_plan(now)
        if falling:
            self.fallbacks += 1
            self.note_setback(codes.FELL_BACK)
        elif offered:
            self.note_reschedule()
        for stage in offered:
            stage.log_at(now, codes.RESCHEDULE, stage.host)
            stage.noticed_s = now + self.rules.detection_s
            stage.consider(now)
        self._falling += falling

    def _falls_back(self, stage: Stage) -> bool:
        return stage.host != self.node.index and stage.falls_back()

    def _to_run_again(
        self, lost: list[Edge], stranded: list[tuple[Stage, bool]], now: float
    ) -> list[Stage]:
        """The stages that had ended, and whose output is needed and is gone."""
        wanted, found = lost + [edge for stage, _ in stranded for edge in stage.inputs], []
        for edge in lost:
            if edge.consumer.state == UNPLACED and not self.is_planned_ahead:
                edge.consumer.take_back(now)
        while wanted:
            edge = wanted.pop()
            producer = edge.producer
            if producer is not None and producer.state == OVER and edge.holder == NONE:
                producer.log_at(now, codes.RERUN, producer.host)
                producer.take_back(now)
                found.append(producer)
                wanted += producer.inputs
        return found

    def _take_back_the_plan(self, now: float) -> list[Stage]:
        idle = [s for s in self.stages if s.state == PLACED and not _has_begun(s)]
        for stage in idle:
            stage.host = stage.parts()[0].processor.node
            stage.take_back(now)
        return idle


def _has_begun(stage: Stage) -> bool:
    return any(isinstance(part, StagePart) and part.has_begun for part in stage.parts())


def _measure_the_rest(stage: Stage) -> None:
    for edge in stage.outputs:
        cycles = edge.consumer.cycles + edge.consumer.cycles_after
        if stage.heaviest is None or cycles > stage.cycles_after:
            stage.heaviest, stage.cycles_after = edge, cycles


def _last_first(count: int, edges: list[tuple[int, int]]) -> list[int]:
    """An order in which each stage follows all that come after it."""
    before: list[list[int]] = [[] for _ in range(count)]
    later = [0] * count
    for start, end in edges:
        before[end].append(start)
        later[start] += 1
    order = [stage for stage in range(count) if not later[stage]]
    for stage in order:
        for start in before[stage]:
            later[start] -= 1
            if not later[start]:
                order.append(start)
    return order
