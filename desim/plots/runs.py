"""Figures of one run's delays and of its course in time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from .. import views
from .._plumbing.wording import scale_of
from ..analysis.spans import ROUNDING_S
from ..trace.run import Run
from ..views.outages import downtimes
from ..views.tasks import measured
from . import style

_MOST_ROWS = 20
_TIMELINE_COLUMNS = 100


def delay_distribution(runs: Run | Sequence[Run], ax: Axes | None = None) -> Axes:
    """Draw the share of finished tasks that took at least each delay, on a log scale.

    Each run has a line under its scheduler's name, and the warm-up is left out. It draws on `ax`,
    or else on a new figure, and returns the axes.
    """
    runs = [runs] if isinstance(runs, Run) else runs
    delays = [np.sort(measured(run, ["delay_s"])["delay_s"].dropna().to_numpy()) for run in runs]
    factor, unit = scale_of("delay_s", max((own[-1] for own in delays if len(own)), default=0))
    ax = style.axes(ax, f"Delay ({unit})", "Tasks at least this slow (%)")
    entries: list[tuple[Artist, str]] = []
    for run, own in zip(runs, delays, strict=True):
        if count := len(own):
            spread = np.append(np.geomspace(1, count, 400), np.linspace(1, count, 200))
            slower = np.unique(spread.round().astype(int))[::-1]
            look = style.line_style(run.scheduler, marker="" if count > 1 else "o")
            (line,) = ax.plot(own[count - slower] * factor, 100 * slower / count, **look)
            entries.append((line, run.scheduler))
    if not entries:
        return style.say(ax, "No task finished")
    if len(runs) == 1 and len(delays[0]) >= 100:
        for name, share in (("p50", 50), ("p95", 5), ("p99", 1)):
            point = runs[0].summary[f"{name}_delay_s"] * factor, share
            ax.plot(*point, "o", color=style.INK, markersize=3.5)
            ax.annotate(
                f"{name} {point[0]:.4g} {unit}",
                point,
                (6, 3),
                textcoords="offset points",
                fontsize=8,
            )
    ax.set_yscale("log")
    ax.set_xlim(left=0)
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    style.legend(ax, entries)
    return ax


def delay_breakdown(
    run: Run, by: str | Sequence[str] | None = "outcome", ax: Axes | None = None
) -> Axes:
    """Draw the mean time in each piece of the delay, for the 20 largest groups of tasks.

    `by` names the columns of the tasks table to group by, as in `views.delay_breakdown`. It draws
    on `ax`, or else on a new figure, and returns the axes.
    """
    table = views.delay_breakdown(run, by).dropna(subset="delay_s")
    some = f"\nthe {_MOST_ROWS} largest of {len(table):,}" * (len(table) > _MOST_ROWS)
    table = table[table["tasks"].rank(ascending=False, method="first") <= _MOST_ROWS]
    factor, unit = scale_of("delay_s", table["delay_s"].max())
    ax = style.axes(ax, f"Mean delay ({unit})", "", grid="x")
    if table.empty:
        return style.say(ax, "No task finished")
    left, entries = np.zeros(len(table)), []
    for column, name in views.PIECES.items():
        if (table[column] > ROUNDING_S).any():
            widths = table[column].to_numpy() * factor
            bars = ax.barh(range(len(table)), widths, 0.66, left, color=style.PIECE_COLOURS[column])
            entries.append((bars[0], name))
            left = left + widths
    names = [
        ", ".join("none" if pd.isna(v) else str(v) for v in key)
        for key in table.index.to_frame().to_numpy()
    ]
    if table.index.names == ["outcome"]:
        names = [name.replace("_", " ") for name in names]
    labels = [
        style.text(f"{name} ({count:,})") for name, count in zip(names, table["tasks"], strict=True)
    ]
    ax.set_yticks(range(len(table)), labels)
    ax.set_ylabel(
        style.text(
            ", ".join(map(str, table.index.names)).replace("_", " ").capitalize()
            + f" (tasks){some}"
        )
    )
    margin = max(3 - len(table), 0) / 2
    ax.set_ylim(len(table) - 0.4 + margin, -0.6 - margin)
    style.legend(ax, entries, columns=3 + (len(entries) == 4))
    return ax


def server_timeline(
    run: Run, start_s: float = 0.0, end_s: float = np.inf, ax: Axes | None = None
) -> Axes:
    """Draw each server's utilisation and its outages, from `start_s` to `end_s`.

    Without an events table, the utilisation is an estimate and no outages are shown. It draws on
    `ax`, or else on a new figure, and returns the axes.
    """
    ax = style.axes(ax, "Time (s)", "Server", grid="")
    slot_s = run.scenario.time.slot
    slots = max(1, round(min(run.record["slots"], (end_s - start_s) / slot_s) / _TIMELINE_COLUMNS))
    load = views.server_load(run, slots, start_s, end_s)
    if load.empty:
        return style.say(ax, "No server worked in this window")
    names = load["server"].unique().tolist()
    busy = load["utilisation"].to_numpy(float).reshape(-1, len(names)).T
    edges = np.append(load["start_s"][:: len(names)], load["start_s"].iloc[-1] + slots * slot_s)
    rows = np.arange(len(names) + 1) - 0.5
    mesh = ax.pcolormesh(
        edges,
        rows,
        busy,
        cmap=style.LOAD_COLOURS,
        vmin=0,
        vmax=max(busy.max(), 0.01),
        rasterized=True,
    )
    down = downtimes(run).fillna({"end_s": np.inf})
    down = down[down["to_node"].isna() & down["node"].isin(names)]
    down = down[(down["start_s"] < edges[-1]) & (down["end_s"] > edges[0])]
    row = pd.Index(names).get_indexer(pd.Index(down["node"]))
    times_s = down[["start_s", "end_s"]].to_numpy(float).clip(edges[0], edges[-1]).T
    colours = np.where(down["cause"] == "maintenance", style.SAND, style.ROSE).tolist()
    # An edge keeps a brief outage in sight. Among very many, it would make them look longer.
    look = {"edgecolors": colours, "linewidths": 0.5 * (len(down) < 20 * len(names))}
    bands = style.boxes(times_s[0], times_s[1], rows[row], rows[row + 1])
    ax.add_collection(PolyCollection(bands, facecolors=colours, rasterized=True, **look))
    if len(names) <= _MOST_ROWS:
        ax.hlines(rows[1:-1], edges[0], edges[-1], color="white", linewidth=2)
    ticks = range(0, len(names), -(-len(names) // _MOST_ROWS))
    ax.set_yticks(ticks, [style.text(names[tick]) for tick in ticks])
    ax.set_ylim(rows[-1], rows[0])
    style.utilisation_bar(ax, mesh, "Utilisation")
    states = {style.ROSE: "Down", style.SAND: "In maintenance"}
    style.legend(ax, [(Patch(color=c), states[c]) for c in states if c in colours])
    return ax
