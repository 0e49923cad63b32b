"""The plant, with its load."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from .. import views
from ..scenario.topology import nodes_of
from ..trace.run import Run
from ..views.floorplan import floorplan
from ..views.links import departures
from . import style

_MOST_LABELS = 30


def topology(run: Run, ax: Axes | None = None) -> Axes:
    """Servers shaded by their mean utilisation, and links as wide as their traffic."""
    graph = run.graph
    points, to_scale, _ = floorplan(graph, cloud=bool(run.scenario.cloud))
    far = to_scale and max(map(abs, points.values())) > 5000
    unit, factor = ("km", 1e-3) if far else ("m", 1.0)
    ax = style.axes(ax, f"x ({unit})", f"y ({unit})", grid="")
    xy = {name: (point.real * factor, point.imag * factor) for name, point in points.items()}
    servers, devices = nodes_of(graph, "server"), nodes_of(graph, "device")
    crowded = len(devices) > 2000

    if not crowded:
        radio = [(xy[name], xy[graph.nodes[name]["home"]]) for name in devices]
        ax.add_collection(LineCollection(radio, colors=style.FAINT, linewidths=0.7, zorder=1))
    links = [*graph.edges, *((name, "cloud") for name in servers if "cloud" in xy)]
    bits = departures(run, math.inf).droplevel("interval")["bits"].to_dict()
    traffic = np.array([bits.get((a, b), 0) + bits.get((b, a), 0) for a, b in links], dtype=float)
    size = float(np.clip(2400 / len(servers), 9, 330))
    widths = (0.8 + 3.2 * traffic / max(traffic.max(initial=0), 1)) * min(size / 100, 1) ** 0.5
    wires = [(xy[a], xy[b]) for a, b in links]
    ax.add_collection(LineCollection(wires, colors=style.TEAL, linewidths=widths, zorder=2))

    def dots(names: list[str], **options: object) -> PathCollection:
        x, y = np.array([xy[name] for name in names]).reshape(-1, 2).T
        return ax.scatter(x, y, **options)  # type: ignore[arg-type]

    small = dots(
        devices,
        s=0.3 if crowded else min(size / 8, 12),
        c=style.GREY,
        linewidths=0,
        rasterized=crowded,
    )
    dots(
        [*nodes_of(graph, "switch"), *{"cloud"} & xy.keys()],
        s=size / 3,
        c="white",
        marker="s",
        edgecolors=style.INK,
        zorder=3,
    )
    load = (
        views.server_load(run, slots=2**40)
        .set_index("server")["utilisation"]
        .reindex(servers)
        .fillna(0)
    )
    scale = {
        "cmap": style.LOAD_COLOURS,
        "vmin": 0,
        "vmax": max(math.ceil(load.max() * 10) / 10, 0.1),
    }
    shaded = dots(servers, s=size, c=load, edgecolors=style.INK, linewidths=0.6, zorder=4, **scale)
    if len(servers) <= _MOST_LABELS:
        for name in (*servers, *{"cloud"} & xy.keys()):
            below: dict[str, Any] = {
                "xytext": (0, -(size**0.5) / 2 - 2),
                "textcoords": "offset points",
                "va": "top",
            }
            halo = [withStroke(linewidth=2.5, foreground="white")]
            ax.annotate(
                style.text(name), xy[name], ha="center", fontsize=8, path_effects=halo, **below
            )
    style.utilisation_bar(ax, shaded, "Mean utilisation")
    wire = Line2D([], [], color=style.TEAL, linewidth=2)
    style.legend(ax, [(small, "Device"), (wire, "Link, as wide as its traffic")])
    ax.margins(0.1)
    ax.set_aspect("equal", adjustable="datalim")
    if not to_scale:
        ax.set_axis_off()
    return ax
