"""Reads tasks and their events for the other views, from a run of any release."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..scenario import Scenario
from ..scenario.demand import TaskClass
from ..trace.run import Run

_MOST_STRETCHES = 100
# For each column that version 1 lacks, one that it has, and how the first follows from that.
_IMPLIED: dict[str, tuple[str, Callable[[pd.Series], pd.Series]]] = {
    "return_s": ("compute_s", lambda compute_s: compute_s * 0),
    "result_bits": ("size_bits", lambda size_bits: size_bits * 0),
    "gateway": ("home", lambda home: home),
    "reschedules": ("fallbacks", lambda fallbacks: fallbacks * 0),
    **{name: ("cycles", lambda own: own * math.nan) for name in ("uplink_bps", "x_m", "y_m")},
}


def read_tasks(run: Run, columns: Sequence[str] | None = None, **rows: Any) -> pd.DataFrame:
    """Like `run.read`, but an older run has today's columns too."""
    stored = run.columns("tasks")
    lacking = {name: _IMPLIED[name] for name in _IMPLIED if name not in stored}
    if not lacking:
        return run.read("tasks", columns, **rows)
    wanted = [*stored, *lacking] if columns is None else list(columns)
    sources = dict.fromkeys(lacking[name][0] if name in lacking else name for name in wanted)
    tasks = run.read("tasks", list(sources), **rows)
    implied = {name: rule(tasks[old]) for name, (old, rule) in lacking.items() if name in wanted}
    return tasks.assign(**implied)[wanted]


def measured(run: Run, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The tasks that the summary covers, which are those after the warm-up."""
    warmup_slots = run.scenario.time.warmup_slots
    where = pc.field("slot") >= warmup_slots if warmup_slots else None
    return read_tasks(run, columns, where=where)


def late_chunks(run: Run, most: int, **rows: Any) -> Iterator[pd.DataFrame]:
    """The rows of the late tasks, at most so many at a time, with today's columns."""
    stored = run.columns("tasks")
    for chunk in run.chunks("tasks", on_time=False, **rows):
        lacking = {n: rule(chunk[old]) for n, (old, rule) in _IMPLIED.items() if n not in stored}
        if "uplink_bps" in lacking:
            lacking["uplink_bps"] = chunk["device"].map(_best_rates_seen(run)).astype(float)
        # Few late tasks far apart would else have all the events between them read at once.
        stretches = chunk.assign(**lacking).groupby(chunk["task"] // (10 * most))
        for _, own in stretches:
            for first in range(0, len(own), most):
                yield own[first : first + most].reset_index(drop=True)


def _best_rates_seen(run: Run) -> pd.Series:
    """Version 1 lacks the channels. A device that never sent has what was usual for the others."""
    tasks = run.read("tasks", ["device", "size_bits", "on_device", "uplink_s"])
    rates = tasks["size_bits"] * (1 - tasks["on_device"]) / tasks["uplink_s"].where(lambda s: s > 0)
    best, radio = rates.groupby(tasks["device"], observed=False).max(), run.scenario.radio
    return best.fillna(radio.rate.mean if radio and radio.rate else best.median()).fillna(math.inf)


def settings_of(scenario: Scenario, task_class: str) -> TaskClass:
    """A log may have classes of its own, which are all as `[tasks]` says."""
    classes = scenario.task_classes()
    return classes.get(task_class) or TaskClass().completed_from(scenario.tasks, None)


def sinks_of(run: Run, classes: Iterable[str]) -> dict[str, str | None]:
    """The node that each class's results go to, or None for the task's own device."""
    named = {own["group"]: name for name, own in run.graph.nodes(data=True) if own.get("group")}
    named |= {name: name for name in (*run.graph, *["cloud"] * bool(run.scenario.cloud))}
    return {name: named.get(settings_of(run.scenario, name).result_to) for name in classes}


def in_flight(run: Run, start_s: float, end_s: float, columns: list[str]) -> pd.DataFrame:
    """The tasks that were in the system at some time in a window."""
    dropped = pc.field("finish_s").is_nan()
    if not (run.summary["dropped"] or run.scenario.time.warmup_slots):
        # Parquet can then skip all that ended before the window.
        return read_tasks(run, columns, end_s=end_s, where=pc.field("finish_s") >= start_s)
    overdue = pc.field("arrival_s") + pc.field("deadline_s") < start_s
    present = (pc.field("finish_s") >= start_s) | (dropped & ~overdue)
    # A failure may drop a task long after its deadline, and only the events say when.
    if start_s > 0 and run.has("events"):
        unsure = run.read("tasks", ["task"], end_s=start_s, where=dropped & overdue)["task"]
        if len(unsure):
            later = run.read("events", ["task"], start_s=start_s, kind="drop", task=unsure.tolist())
            present |= pc.field("task").isin([-1, *later["task"].tolist()])
    return read_tasks(run, columns, end_s=end_s, where=present)


def events_of(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    """Giving the tasks' times too lets Parquet skip the rest of the file."""
    end_s = tasks["finish_s"].fillna(tasks["arrival_s"] + tasks["deadline_s"])
    lives = _covering(tasks["arrival_s"], end_s * (1 + 1e-9) + run.scenario.time.slot)
    for where in (lives, pc.field("time_s") >= tasks["arrival_s"].min()):
        events = run.read("events", where=where, task=tasks["task"].tolist())
        if (events["kind"] == "drop").sum() == tasks["finish_s"].isna().sum():
            break
    return events.astype({"task": "int64"})


def _covering(start_s: pd.Series, end_s: pd.Series) -> pc.Expression:
    """The times of some periods, and of all but the widest gaps between them."""
    order = start_s.to_numpy().argsort()
    starts_s, ends_s = start_s.to_numpy()[order], np.maximum.accumulate(end_s.to_numpy()[order])
    cuts = np.flatnonzero(starts_s[1:] - ends_s[:-1] > (ends_s[-1] - starts_s[0]) / _MOST_STRETCHES)
    stretches = zip(starts_s[[0, *cuts + 1]].tolist(), ends_s[[*cuts, -1]].tolist(), strict=True)
    time_s = pc.field("time_s")
    return reduce(operator.or_, ((time_s >= first) & (time_s < last) for first, last in stretches))
