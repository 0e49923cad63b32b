"""The figure of a sizing: what each design costs, against what it achieves."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from .._plumbing.wording import heading, is_share, scale_of
from . import style

_LOOKS = {
    "meets": {"color": style.GREEN, "marker": "o"},
    "fails": {"color": style.ROSE, "marker": "X"},
    "undecided": {"color": style.OLIVE, "marker": "s"},
}
_AT_WORST: dict[str, Any] = {"marker": "v", "markerfacecolor": "white", "linestyle": ""}
_MOST_NUMBERS = 30


def cost_against_target(
    designs: Sequence[Mapping[str, Any]], figure: str, limit: float, currency: str, ax: Axes
) -> Axes:
    """From the rows of `desim.size`, the cheapest first. A share is drawn by its nines."""
    ends = [figure, f"{figure}_low", f"{figure}_high", f"{figure}_in_worst_failure"]
    table = pd.DataFrame(designs, range(1, len(designs) + 1))
    values = table.reindex(columns=ends).astype(float).replace([np.inf, -np.inf], np.nan)
    has_prices = table["yearly_cost"].any()
    x = table["yearly_cost"] if has_prices else table.index.to_series()
    factor, unit = scale_of(figure, 2 * limit, currency)
    style.axes(
        ax, heading("yearly_cost", currency) if has_prices else "Design", heading(figure, unit), "y"
    )
    if is_share(figure):
        target = -math.log10(1 - limit)
        top = math.ceil(target - 1e-9) + 2
        values = -(1 - values).clip(lower=10.0**-top).map(np.log10)
        nines = [f"{100 - 10.0 ** (2 - n):.{max(n - 2, 0)}f}" for n in range(top + 1)]
        ax.set_yticks(range(top + 1), [*nines[:-1], f"≥ {nines[-1]}"])
        ax.set_ylim(-0.3, top + 0.4)
    else:
        target, values = limit * factor, values * factor
        if 0 < 10 * target < values[figure].max() and not (values <= 0).any(axis=None):
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    line = ax.axhline(target, color=style.INK, linestyle="--", linewidth=1)
    entries: dict[str, Artist] = {"Target": line}
    for number, (value, low, high, at_worst) in zip(table.index, values.to_numpy(), strict=True):
        if math.isnan(value):
            continue
        verdict, at = table["verdict"][number], x[number]
        look: dict[str, Any] = _LOOKS[verdict]
        ax.plot([at, at], [low, high], color=look["color"], linewidth=3, alpha=0.35)
        (entries[verdict.capitalize()],) = ax.plot(at, value, **look, linestyle="", markersize=7)
        if not math.isnan(at_worst):
            ax.plot([at, at], [value, at_worst], color=look["color"], linewidth=0.8, linestyle=":")
            ax.plot(at, at_worst, color=look["color"], **_AT_WORST)
            entries["In its worst failure"] = Line2D([], [], color=style.INK, **_AT_WORST)
        if (chosen := table["chosen"][number]) or values[figure].count() <= _MOST_NUMBERS:
            label = f"{number}, chosen" if chosen else str(number)
            text: dict[str, Any] = {
                "fontsize": 8.5,
                "fontweight": "bold" if chosen else "normal",
                "va": "center",
            }
            ax.annotate(label, (at, value), (6, 5), textcoords="offset points", **text)
    if len(others := x[values[figure].isna()]):
        along: dict[str, Any] = {
            "transform": ax.get_xaxis_transform(),
            "color": style.GREY,
            "markersize": 9,
        }
        (entries["Not measured"],) = ax.plot(others, [0.02] * len(others), "|", **along)
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.legend(ax, [(artist, name) for name, artist in entries.items()], columns=3)
    return ax
