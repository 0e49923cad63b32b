"""The stages of pipelines, and their critical paths."""

import math

import numpy as np

from .._plumbing.arrays import Array
from ..trace import codes
from ..trace.codes import NONE
from ..trace.recorder import STAGE_COLUMNS
from ..trace.run import Run
from .events import of_kind
from .reading import among, read
from .table import Groups, Table, filled, find, pick
from .tasks import LIFE, events_of, tasks_numbered


def stages_of(run: Run, tasks: Array) -> Table:
    """Those tasks' rows of the stages table, which the run must have."""
    return read(run, "stages", STAGE_COLUMNS, among(tasks), task=(tasks, tasks))


def critical_path(stages: Table) -> Table:
    """Each task's critical stages, in the order in which they ran."""
    return stages[stages.critical].sorted_by("task", "start_s", "finish_s")


def on_critical_paths(run: Run, stages: Table) -> Table:
    """The same rows, but a critical stage that ran again has the run that was on the path.

    That is its last one to have ended before the next stage on the path began. It takes events.
    """
    again = stages.task[stages.critical & (stages.runs > 1)]
    if not (len(again) and run.has("events")):
        return stages
    tasks = tasks_numbered(run, again, LIFE)
    found = _leading_to_the_end(_critical_runs(run, tasks, stages))
    arrival_s = tasks.arrival_s[tasks.task.searchsorted(found.task)]
    made_s = filled(pick(found.finish_s, Groups(found.task).previous()), arrival_s)
    ready_s = stages.ready_s[found.row]
    found = found.assign(ready_s=np.where(ready_s <= found.start_s, ready_s, made_s))
    stages = Table(**{name: column.copy() for name, column in vars(stages).items()})
    for name in ("node", "ready_s", "start_s", "finish_s"):
        getattr(stages, name)[found.row] = getattr(found, name)
    return stages


def _critical_runs(run: Run, tasks: Table, stages: Table) -> Table:
    """Each computation of their critical stages that ended, with its `row` of `stages`."""
    events = events_of(run, tasks, ["time_s", "kind", "task", "part", "node"])
    events = events[of_kind(events, codes.COMPUTE_START, codes.COMPUTE_END)]
    events = events.assign(row=find(events, stages, "task", "stage"))
    events = events[(events.row != NONE) & stages.critical[events.row]]
    start_s = pick(events.time_s, Groups(events.row, events.part).previous())
    return events.assign(start_s=start_s, finish_s=events.time_s)[
        of_kind(events, codes.COMPUTE_END)
    ]


def _leading_to_the_end(runs: Table) -> Table:
    """One of the runs of each stage, found from the last stage back, in the order of the path."""
    stages = Groups(runs.row)  # their first runs end in the order of the path
    runs = runs.assign(place=stages.firsts[stages.number]).sorted_by("place", "finish_s")
    chosen: dict[int, int] = {}
    until_s: dict[int, float] = {}
    for own in reversed(range(len(runs))):
        row, task = runs.row.item(own), runs.task.item(own)
        if row not in chosen and runs.finish_s.item(own) <= until_s.get(task, math.inf):
            chosen[row], until_s[task] = own, runs.start_s.item(own)
    return runs[np.array(sorted(chosen.values()), np.int64)]
