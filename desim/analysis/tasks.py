"""Reads tasks and their events, from a run of any release."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._plumbing.arrays import Array, Bools, Floats, Ints
from ..scenario import Scenario
from ..scenario.demand import TaskClass
from ..trace.run import Run
from .events import read_events
from .names import names_of, once_per_run
from .outages import drop_times_s
from .reading import Ranges, Where, among, chunks, read
from .table import Groups, Table, concat, distinct, filled

LIFE = ("task", "arrival_s", "finish_s", "deadline_s")
# For each column that version 1 lacks, one that it has, and how the first follows from that.
IMPLIED: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "return_s": ("compute_s", lambda compute_s: compute_s * 0),
    "result_bits": ("size_bits", lambda size_bits: size_bits * 0),
    "gateway": ("home", lambda home: home),
    "reschedules": ("fallbacks", lambda fallbacks: fallbacks * 0),
    **{name: ("cycles", lambda own: own * math.nan) for name in ("uplink_bps", "x_m", "y_m")},
}


def read_tasks(run: Run, columns: Sequence[str], where: Where, **ranges: Ranges) -> Table:
    """As `read`, but in order of their numbers, and an older run has today's columns too."""
    tasks = concat(task_chunks(run, list(dict.fromkeys(["task", *columns])), where, **ranges))
    return tasks if run.record.get("tasks_in_order", True) else tasks.sorted_by("task")


def task_chunks(
    run: Run, columns: Sequence[str], where: Where | None = None, **ranges: Ranges
) -> Iterator[Table]:
    """As `chunks`, but an older run has today's columns too."""
    stored = run.columns("tasks")
    lacking = {name: IMPLIED[name] for name in columns if name not in stored}
    sources = dict.fromkeys(lacking[name][0] if name in lacking else name for name in columns)
    for chunk in chunks(run, "tasks", list(sources), where, **ranges):
        implied = {name: rule(getattr(chunk, old)) for name, (old, rule) in lacking.items()}
        yield chunk.assign(**implied).only(*columns)


def tasks_numbered(run: Run, numbers: Sequence[int] | Array, columns: Sequence[str]) -> Table:
    """The rows of those tasks, in order."""
    wanted = np.asarray(numbers, np.int64)
    return read_tasks(run, columns, among(wanted), task=(wanted, wanted))


def in_flight(run: Run, start_s: float, end_s: float, columns: Sequence[str]) -> Table:
    """The tasks that were in the system at some time in a window."""

    def is_present(tasks: Table) -> Bools:
        is_dropped = np.isnan(tasks.finish_s)
        last_s = filled(tasks.finish_s, tasks.arrival_s + tasks.deadline_s)
        # A failure may drop a task long after its deadline, and only the events say when.
        if (is_unsure := is_dropped & (last_s < start_s)).any():
            last_s[is_unsure] = drop_times_s(run, tasks.task[is_unsure])
        present: Bools = (last_s >= start_s) & (tasks.arrival_s < end_s)
        return present

    ranges = {"arrival_s": (-math.inf, end_s)}
    if not (run.summary["dropped"] or run.scenario.time.warmup_slots):  # all have a finish
        ranges["finish_s"] = start_s, math.inf
    return read_tasks(run, columns, is_present, **ranges)


def events_of(run: Run, tasks: Table, columns: Sequence[str]) -> Table:
    """Those of some tasks, task by task. The columns of their `LIFE` tell where to look."""
    end_s = tasks.finish_s
    if np.isnan(end_s).any():
        end_s = filled(filled(end_s, drop_times_s(run, tasks.task)), math.inf)
    lives = tasks.arrival_s, end_s * (1 + 1e-9) + run.scenario.time.slot
    return read_events(run, columns, among(tasks.task), time_s=lives).sorted_by("task")


def settings_of(scenario: Scenario, task_class: str) -> TaskClass:
    """A log may have classes of its own, which are all as `[tasks]` says."""
    classes = scenario.task_classes()
    return classes.get(task_class) or TaskClass().completed_from(scenario.tasks, None)


def receivers_of(run: Run, tasks: Table) -> Ints:
    """The node that each task's result goes to, by its `task_class` and its `device`."""
    names = names_of(run)
    rows, classes = distinct(tasks.task_class)
    named = [settings_of(run.scenario, names.classes[own]).result_to for (own,) in classes]
    sinks = names.nodes.numbers(name and _by_name_or_group(run).get(name) for name in named)[rows]
    return np.where(sinks < 0, tasks.device, sinks)


@once_per_run
def _by_name_or_group(run: Run) -> dict[str, str]:
    named = {own["group"]: name for name, own in run.graph.nodes(data=True) if own.get("group")}
    return named | {name: name for name in names_of(run).nodes.names}


@once_per_run
def best_rates_seen(run: Run) -> Floats:
    """By node, for version 1, which lacks the channels. One that never sent has the usual rate."""
    columns = ["device", "size_bits", "on_device", "uplink_s"]
    sent = read(run, "tasks", columns, lambda tasks: tasks.uplink_s > 0)
    rates_bps = sent.size_bits * (1 - sent.on_device) / sent.uplink_s
    best, radio = Groups(sent.device).largest(rates_bps), run.scenario.radio
    usual_bps = np.median(rates_bps[best]) if len(best) else math.inf
    nodes = len(names_of(run).nodes.names)
    best_bps = np.full(nodes, radio.rate.mean if radio and radio.rate else usual_bps)
    best_bps[sent.device[best]] = rates_bps[best]
    return best_bps
