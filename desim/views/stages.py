"""How the stages of pipelines fared."""

import math
from collections.abc import Sequence

import pandas as pd

from ..trace.run import Run
from .tasks import events_of, measured

_OWN = ["task", "stage", "node", "ready_s", "start_s", "finish_s", "runs", "critical"]


def stage_breakdown(run: Run, by: str | Sequence[str] = ("task_class", "stage")) -> pd.DataFrame:
    """Means over the stages that ended, by `stage`, `node` or any columns of the tasks table.

    `wait_s` lasts from when a stage was ready until it began to compute, so it includes its
    inputs' way. `reruns` counts the computations after the first.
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
    """Those tasks' rows of the stages table. Empty for a run that has none."""
    return run.read("stages", task=tasks) if run.has("stages") else pd.DataFrame(columns=_OWN)


def stage_counts(run: Run, tasks: pd.Series) -> pd.Series:
    """How many stages each of those tasks has. A plain task counts as one."""
    if not run.has("stages"):
        return pd.Series(1, tasks.index)
    counts = run.read("stages", ["task"], task=tasks.tolist())["task"].value_counts()
    return tasks.map(counts).fillna(1).astype(int)


def on_critical_paths(run: Run, stages: pd.DataFrame) -> pd.DataFrame:
    """The same rows, but a critical stage that ran again has the run that was on the path.

    That is its last one to have ended before the next stage on the path began. It takes events.
    """
    is_critical = stages["critical"].astype(bool)
    again = stages["task"][is_critical & (stages["runs"] > 1)].unique().tolist()
    if not (again and run.has("events")):
        return stages
    tasks = run.read("tasks", ["task", "arrival_s", "finish_s", "deadline_s"], task=again)
    path = stages[is_critical].reset_index(names="row")[["row", "task", "stage"]]
    events = events_of(run, tasks).merge(path)
    events = events[events["kind"].isin(["compute_start", "compute_end"])]
    began_s = events.groupby(["row", "part"], observed=True)["time_s"].shift()
    runs = events.assign(start_s=began_s, finish_s=events["time_s"]).query("kind == 'compute_end'")
    runs["place"] = runs.groupby("row", sort=False).ngroup()  # first runs end in the path's order
    chosen, until_s = {}, dict.fromkeys(again, math.inf)
    for own in runs.sort_values(["place", "finish_s"], ascending=False).to_dict("records"):
        if own["row"] not in chosen and own["finish_s"] <= until_s[own["task"]]:
            chosen[own["row"]], until_s[own["task"]] = own, own["start_s"]
    found = pd.DataFrame(chosen.values()).set_index("row")[::-1]
    arrival_s = found["task"].map(tasks.set_index("task")["arrival_s"])
    made_s = found.groupby("task")["finish_s"].shift().fillna(arrival_s)
    ready_s = stages["ready_s"][found.index]
    found["ready_s"] = ready_s.where(ready_s <= found["start_s"], made_s)
    stages = stages.copy()
    stages.update(found[["node", "ready_s", "start_s", "finish_s"]])
    return stages


def critical_path(stages: pd.DataFrame) -> pd.DataFrame:
    """Each task's critical stages, in the order in which they ran."""
    return stages[stages["critical"].astype(bool)].sort_values(["task", "start_s", "finish_s"])
