"""Which stretches of a run its replay holds, and which tasks, so that a browser can play it."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._plumbing.errors import InputError
from .._plumbing.wording import plural
from ..analysis.table import concat
from ..analysis.tasks import in_flight
from ..trace.run import Run
from ..views.frames import frame_of
from ..views.stages import stage_counts

_TASKS = 4_000  # in the first window
_TASKS_ROUND_A_MOMENT = 300
_SLOTS = 300
_SPANS = 90_000
_TASK_COLUMNS = [
    *("task", "device", "task_class", "arrival_s", "finish_s", "deadline_s", "on_time", "outcome"),
    *("hops", "result_bits", "return_s", "x_m", "y_m"),
]


class Window(NamedTuple):
    start_s: float
    end_s: float
    drawn: float  # the share of its tasks


class Selection(NamedTuple):
    windows: list[Window]
    tasks: pd.DataFrame  # all that were under way in them. Those that are drawn are `is_drawn`
    start_s: float  # where the replay opens


def length_of(run: Run) -> float:
    """Until its last slot has ended, and so has its last task."""
    ends = [
        np.nanmax(chunk.to_numpy(float), initial=0)
        for chunk in run.chunks("tasks", ["arrival_s", "finish_s"])
    ]
    return float(max(*ends, run.scenario.time.start_of(run.record["slots"])))


def select(
    run: Run,
    run_s: float,
    start_s: float | None,
    first_outage_s: float,
    moments: list[tuple[float, float]],
    named: list[int],
    victims: list[int],
) -> Selection:
    """A long window from `start_s`, and a short one round each of the `moments`.

    The `named` tasks are drawn even where only a sample of the others is, and so are the `victims`
    as far as there is room.
    """
    slot_s = run.scenario.time.slot
    stages = sum(map(len, run.chunks("stages", ["task"]))) if run.has("stages") else 0
    tasks_each_s = max(run.summary["tasks"], stages, 1) / run_s
    length_s = float(np.clip(_TASKS / tasks_each_s // slot_s, 1, _SLOTS) * slot_s)
    if start_s is None:
        is_early = not first_outage_s >= length_s * 0.8
        start_s = 0.0 if is_early else (first_outage_s - length_s / 10) // slot_s * slot_s
    elif not 0 <= start_s < run_s:
        raise InputError(
            f"The replay can't start at {start_s:g} s. The run covers 0 to {run_s:g} s."
        )
    margin_s = min(_TASKS_ROUND_A_MOMENT / tasks_each_s / 2, 3 * slot_s)
    digits = 1 - math.floor(math.log10(margin_s))
    longest_s = max(length_s, 10 * slot_s)
    moments = [  # of a very long life, the two ends
        part
        for first_s, last_s in moments
        for part in (
            [(first_s, last_s)] if last_s - first_s < longest_s else [(first_s,) * 2, (last_s,) * 2]
        )
        if part[0] <= run_s
    ]
    wanted = [
        (max(round(first_s - margin_s, digits), 0.0), round(last_s + margin_s, digits))
        for first_s, last_s in moments
    ]
    stretches = _merged([(start_s, start_s + length_s), *wanted], run_s)
    present = [in_flight(run, *stretch, _TASK_COLUMNS) for stretch in stretches]
    tasks = frame_of(run, concat(own.assign(window=n) for n, own in enumerate(present)))

    way_back = (tasks["return_s"] > 0) + (tasks["result_bits"] > 0) * tasks["hops"]
    spans = tasks["hops"] + 3 * stage_counts(run, tasks["task"]) + way_back
    sizes = np.bincount(tasks["window"], spans, len(stretches))
    # One draw for each task, so that windows which share tasks draw the same ones.
    numbers, rows = np.unique(tasks["task"], return_inverse=True)
    draw = np.random.default_rng(0).random(len(numbers))[rows]
    tasks["is_drawn"] = draw * sizes[tasks["window"]] < _fair_share(sizes)
    cost = spans.groupby(tasks["task"]).first().reindex(victims).dropna()
    tasks["is_drawn"] |= tasks["task"].isin([*named, *cost.index[cost.cumsum() < _SPANS / 3]])
    tasks["is_drawn"] = tasks.groupby("task")["is_drawn"].transform("any")
    shares = tasks.groupby("window")["is_drawn"].mean()
    windows = [Window(*own, float(shares.get(n, 1))) for n, own in enumerate(stretches)]
    return Selection(windows, tasks.drop_duplicates("task").sort_values("task"), start_s)


def coverage(run: Run, run_s: float, selection: Selection) -> str:
    windows = selection.windows
    first = next(own for own in windows if own.start_s <= selection.start_s < own.end_s)
    if first[:2] == (0, run_s):
        words = f"The replay covers the whole run of {run_s:,.6g} s"
    else:
        words = f"The replay covers {first.start_s:,.6g} s to {first.end_s:,.6g} s of the run's"
        words += f" {run_s:,.6g} s"
    if len(windows) > 1:
        others = plural(len(windows) - 1, "other stretch", "other stretches")
        words += f", and {others} round the worst tasks and outages"
    words += "."
    if any(window.drawn < 1 for window in windows):
        words += " Where tasks are too many, it draws a sample and those that this page names."
    if not run.has("events"):
        words += " This run has no events table, so routes, loads and outages are not shown."
    return words


def _merged(stretches: list[tuple[float, float]], run_s: float) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start_s, end_s in sorted(stretches):
        if merged and start_s <= merged[-1][1]:
            start_s, end_s = merged[-1][0], max(merged.pop()[1], end_s)
        merged.append((start_s, min(end_s, run_s)))
    return merged


def _fair_share(sizes: np.ndarray) -> float:
    """The most spans for any one window, such that all fit. Small ones leave theirs to others."""
    left = float(_SPANS)
    for done, size in enumerate(sorted(sizes.tolist())):
        if size > (share := left / (len(sizes) - done)):
            return share
        left -= size
    return math.inf
