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

_LOOKS = {"meets": (style.GREEN, "o"), "fails": (style.ROSE, "X"), "undecided": (style.OLIVE, "s")}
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
    shown = values[figure].fillna(values[ends[-1]]).dropna()
    for number, height in zip(shown.index, shown, strict=True):
        (value, low, high, at_worst), at = values.loc[number], x[number]
        colour, marker = _LOOKS[verdict := table["verdict"][number]]
        ax.plot([at, at], [low, high], color=colour, linewidth=3, alpha=0.35)
        dot: dict[str, Any] = {"color": colour, "marker": marker, "linestyle": "", "markersize": 7}
        (entries[verdict.capitalize()],) = ax.plot(at, value, **dot)
        if not math.isnan(at_worst):
            ax.plot(at, at_worst, color=colour, **_AT_WORST)
            entries["In its worst failure"] = Line2D([], [], color=style.INK, **_AT_WORST)
        if table["chosen"][number]:
            _label(ax, f"{number}, chosen", at, height, "bold")
        elif len(shown) <= _MOST_NUMBERS:
            _label(ax, str(number), at, height, "normal", turn=number % 2)
    if len(others := x.drop(shown.index)):
        along: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": style.GREY}
        (entries["No figure"],) = ax.plot(others, [0.02] * len(others), "|", **along)
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.legend(ax, [(artist, name) for name, artist in entries.items()], columns=3)
    return ax


def _label(ax: Axes, text: str, x: float, y: float, weight: str, turn: int = 0) -> None:
    """Designs that follow each other may cost the same, so they take turns at the sides."""
    offset, side = ((-6, 0), "right") if turn else ((6, 0), "left")
    look: dict[str, Any] = {"fontsize": 8.5, "fontweight": weight, "ha": side, "va": "center"}
    ax.annotate(text, (x, y), offset, textcoords="offset points", **look)
