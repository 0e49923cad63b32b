"""How long tasks took, and where that time went."""

import math
from typing import Any

import numpy as np

from .. import views
from .._plumbing.wording import percent, plural, scale_of, seconds
from ..trace.run import Run
from ..views.tasks import measured
from .tables import Cell, Table, count, pieces_bar, pieces_key

_BINS_IN_A_STEP = 10
_MOST_GROUPS = 1_000


def histogram(run: Run) -> dict[str, Any] | None:
    """Bars of the finished tasks by their delay. The last also holds the slowest thousandth."""
    tasks = measured(run, ["delay_s", "on_time"]).dropna()
    if tasks.empty:
        return None
    reach_s = tasks["delay_s"].quantile(0.999, "higher") or 1e-3
    power = 10 ** math.floor(math.log10(reach_s / 6))
    step_s = next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= reach_s)
    steps, width_s = int(reach_s // step_s) + 1, step_s / _BINS_IN_A_STEP
    bins = steps * _BINS_IN_A_STEP
    place = np.minimum(tasks["delay_s"] / width_s + 1e-9, bins - 1).astype(int)
    every, late = (np.bincount(own, minlength=bins) for own in (place, place[~tasks["on_time"]]))
    factor, unit = scale_of("delay_s", steps * step_s)
    spans = [f"{seconds(n * width_s)} to {seconds((n + 1) * width_s)}" for n in range(bins - 1)]
    spans.append(f"{seconds((bins - 1) * width_s)} and more")
    bars = [
        {
            "words": f"{spans[n]}: {plural(every[n], 'task')}, {late[n]:,} late",
            "on_time": (every[n] - late[n]) / every.max(),
            "late": late[n] / every.max(),
        }
        for n in range(bins)
    ]
    ticks = [f"{n * step_s * factor:,.6g}" for n in range(steps + 1)]
    return {"bars": bars, "ticks": ticks, "unit": unit, "most": int(every.max())}


def breakdown_table(run: Run, by: str, noun: str) -> Table:
    table = views.delay_breakdown(run, by)
    notes = []
    if len(table) > _MOST_GROUPS:
        notes = [f"These are the {_MOST_GROUPS:,} slowest of {len(table):,}."]
    table = table.sort_values("delay_s", ascending=False, kind="stable").head(_MOST_GROUPS)
    rows: list[list[Cell | str]] = [
        [
            str(name).replace("_", " ") if by == "outcome" else str(name),
            count(own["tasks"]),
            Cell(percent(own["on_time_ratio"], 1), own["on_time_ratio"]),
            Cell(seconds(own["delay_s"]), own["delay_s"]),
            pieces_bar(own, table["delay_s"].max()),
        ]
        for name, own in zip(table.index, table.to_dict("records"), strict=True)
    ]
    header: list[Cell | str] = [
        noun.capitalize(),
        "Tasks",
        "On time",
        "Mean delay",
        "Where it went",
    ]
    title, key = f"Delay by {noun}", pieces_key(table)
    return Table(f"by-{by}", title, rows and [header, *rows], 1, notes, is_sortable=True, key=key)
