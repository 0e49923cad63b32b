"""The plant, with its load."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from .. import views
from .._plumbing.arrays import Array
from ..scenario.topology import nodes_of
from ..trace.run import Run
from ..views.floorplan import Floorplan, Line, floorplan
from ..views.links import departures
from . import style

_MOST_LABELS = 30
_SMALLEST_LABELLED = 80  # servers are drawn smaller only if they are many, or close together
_PLOT_POINTS = 270  # about as wide as the axes are, in the unit of markers' sizes


def topology(run: Run, ax: Axes | None = None) -> Axes:
    """Draw the plant, with servers shaded by mean utilisation and links as wide as their traffic.

    It is a map to scale if the servers, switches and access points all have positions, and
    otherwise a diagram. Without an events table, all links are equally wide. It draws on `ax`, or
    else on a new figure, and returns the axes.
    """
    graph, has_cloud = run.graph, bool(run.scenario.cloud)
    plan = floorplan(graph, cloud=has_cloud)
    far = plan.to_scale and max(map(abs, plan.points.values())) > 5000
    unit, factor = ("km", 1e-3) if far else ("m", 1.0)
    ax = style.axes(ax, f"x ({unit})", f"y ({unit})", grid="")
    xy = {name: (point.real * factor, point.imag * factor) for name, point in plan.points.items()}
    servers, devices = nodes_of(graph, "server"), nodes_of(graph, "device")
    crowded, size = len(devices) > 2000, _server_size(plan, len(servers))

    cabled = {name for name in devices if graph[name]}
    if not crowded:
        radio = [(xy[n], xy[graph.nodes[n]["home"]]) for n in devices if n not in cabled]
        ax.add_collection(LineCollection(radio, colors=style.FAINT, linewidths=0.7, zorder=0.5))
    bits = departures(run, math.inf).droplevel("interval")["bits"].to_dict()
    traffic = np.array([bits.get((a, b), 0) + bits.get((b, a), 0) for a, b, _ in plan.links], float)
    widths = (0.8 + 3.2 * traffic / max(traffic.max(initial=0), 1)) * min(size / 100, 1) ** 0.5
    widths *= [0.5 if {a, b} & cabled else 1 for a, b, _ in plan.links]
    wires = [_course(plan, line) * factor for line in plan.links]
    ax.add_collection(LineCollection(wires, colors=style.TEAL, linewidths=widths, zorder=2))

    def dots(names: list[str], **options: object) -> PathCollection:
        x, y = np.array([xy[name] for name in names]).reshape(-1, 2).T
        return ax.scatter(x, y, **options)  # type: ignore[arg-type]

    small = 0.3 if crowded else min(max(size / 8, 4), 12, 1500 / max(len(devices), 1) + 1)
    grey = dots(devices, s=small, c=style.GREY, linewidths=0, rasterized=crowded, zorder=2.5)
    entries: list[tuple[Artist, str]] = [(grey, "Device")]
    outline = {"c": "white", "edgecolors": style.INK, "linewidths": 0.8, "zorder": 3}
    labelled = dict.fromkeys(servers if size >= _SMALLEST_LABELLED else [], size)
    for names, marker, label in (
        (nodes_of(graph, "access_point"), "^", "Access point"),
        (nodes_of(graph, "switch"), "s", "Switch"),
        (["cloud"] * has_cloud, "D", "Cloud"),
    ):
        if names:
            own = float(np.clip(900 / len(names), 6, 45))
            entries.append((dots(names, s=own, marker=marker, **outline), label))
            # The names of a room's servers take the place that its neighbours' would need.
            most = _MOST_LABELS if plan.room >= plan.spacing else _MOST_LABELS // 3
            if max(len(labelled), len(servers)) + len(names) <= most:
                labelled |= dict.fromkeys(names, own)

    load = views.server_load(run, slots=2**40).set_index("server")["utilisation"]
    load = load.reindex(servers).fillna(0)
    top = max(math.ceil(load.max() * 10) / 10, 0.1)
    scale = {"cmap": style.LOAD_COLOURS, "vmin": 0, "vmax": top}
    shaded = dots(servers, s=size, c=load, edgecolors=style.INK, linewidths=0.6, zorder=4, **scale)
    for name, own in labelled.items():
        _label(ax, name, xy[name], own, is_above=name in plan.above)
    style.utilisation_bar(ax, shaded, "Mean utilisation")
    entries.append((Line2D([], [], color=style.TEAL, linewidth=2), "Link, as wide as its traffic"))
    style.legend(ax, entries, columns=3)
    ax.margins(0.1)
    ax.set_aspect("equal", adjustable="datalim")
    if not plan.to_scale:
        ax.set_axis_off()
    return ax


def _server_size(plan: Floorplan, servers: int) -> float:
    """Servers that share a site are drawn small enough to stay apart."""
    points = np.array(list(plan.points.values()))
    extent = max(np.ptp(points.real), 1.5 * np.ptp(points.imag), plan.room)
    most = (0.6 * _PLOT_POINTS * plan.room / extent) ** 2 if plan.room < plan.spacing else math.inf
    return float(np.clip(min(2400 / servers, most), 9, 330))


def _course(plan: Floorplan, line: Line) -> Array:
    start, end = plan.points[line.node], plan.points[line.to_node]
    course = np.array([start, end])
    if line.bend is not None:
        along = np.linspace(0, 1, 25)
        course = (1 - along) ** 2 * start + 2 * along * (1 - along) * line.bend + along**2 * end
    return np.column_stack([course.real, course.imag])


def _label(ax: Axes, name: str, point: tuple[float, float], size: float, *, is_above: bool) -> None:
    place: dict[str, Any] = {
        "xytext": (0, (size**0.5 / 2 + 1.5) * (1 if is_above else -1)),
        "textcoords": "offset points",
        "ha": "center",
        "va": "bottom" if is_above else "top",
    }
    halo = [withStroke(linewidth=2.5, foreground="white")]
    ax.annotate(style.text(name), point, fontsize=7.5, path_effects=halo, zorder=5, **place)
