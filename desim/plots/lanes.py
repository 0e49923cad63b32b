"""The Gantt chart: a lane for each task, or for each stage of a pipeline."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .. import views
from ..trace.run import Run
from ..views.frames import group_numbers
from ..views.stages import critical_path, stage_counts, stages_of
from . import style

_MOST_TASKS = 60
_MOST_NAMED = 20
_LONGEST_NAME = 24
_MOST_AS_VECTORS = 3000
_HEIGHT = 0.84  # of a lane's bars
_PIECE = {
    "wait": "wait_s",
    "uplink": "uplink_s",
    "hop": "wired_s",
    "downlink": "wired_s",  # to a stage on the device, as the tasks table counts it
    "compute": "compute_s",
}


def gantt(
    run: Run,
    start_s: float = 0.0,
    end_s: float | None = None,
    ax: Axes | None = None,
    *,
    tasks: Sequence[int] | None = None,
) -> Axes:
    """Draw what some tasks did over time, in a lane for each.

    These are the tasks with the numbers `tasks`, or else up to 60 of the first that arrived from
    `start_s` until `end_s`, which by default is two slots later. Each stage of a pipeline has a
    lane, and a line follows the critical path. It draws on `ax`, or else on a new figure, and
    returns the axes.
    """
    ax = style.axes(ax, "Time (s)", "Task", grid="x")
    chosen = _first_tasks(run, start_s, end_s) if tasks is None else list(tasks)
    table, stages = views.spans(run, tasks=chosen), stages_of(run, chosen)
    if table.empty:
        return style.say(ax, "No task ran in this window")
    lanes = _lanes(table, stages) if len(stages) else None
    table["lane"] = table["task"] if lanes is None else _lane_of(table, lanes)
    top, height = _bands(table)
    boxes = style.boxes(
        *(s.to_numpy() for s in (table["start_s"], table["end_s"], top, top + height))
    )
    piece = table["stage"].map(_PIECE).astype(object)
    piece = piece.mask(table["returning"], "return_s").mask(table["lost"], "lost_s")
    colours = piece.map(style.PIECE_COLOURS).tolist()
    is_crowded = len(table) > _MOST_AS_VECTORS
    look = {"edgecolors": colours, "linewidths": 0.3} if is_crowded else {"linewidths": 0}
    ax.add_collection(PolyCollection(boxes, facecolors=colours, rasterized=is_crowded, **look))
    ax.autoscale()
    ax.invert_yaxis()
    ax.margins(0.02)
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    names = views.PIECES
    entries: list[tuple[Artist, str]] = [
        (Patch(color=style.PIECE_COLOURS[c]), names[c]) for c in names if c in set(piece)
    ]
    if lanes is not None:
        _name(ax, lanes)
        entries += _mark_critical_paths(ax, lanes)
    style.legend(ax, entries, 3 + (len(entries) > 6))
    return ax


def _first_tasks(run: Run, start_s: float, end_s: float | None) -> list[int]:
    """Where there are pipelines, from the first of them, as many as leave room for names."""
    end_s = start_s + 2 * run.scenario.time.slot if end_s is None else end_s
    tasks = run.read("tasks", ["task"], start_s=start_s, end_s=end_s)["task"].head(_MOST_TASKS)
    counts = stage_counts(run, tasks)
    if counts.max() > 1:
        first = counts.gt(1).idxmax()
        if counts.loc[:first].sum() > _MOST_NAMED:
            tasks, counts = tasks.loc[first:], counts.loc[first:]
        tasks = tasks.head(max((counts.cumsum() <= _MOST_NAMED).sum(), 1))
    return tasks.tolist()


def _lanes(table: pd.DataFrame, stages: pd.DataFrame) -> pd.DataFrame:
    """A row for each lane, from the top. A task's stages are in the order in which they began."""
    plain = table[["task"]][~table["task"].isin(stages["task"])].drop_duplicates()
    lanes = pd.concat([stages.astype({"stage": object}), plain.assign(critical=False)])
    lanes = lanes.reset_index(drop=True)
    is_own = table["pipeline_stage"].notna()
    lanes["begun_s"] = table["start_s"][is_own].groupby(_lane_of(table[is_own], lanes)).min()
    return lanes.sort_values(["task", "begun_s"], kind="stable", ignore_index=True)


def _lane_of(table: pd.DataFrame, lanes: pd.DataFrame) -> pd.Series:
    """What a pipeline does as a whole, which is to wait for its first decision, is in its first."""
    known = {key: lane for lane, key in enumerate(zip(lanes["task"], lanes["stage"], strict=True))}
    first = {task: lane for (task, _), lane in reversed(known.items())}
    keys = zip(table["task"], table["pipeline_stage"], strict=True)
    return pd.Series([known.get(key, first[key[0]]) for key in keys], table.index)


def _bands(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each bar's top and height. Parts that run side by side share a lane, as do their inputs."""
    lane, source = table["lane"], table.get("from_stage", pd.Series(None, table.index, object))
    own_end_s = table["end_s"].where(source.isna(), -np.inf)
    overlaps = source.isna() & (
        table["start_s"] < own_end_s.groupby(lane).cummax().groupby(lane).shift()
    )
    is_split = (overlaps | (table["part"] == "backup")).groupby(lane).transform("any")
    part = table["part"].where(is_split)
    place, count = _places(part, part.notna(), lane)
    top, height = lane - _HEIGHT / 2 + _HEIGHT * place / count, _HEIGHT / count
    travels = table["stage"].isin(["uplink", "hop", "downlink"]) & ~table["returning"]
    band = group_numbers(pd.DataFrame({"lane": lane, "part": part}), "lane", "part")
    place, count = _places(source, source.notna() | travels, band)
    count = count.where(source.notna() | travels, 1)
    return top + height * place / count, height / count


def _places(names: pd.Series, counts: pd.Series, group: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Among the rows that count, the place of each name in its group, and how many there are."""
    codes = pd.Series(pd.factorize(names)[0], names.index).where(counts).groupby(group)
    return codes.rank(method="dense").fillna(1) - 1, codes.transform("nunique").clip(lower=1)


def _name(ax: Axes, lanes: pd.DataFrame) -> None:
    """If there are too many lanes to name, those of the critical path come first."""
    named: list[int] = []
    gap = len(lanes) / _MOST_NAMED
    is_critical = lanes["critical"].astype(bool)
    for lane in lanes.index[is_critical].tolist() + lanes.index[~is_critical].tolist():
        if all(abs(lane - other) >= gap for other in named):
            named.append(lane)
    shown, is_alone = lanes.loc[sorted(named)], lanes["task"].nunique() == 1
    labels = []
    for task, stage in zip(shown["task"], shown["stage"].fillna(""), strict=True):
        name = stage if len(stage) <= _LONGEST_NAME else f"…{stage[1 - _LONGEST_NAME :]}"
        labels.append(style.text(name if is_alone else f"{name}  {task}"))
    ax.set_yticks(shown.index, labels, fontsize=7.5)
    for label, is_bold in zip(ax.get_yticklabels(), shown["critical"], strict=True):
        label.set_fontweight("bold" if is_bold else "normal")
    ax.set_ylabel(f"Stage of task {lanes['task'][0]}" if is_alone else "Stage and task")
    margin = max(6 - len(lanes), 0) / 2 + len(lanes) / 100
    ax.set_ylim(len(lanes) - 0.5 + margin, -0.5 - margin)


def _mark_critical_paths(ax: Axes, lanes: pd.DataFrame) -> list[tuple[Artist, str]]:
    """A line under their bars, where it hides none."""
    entries: list[tuple[Artist, str]] = []
    for _, path in critical_path(lanes).groupby("task"):
        times_s = path[["ready_s", "finish_s"]].to_numpy().ravel()
        below = np.repeat(path.index.to_numpy(), 2) + _HEIGHT / 2 + 0.05
        (line,) = ax.plot(times_s, below, color=style.INK, linewidth=1.1, drawstyle="steps-pre")
        entries = [(line, "Critical path")]
    return entries
