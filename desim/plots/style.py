"""One look for all figures. The colours are Paul Tol's muted scheme, which is colour-blind safe."""

import io
import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    StrMethodFormatter,
)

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
    "earliest_finish": (PURPLE, "d"),
    "heft": (OLIVE, ">"),
    "planner": (INK, "o"),
    "maa2c": (ROSE, "o"),
    "mad2qn": (OLIVE, "P"),
    "a2c": (PURPLE, "X"),
    "mappo_pgam": (WINE, "s"),
    "mappo": (INDIGO, "D"),
    "maddpg": (OLIVE, "X"),
    "portable": (GREEN, "*"),
}
_MARKERS = "osD^v<>X"
_WIDTH_IN, _HEIGHT_IN, _ROW_IN = 5.2, 3.5, 0.19
_WIDEST_LINEAR = 30  # the largest value over the smallest


def line_style(scheduler: str, **changes: object) -> dict[str, Any]:
    """A scheduler looks the same in every figure. Those that aren't built in are dashed."""
    if scheduler in _SCHEDULERS:
        colour, marker = _SCHEDULERS[scheduler]
        return {"color": colour, "marker": marker, "markersize": 5, **changes}
    turn, index = divmod(zlib.crc32(scheduler.encode()), len(_PALETTE))
    hollow = {"markerfacecolor": "white", "linestyle": "--", "markersize": 5}
    return {"color": _PALETTE[index], "marker": _MARKERS[turn % 8], **hollow, **changes}


def line_styles(schedulers: Iterable[object], **changes: object) -> dict[str, dict[str, Any]]:
    """The `line_style` of each name in one figure. Of two that look alike, one changes marker."""
    looks: dict[str, dict[str, Any]] = {}
    for name in sorted({*map(str, schedulers)}, key=lambda name: (name not in _SCHEDULERS, name)):
        look = line_style(name, **changes)
        taken = [other["marker"] for other in looks.values() if other["color"] == look["color"]]
        looks[name] = look | {"marker": min([look["marker"], *_MARKERS], key=taken.count)}
    return looks


def colour_of(scheduler: str) -> str:
    """Return the colour, as "#RRGGBB", that the scheduler of this name has in every figure."""
    return str(line_style(scheduler)["color"])


def text(name: object) -> str:
    """A name that matplotlib shows as it is, and doesn't read as mathematics."""
    return str(name).replace("$", r"\$")


def _size_in(rows: int) -> tuple[float, float]:
    """The usual size, or a taller one if so many rows of text wouldn't fit in that."""
    return _WIDTH_IN, max(_HEIGHT_IN, 0.8 + _ROW_IN * rows)


def axes(ax: Axes | None, xlabel: str, ylabel: str, grid: str = "both", rows: int = 0) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=_size_in(rows), layout="constrained")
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
    candidates = 100 - np.append(0, np.outer([1, 5, 2], decades[::-1]))  # the roundest first
    room = -forward(np.array(lowest)) * {"x": 0.12, "y": 0.09}[axis]  # that a label needs
    ticks: list[float] = []
    for tick in candidates[candidates >= max(lowest, 0)]:
        if (abs(forward(np.array(ticks)) - forward(tick)) >= room).all():
            ticks.append(tick)
    ticks.sort()
    getattr(ax, f"set_{axis}scale")("function", functions=(forward, inverse))
    getattr(ax, f"set_{axis}ticks")(ticks, [f"{tick:.10g}" for tick in ticks])
    getattr(ax, f"set_{axis}lim")(lowest, 100 + least / 3)
    _remark(ax, axis, "widened near 100")


def log_if_wide(ax: Axes, axis: Literal["x", "y"], means: Array) -> None:
    """If the largest of these would flatten the others, each factor of ten gets the same room."""
    means = means[np.isfinite(means)]
    if not len(means) or not 0 < _WIDEST_LINEAR * means.min() < means.max():
        return
    highest = getattr(ax, f"get_{axis}lim")()[1]
    ax.set(**{f"{axis}scale": "log", f"{axis}lim": (means.min() / 2, 1.3 * highest)})
    line = getattr(ax, f"{axis}axis")
    line.set_major_locator(LogLocator(subs=(1, 3) if means.max() < 300 * means.min() else (1,)))
    line.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    line.set_minor_formatter(NullFormatter())
    _remark(ax, axis, "log scale")


def _remark(ax: Axes, axis: Literal["x", "y"], remark: str) -> None:
    """Add to an axis's label. The upright axis is too short to have both on one line."""
    line = getattr(ax, f"{axis}axis")
    line.set_label_text(line.get_label_text() + {"x": ", ", "y": ",\n"}[axis] + remark)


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
    rows: int = 0  # of text, one above the other

    def render(self, file_type: str) -> bytes:
        figure = Figure(figsize=_size_in(self.rows), layout="constrained")
        self.draw(ax=figure.subplots())
        with io.BytesIO() as file, mpl.rc_context({"svg.hashsalt": self.name}):
            figure.savefig(file, format=file_type, dpi=200, metadata={"Date": None})
            return file.getvalue()
