"""Where to draw each node of a plant."""

import cmath
import math
from collections import defaultdict
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..scenario.topology import Graph, nodes_of

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Floorplan(NamedTuple):
    points: dict[str, complex]
    to_scale: bool  # in metres. Otherwise some server has no position, and the plan is a diagram
    spacing: float  # the usual distance from a server to the next


def floorplan(graph: Graph, *, cloud: bool) -> Floorplan:
    wired: Graph = nx.empty_graph(nodes_of(graph, "server") + nodes_of(graph, "switch"))
    wired.add_edges_from(graph.edges)
    points = {name: complex(*own["pos"]) for name, own in graph.nodes(data=True) if "pos" in own}
    to_scale = all(name in points for name in wired)
    if not to_scale:
        points = _diagram(wired, {n: p for n, p in points.items() if n in wired})
    sites = np.array([points[name] for name in wired])
    gaps = abs(sites[:300, None] - sites)
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    spread = max(abs(point - sites[0]) for point in points.values()) * 2 or 1.0
    spacing = float(np.median(nearest)) if np.isfinite(nearest).all() else spread

    unplaced = defaultdict(list)
    for name in nodes_of(graph, "device"):
        if name not in points:
            unplaced[graph.nodes[name]["home"]].append(name)
    for home, names in unplaced.items():
        for index, name in enumerate(names):
            radius = spacing * (0.22 + 0.2 * math.sqrt((index + 0.5) / len(names)))
            points[name] = points[home] + cmath.rect(radius, 1 + index * _GOLDEN_ANGLE)
    if cloud:
        everything = np.array(list(points.values()))
        points["cloud"] = complex(sites.real.mean(), everything.imag.max() + spacing * 0.7)
    return Floorplan(points, to_scale, spacing)


def _diagram(graph: Graph, known: dict[str, complex]) -> dict[str, complex]:
    if not graph.number_of_edges():
        columns = len(graph) if len(graph) <= 6 else math.ceil(math.sqrt(len(graph)))
        return {name: complex(n % columns, -(n // columns)) for n, name in enumerate(graph)}
    if len(known) > 1:
        scale = max(abs(point) for point in known.values()) or 1.0
        start = {name: (point.real / scale, point.imag / scale) for name, point in known.items()}
        layout = nx.spring_layout(graph, 0.15, start, list(start), seed=0)
    elif len(graph) <= 300 and nx.is_connected(graph):
        layout = nx.kamada_kawai_layout(graph)
    else:
        layout = nx.spring_layout(graph, iterations=20, seed=0)
    return {name: complex(*point) for name, point in layout.items()}
