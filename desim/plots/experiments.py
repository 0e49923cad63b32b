"""Figures of comparisons, sweeps and training. Bars and bands are 95% intervals."""

import os
import textwrap
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from .._plumbing.errors import InputError, suggestion
from .._plumbing.intervals import count_behind, is_exact, mean_interval
from .._plumbing.wording import (
    decimals_below_100,
    four_digits,
    heading,
    is_share,
    scale_of,
    value_with_unit,
)
from . import style

_MOST_VALUES = 25
_MOST_LANES = 12


def comparison(table: pd.DataFrame, figure: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each scheduler's mean of a figure, with its 95% interval.

    `table` comes from `desim.compare` or `desim.summarise`, and `figure` defaults to the one that
    it was ranked by. A table without that figure raises an `InputError`. It draws on `ax`, or else
    on a new figure, and returns the axes.
    """
    figure = figure or str(table.attrs.get("metric", "mean_delay_s"))
    _require(table, (figure, f"{figure}_ci"), "desim.compare or desim.summarise")
    factor, unit = scale_of(figure, table[figure].max(), table.attrs.get("currency", ""))
    ax = style.axes(ax, heading(figure, unit), "", grid="x", rows=len(table))
    names = table.reset_index()["scheduler"].tolist()
    looks = style.line_styles(names, linestyle="", markersize=7)
    means, width = table[figure].to_numpy() * factor, table[f"{figure}_ci"]
    low = table.get(f"{figure}_low", table[figure] - width).to_numpy() * factor
    high = table.get(f"{figure}_high", table[figure] + width).to_numpy() * factor
    arms = np.abs([means - low, high - means])
    for row, name in enumerate(names):
        ax.errorbar(means[row], row, xerr=arms[:, [row]], capsize=3, **looks[str(name)])
        ax.annotate(  # in a column beside the axes, where it hides nothing
            f"{means[row]:.{max(4, 2 + decimals_below_100(means[row]))}g}"
            if is_share(figure)
            else four_digits(means[row]),
            (1.02, row),
            xycoords=ax.get_yaxis_transform(),
            va="center",
            fontsize=9,
        )
    if "seeds" in table and table["seeds"].nunique() > 1:  # some runs failed
        names = [f"{name} ({n} seeds)" for name, n in zip(names, table["seeds"], strict=True)]
    ax.set_yticks(range(len(names)), map(style.text, names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.margins(x=0.08)
    if is_share(figure):  # around exact shares, matplotlib makes up a range that passes 100
        left, right = ax.get_xlim()
        ax.set_xlim(left, min(right, 100 + 0.08 * (100 - left)))
    _few_ticks(ax)
    (style.widen_near_100 if is_share(figure) else style.log_if_wide)(ax, "x", means)
    return ax


def differences(
    table: pd.DataFrame, ax: Axes | None = None, *, units: Mapping[str, str] | None = None
) -> Axes:
    """Draw each scheduler's paired difference from the best, with its 95% interval.

    This is what a verdict rests on. The means' own intervals may overlap although this one clears
    zero, since most of their width is luck that all schedulers share.

    `table` comes from `desim.compare` or `desim.summarise`, and any other raises an `InputError`.
    Of a sweep it shows the first 12 points, and `units` may give each varied key's unit. It draws
    on `ax`, or else on a new figure, and returns the axes.
    """
    _require(table, ("difference", "difference_low"), "desim.compare or desim.summarise")
    metric, table = str(table["metric"].iloc[0]), table.reset_index()
    factor, unit = scale_of(metric, table[metric].abs().max(), table.attrs.get("currency", ""))
    label = heading(metric, "percentage points" if is_share(metric) else unit)
    columns = table.columns.tolist()
    keys = (
        columns[columns.index("point") + 1 : columns.index("scheduler")] if "point" in table else []
    )
    ax = style.axes(ax, f"{label}, less the best's", "", grid="x", rows=0 if keys else len(table))
    lanes = table.groupby(keys or "scheduler", sort=False, dropna=False)
    table = table.assign(lane=lanes.ngroup())
    table = table.query(f"lane < {_MOST_LANES}") if keys else table
    looks = style.line_styles(table["scheduler"], linestyle="", markersize=5 if keys else 7)
    entries: list[tuple[Artist, str]] = []
    for index, (name, own) in enumerate(schedulers := table.groupby("scheduler", sort=False)):
        mean, low, high = (own[f"difference{end}"] * factor for end in ("", "_low", "_high"))
        shift = 0.7 * ((index + 0.5) / len(schedulers) - 0.5) * bool(keys)
        look = looks[str(name)]
        bars = ax.errorbar(
            mean, own["lane"] + shift, xerr=np.abs([mean - low, high - mean]), capsize=2, **look
        )
        entries.append((bars[0], str(name)))
    names = [
        ", ".join(value_with_unit(row[key], (units or {}).get(key, "")) for key in keys)
        or row["scheduler"] + " (best)" * (row["verdict"] == "best")
        for row in table.drop_duplicates("lane").to_dict("records")
    ]
    ax.set_yticks(range(len(names)), map(style.text, names))
    some = f"\nthe first {len(names)} of {len(lanes):,}" * (len(lanes) > len(names))
    ax.set_ylabel(style.text(", ".join(keys) + some))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.axvline(0, color=style.INK, linewidth=0.9, zorder=1)
    _few_ticks(ax)
    style.legend(ax, entries if keys else [])
    return ax


def sweep(
    runs: pd.DataFrame,
    key: str,
    figure: str = "mean_delay_s",
    ax: Axes | None = None,
    *,
    unit: str | None = None,
) -> Axes:
    """Draw each scheduler's `figure` against the varied `key`, with 95% intervals.

    `runs` comes from `desim.sweep`, and any other varied keys are averaged over. `unit` labels the
    key's axis, by default with the key's SI unit. A table without the key or the figure raises an
    `InputError`. It draws on `ax`, or else on a new figure, and returns the axes.
    """
    unit = runs.attrs.get("units", {}).get(key, "") if unit is None else unit
    _require(runs, (key, figure), "desim.sweep")
    runs = runs.dropna(subset=figure)
    factor, figure_unit = scale_of(figure, runs[figure].max(), runs.attrs.get("currency", ""))
    others = ", ".join(
        other for other in runs.attrs.get("units", ()) if other != key and runs[other].nunique() > 1
    )
    label = (f"{key} ({unit})" if unit else key) + (f"\naveraged over {others}" if others else "")
    ax = style.axes(ax, label, heading(figure, figure_unit))
    numeric = runs[key].dtype.kind in "if"
    values = runs[key] if numeric else pd.Series(pd.factorize(runs[key])[0], runs.index)
    if values.nunique() > 2 * _MOST_VALUES:  # a random sample: pool its points
        values = values.groupby(pd.cut(values, _MOST_VALUES), observed=True).transform("mean")
    entries: list[tuple[Artist, str]] = []
    drawn, looks = [np.empty(0)], style.line_styles(runs["scheduler"].unique())
    for name, own in runs.assign(x=values).groupby("scheduler", sort=False):
        # Runs with one seed are paired, not independent, so each seed counts once.
        columns = [column for column in (figure, count_behind(figure)) if column in own]
        by_seed = own.assign(exact=is_exact(own, figure)).groupby(["x", "seed"])
        seeds = by_seed[columns].mean().astype(float)
        seeds["exact"] = np.where(by_seed["exact"].all(), figure, "")
        interval = mean_interval(seeds.reset_index(), ["x"], figure) * factor
        mean, low, high = (interval[column] for column in ("mean", "low", "high"))
        drawn.append(mean.to_numpy())
        look = looks[str(name)]
        if numeric:
            (line,) = ax.plot(mean.index, mean, **look)
            ax.fill_between(mean.index, low, high, color=look["color"], alpha=0.18, linewidth=0)
        else:
            shift = 0.07 * (len(entries) - (runs["scheduler"].nunique() - 1) / 2)
            line = ax.errorbar(
                mean.index + shift,
                mean,
                np.abs([mean - low, high - mean]),
                capsize=2,
                **dict[str, Any](look, linestyle=""),
            )[0]
        entries.append((line, str(name)))
    ax.ticklabel_format(axis="y", useOffset=False, scilimits=(-5, 9))
    bottom, top = ax.get_ylim()  # an interval from few seeds can reach past what is possible
    top = min(top, 101) if is_share(figure) else top
    ax.set_ylim(max(bottom, -0.01 * top) if runs[figure].min() >= 0 else bottom, top)
    rescale = style.widen_near_100 if is_share(figure) else style.log_if_wide
    rescale(ax, "y", np.concatenate(drawn))
    if not numeric:
        ax.set_xticks(range(runs[key].nunique()), map(style.text, runs[key].unique()))
        ax.set_xlim(-0.5, runs[key].nunique() - 0.5)
    elif unit and values.max() >= 1e4:
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    elif runs[key].dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    style.legend(ax, entries)
    return ax


def learning_curves(
    policies: Mapping[str, str | os.PathLike[str]], ax: Axes | None = None, *, at: str = ""
) -> Axes:
    """Draw the mean objective of each training against its steps, with a moving mean in bold.

    `policies` maps each name in the legend to a folder that `desim train` wrote, and `at` may name
    the point of a sweep at which they were trained. It draws on `ax`, or else on a new figure, and
    returns the axes.
    """
    label = "Training (steps)" + (f"\nat {textwrap.fill(at, 55)}" if at else "")
    ax = style.axes(ax, label, "Mean objective while exploring", rows=rows_of_curves(policies))
    looks = style.line_styles(policies)
    entries: list[tuple[Artist, str]] = []
    for name, folder in policies.items():
        curve, look = pd.read_csv(Path(folder, "curve.csv")), looks[name]
        ax.plot(curve["steps"], curve["mean_cost"], color=look["color"], alpha=0.25, linewidth=0.8)
        smooth = curve["mean_cost"].rolling(5, center=True, min_periods=1).mean()
        (line,) = ax.plot(
            curve["steps"], smooth, markevery=int(np.ceil(len(curve) / 6)) or 1, **look
        )
        entries.append((line, name))
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    style.legend(ax, entries, columns=3)
    return ax


def rows_of_curves(policies: Sized) -> int:
    """Return the height, in rows of text, that learning curves need with their legend."""
    return 12 + len(policies) // 3


def _few_ticks(ax: Axes) -> None:
    """Leave room along the x axis for numbers as long as -0.0005."""
    ax.ticklabel_format(axis="x", useOffset=False, scilimits=(-5, 9))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3))


def _require(table: pd.DataFrame, columns: tuple[str, ...], source: str) -> None:
    for name in columns:
        if name not in table:
            remedy = suggestion(name, map(str, table.columns))
            raise InputError(f"This takes a table from {source} with a column {name!r}. {remedy}")
