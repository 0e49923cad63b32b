"""One look for all figures. The colours are Paul Tol's muted scheme, which is colour-blind safe."""

import io
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._plumbing.arrays import Array

INDIGO, CYAN, TEAL, GREEN, OLIVE = "#332288", "#88CCEE", "#44AA99", "#117733", "#999933"
SAND, ROSE, WINE, PURPLE = "#DDCC77", "#CC6677", "#882255", "#AA4499"
GREY, INK, FAINT = "#8A8F98", "#1C2230", "#E4E6EB"
_PALETTE = (ROSE, INDIGO, SAND, GREEN, CYAN, WINE, TEAL, OLIVE, PURPLE)

PIECE_COLOURS = {
    "wait_s": SAND,
    "uplink_s": CYAN,
    "wired_s": TEAL,
    "compute_s": INDIGO,
    "return_s": PURPLE,
    "lost_s": ROSE,
}
LOAD_COLOURS = LinearSegmentedColormap.from_list("load", ["#F4F6FA", CYAN, INDIGO])

# The two papers' baselines share colours, since they seldom meet, and differ in their markers.
_SCHEDULERS = {
    "on_device": (GREY, "s"),
    "local_edge": (SAND, "D"),
    "random": (CYAN, "v"),
    "greedy": (TEAL, "^"),
    "earliest_finish": (INDIGO, "o"),
    "heft": (WINE, "h"),
    "planner": (INK, "o"),
    "maa2c": (ROSE, "o"),
    "mad2qn": (OLIVE, "P"),
    "a2c": (PURPLE, "X"),
    "mappo_pgam": (WINE, "s"),
    "mappo": (INDIGO, "D"),
    "maddpg": (OLIVE, "X"),
    "portable": (GREEN, "*"),
}
_SIZE_IN = (5.2, 3.5)


def line_style(scheduler: str, **changes: object) -> dict[str, Any]:
    """A scheduler looks the same in every figure. Those that aren't built in are dashed."""
    if scheduler in _SCHEDULERS:
        colour, marker = _SCHEDULERS[scheduler]
        return {"color": colour, "marker": marker, "markersize": 5, **changes}
    turn, index = divmod(zlib.crc32(scheduler.encode()), len(_PALETTE))
    hollow = {"markerfacecolor": "white", "linestyle": "--", "markersize": 5}
    return {"color": _PALETTE[index], "marker": "osD^v<>p"[turn % 8], **hollow, **changes}


def colour_of(scheduler: str) -> str:
    """Return the colour, as "#RRGGBB", that the scheduler of this name has in every figure."""
    return str(line_style(scheduler)["color"])


def text(name: object) -> str:
    """A name that matplotlib shows as it is, and doesn't read as mathematics."""
    return str(name).replace("$", r"\$")


def axes(ax: Axes | None, xlabel: str, ylabel: str, grid: str = "both") -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=_SIZE_IN, layout="constrained")
    ax.set(xlabel=text(xlabel), ylabel=text(ylabel), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.7)  # type: ignore[arg-type]
    return ax


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 4) -> None:
    """Above the axes, where it hides nothing."""
    if entries:
        # matplotlib fills columns first, and people read rows first.
        handles, labels = zip(
            *(e for first in range(columns) for e in entries[first::columns]), strict=True
        )
        options = {"frameon": False, "fontsize": 8.5, "columnspacing": 1.1, "handletextpad": 0.5}
        ax.legend(
            handles,
            map(text, labels),
            loc="lower right",
            bbox_to_anchor=(1.02, 1),
            ncols=columns,
            handlelength=1.6,
            **options,
        )


def utilisation_bar(ax: Axes, shades: ScalarMappable, label: str) -> None:
    percent = FuncFormatter(lambda value, _: f"{100 * value:.3g}")
    bar = ax.figure.colorbar(
        shades, ax=ax, label=f"{label} (%)", format=percent, ticks=MaxNLocator(5)
    )
    bar.ax.tick_params(color=GREY, labelsize=9)
    bar.ax.spines[:].set_visible(False)


def widen_near_100(ax: Axes, axis: Literal["x", "y"], percents: Array) -> None:
    """If shares near 100% would else look alike, each tenfold fall in misses gets the same room."""
    misses = 100 - percents[percents < 100 - 1e-9]
    lowest = getattr(ax, f"get_{axis}lim")()[0]
    if not len(misses) or misses.min() > min(5, (100 - lowest) / 8):
        return
    least = 10.0 ** math.floor(math.log10(misses.min()))  # the scale is about linear below this

    def forward(percent: Array) -> Array:
        place: Array = np.arcsinh((percent - 100) / least)
        return place

    def inverse(place: Array) -> Array:
        return 100 + least * np.sinh(place)

    lowest = max(min(lowest, 100 - 1.3 * misses.max()), -5)
    decades = least * 10.0 ** np.arange(round(math.log10(100 / least)) + 1)
    steps = np.outer(decades, [1, 2, 5] if len(decades) < 4 else [1]).ravel()
    ticks = [100 - step for step in (0, *steps) if 100 - step >= max(lowest, 0)]
    getattr(ax, f"set_{axis}scale")("function", functions=(forward, inverse))
    getattr(ax, f"set_{axis}ticks")(ticks, [f"{tick:.10g}" for tick in ticks])
    label = getattr(ax, f"get_{axis}label")()
    ax.set(
        **{f"{axis}lim": (lowest, 100 + least / 3), f"{axis}label": f"{label}, widened near 100"}
    )


def boxes(left: Array, right: Array, top: Array, bottom: Array) -> list[Array]:
    return list(
        np.array([[left, top], [right, top], [right, bottom], [left, bottom]]).transpose(2, 0, 1)
    )


def say(ax: Axes, message: str) -> Axes:
    """In place of a figure that has nothing to show."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes)
    return ax


class Chart(NamedTuple):
    name: str
    title: str
    draw: Callable[..., Axes]  # takes the keyword `ax`

    def render(self, file_type: str) -> bytes:
        figure = Figure(figsize=_SIZE_IN, layout="constrained")
        self.draw(ax=figure.subplots())
        with io.BytesIO() as file, mpl.rc_context({"svg.hashsalt": self.name}):
            figure.savefig(file, format=file_type, dpi=200, metadata={"Date": None})
            return file.getvalue()
