"""How the stages of pipelines fared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..analysis import stages as analysis
from ..trace.run import Run
from .frames import frame_of
from .tasks import measured

_OWN = ["task", "stage", "node", "ready_s", "start_s", "finish_s", "runs", "critical"]


def stage_breakdown(run: Run, by: str | Sequence[str] = ("task_class", "stage")) -> pd.DataFrame:
    """Return the number of the `stages` that ended and their mean times, for each group of them.

    `by` names `stage`, `node` or any columns of the tasks table. `wait_s` lasts from when a stage
    was ready until it began to compute, so it includes its inputs' way, and `compute_s` follows it.
    `critical_ratio` is the share that was on a critical path, and `reruns` counts the computations
    after the first. The warm-up is left out. A run without pipelines, or an unknown column, raises
    an `InputError`.
    """
    keys = [by] if isinstance(by, str) else list(by)
    stages = run.read("stages", _OWN).dropna(subset="node")
    stages = stages.merge(measured(run, ["task", *(key for key in keys if key not in _OWN)]))
    stages["waited_s"] = stages["start_s"] - stages["ready_s"]
    stages["computed_s"] = stages["finish_s"] - stages["start_s"]
    stages["reruns"] = stages["runs"] - 1
    return stages.groupby(keys, observed=True, dropna=False).agg(
        stages=("reruns", "size"),
        wait_s=("waited_s", "mean"),
        compute_s=("computed_s", "mean"),
        critical_ratio=("critical", "mean"),
        reruns=("reruns", "sum"),
    )


def stages_of(run: Run, tasks: list[int]) -> pd.DataFrame:
    """Those tasks' stages, each critical one with the run that was on the path. It may be empty."""
    if not run.has("stages"):
        return pd.DataFrame(columns=_OWN)
    stages = analysis.stages_of(run, np.array(tasks, np.int64))
    return frame_of(run, analysis.on_critical_paths(run, stages))


def stage_counts(run: Run, tasks: pd.Series) -> pd.Series:
    """How many stages each of those tasks has. A plain task counts as one."""
    if not run.has("stages"):
        return pd.Series(1, tasks.index)
    counts = run.read("stages", ["task"], task=tasks.tolist())["task"].value_counts()
    return tasks.map(counts).fillna(1).astype(int)


def critical_path(stages: pd.DataFrame) -> pd.DataFrame:
    """Each task's critical stages, in the order in which they ran."""
    return stages[stages["critical"].astype(bool)].sort_values(["task", "start_s", "finish_s"])
