"""Copies tasks that have ended into columns, so that the tasks themselves can go."""

import math
from collections.abc import Callable
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._plumbing.arrays import Array, Columns
from .columns import floats, integers
from .pipeline import Pipeline
from .task import Task

# In the order in which `add` writes them.
_INTEGERS: Final = (
    "task slot task_class device home gateway queue final_queue server outcome hops reroutes "
    "fallbacks reschedules"
)
_FLOATS: Final = (
    "arrival_s size_bits cycles deadline_s result_bits uplink_bps priority final_priority "
    "on_device in_cloud energy_j finish_s wait_s uplink_s wired_s compute_s return_s lost_s "
    "x_m y_m"
)
_STAGE_INTEGERS: Final = ("task", "stage", "node", "runs", "critical")
_STAGE_FLOATS: Final = (
    "cycles", "input_bits", "output_bits", "energy_j", "ready_s", "start_s", "finish_s",
)  # fmt: skip
_STAGES_IN_A_BATCH: Final = 8192
_INTEGER_AT: Final = {name: at for at, name in enumerate(_INTEGERS.split())}
_FLOAT_AT: Final = {name: at for at, name in enumerate(_FLOATS.split())}


@final
class Rows:
    """Room for `capacity` tasks. Reading each once is far quicker than once a column."""

    def __init__(self, capacity: i64) -> None:
        self.capacity: Final = capacity
        self.count: i64 = 0
        self._integers: Final = vec[i64]([0] * (capacity * len(_INTEGER_AT)))
        self._floats: Final = vec[float]([0.0] * (capacity * len(_FLOAT_AT)))

    def add(self, task: Task) -> None:
        at, step, whole, real = self.count, self.capacity, self._integers, self._floats
        self.count = at + 1
        whole[at] = task.id
        whole[at + step] = task.slot
        whole[at + 2 * step] = task.rules.task_class
        whole[at + 3 * step] = task.device
        whole[at + 4 * step] = task.home
        whole[at + 5 * step] = task.gateway
        whole[at + 6 * step] = task.first_queue
        whole[at + 7 * step] = task.queue
        whole[at + 8 * step] = task.server
        whole[at + 9 * step] = task.outcome
        whole[at + 10 * step] = task.hops
        whole[at + 11 * step] = task.reroutes
        whole[at + 12 * step] = task.fallbacks
        whole[at + 13 * step] = task.reschedules
        real[at] = task.arrival_s
        real[at + step] = task.size_bits
        real[at + 2 * step] = task.cycles
        real[at + 3 * step] = task.deadline_s
        real[at + 4 * step] = task.result_bits
        real[at + 5 * step] = task.uplink_bps
        real[at + 6 * step] = task.first_priority
        real[at + 7 * step] = task.priority
        real[at + 8 * step] = task.on_device
        real[at + 9 * step] = task.in_cloud
        real[at + 10 * step] = task.energy_j
        real[at + 11 * step] = task.finish_s
        real[at + 12 * step] = task.wait_s
        real[at + 13 * step] = task.uplink_s
        real[at + 14 * step] = task.wired_s
        real[at + 15 * step] = task.compute_s
        real[at + 16 * step] = task.return_s
        real[at + 17 * step] = task.lost_s
        real[at + 18 * step] = task.x_m
        real[at + 19 * step] = task.y_m

    def column(self, name: str) -> Array:
        """A read-only copy, under its name in the tasks table."""
        if name in _FLOAT_AT:
            first: i64 = _FLOAT_AT[name] * self.capacity
            return floats(self._floats[first : first + self.count])
        first = _INTEGER_AT[name] * self.capacity
        return integers(self._integers[first : first + self.count])


@final
class StageRows:
    """Collects the stages of pipelines that have ended, and passes them to `write`."""

    def __init__(self, write: Callable[[Columns], None]) -> None:
        self._write: Final = write
        self._integers = vec[i64]()
        self._floats = vec[float]()

    def add(self, pipeline: Pipeline) -> None:
        step = pipeline.last
        while step is not None and not step.is_critical:
            step.is_critical, step = True, step.last_source
        whole, real = self._integers, self._floats
        for stage in pipeline.stages:
            has_run = stage.host >= 0
            whole = append(whole, stage.id)
            whole = append(whole, stage.name)
            whole = append(whole, stage.host)
            whole = append(whole, stage.runs)
            whole = append(whole, 1 if stage.is_critical else 0)
            real = append(real, stage.cycles)
            real = append(real, stage.size_bits)
            real = append(real, stage.output_bits())
            real = append(real, stage.energy_j)
            real = append(real, stage.ready_s if has_run else math.nan)
            real = append(real, stage.start_s if has_run else math.nan)
            real = append(real, stage.computed_s if has_run else math.nan)
        self._integers, self._floats = whole, real
        if len(whole) > _STAGES_IN_A_BATCH * len(_STAGE_INTEGERS):
            self.flush()

    def flush(self) -> None:
        whole = integers(self._integers).reshape(-1, len(_STAGE_INTEGERS)).T
        real = floats(self._floats).reshape(-1, len(_STAGE_FLOATS)).T
        self._integers, self._floats = vec[i64](), vec[float]()
        names = (*_STAGE_INTEGERS, *_STAGE_FLOATS)
        self._write(dict(zip(names, [*whole, *real], strict=True)))


def rows_of(tasks: list[Task]) -> Rows:
    rows = Rows(len(tasks))
    for task in tasks:
        rows.add(task)
    return rows
