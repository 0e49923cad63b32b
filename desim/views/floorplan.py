"""Where to draw each node and link of a plant."""

import cmath
import math
from collections import defaultdict
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..scenario.topology import Graph, nodes_of

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MOST_IN_A_RING = 8
_SAME_SITE = 0.2  # of the gap that nodes would have if they were spread evenly
_MOST_TO_COMPARE = 300


class Line(NamedTuple):
    """A link. One that would hide behind a third node is a quadratic curve, drawn to `bend`."""

    node: str
    to_node: str
    bend: complex | None = None


class Floorplan(NamedTuple):
    points: dict[str, complex]
    to_scale: bool  # in metres. Otherwise some server has no position, and the plan is a diagram
    spacing: float  # the usual distance from a site to the next
    room: float  # the same for servers, which may share a site
    links: list[Line]  # devices' cables and the cloud's links too
    above: set[str]  # the nodes that have more room for a name above them than below


def floorplan(graph: Graph, *, cloud: bool) -> Floorplan:
    servers = nodes_of(graph, "server")
    relays = servers + nodes_of(graph, "switch") + nodes_of(graph, "access_point")
    wired: Graph = nx.empty_graph(relays)
    wired.add_edges_from((a, b) for a, b in graph.edges if a in wired and b in wired)
    points = {name: complex(*own["pos"]) for name, own in graph.nodes(data=True) if "pos" in own}
    to_scale = all(name in points for name in wired)
    if not to_scale:
        points = _diagram(wired, {n: p for n, p in points.items() if n in wired})
    if to_scale:
        points |= _gathered(wired, points, set(servers))
    sites = [points[name] for name in wired]
    spread = max(abs(point - sites[0]) for point in points.values()) * 2 or 1.0
    spacing = _usual_gap(sites, sites) or spread
    moved = _parted(wired, points, spacing)
    above = {name for name, point in moved.items() if (point - points[name]).imag > spacing / 20}
    points |= moved
    drawn = [points[name] for name in wired]
    room = min(_usual_gap(drawn[: len(servers)], drawn) or spacing, spacing)

    unplaced = defaultdict(list)
    for name in nodes_of(graph, "device"):
        if name not in points:
            unplaced[graph.nodes[name]["home"]].append(name)
    for home, names in unplaced.items():
        for index, name in enumerate(names):
            radius = spacing * (0.22 + 0.2 * math.sqrt((index + 0.5) / len(names)))
            points[name] = points[home] + cmath.rect(radius, 1 + index * _GOLDEN_ANGLE)
    links = _lines(wired, points, sites, spacing)
    links += [Line(a, b) for a, b in graph.edges if not wired.has_edge(a, b)]
    if cloud:
        ends = [name for name in relays if "cloud_bps" in graph.nodes[name]] or servers
        middle = sum(points[name].real for name in ends) / len(ends)
        points["cloud"] = complex(middle, max(p.imag for p in points.values()) + spacing * 0.7)
        links += [Line(name, "cloud") for name in ends]
        above.add("cloud")
    return Floorplan(points, to_scale, spacing, room, links, above)


def _usual_gap(some: list[complex], sites: list[complex]) -> float | None:
    """The median distance to the nearest other site, if there is another."""
    gaps = abs(np.array(some[:_MOST_TO_COMPARE])[:, None] - np.array(sites))
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    return float(np.median(nearest)) if np.isfinite(nearest).all() else None


def _gathered(wired: Graph, points: dict[str, complex], servers: set[str]) -> dict[str, complex]:
    """Equipment and what is cabled to it close by are one site. A room would else set the scale."""
    everything = np.array(list(points.values()))
    extent = math.hypot(np.ptp(everything.real), np.ptp(everything.imag))
    near = _SAME_SITE * extent / math.sqrt(len(wired))
    rooms: Graph = nx.Graph()
    rooms.add_edges_from(
        (a, b) for a, b in wired.edges if {a, b} - servers and abs(points[a] - points[b]) < near
    )
    moved: dict[str, complex] = {}
    for room in nx.connected_components(rooms):
        site = points[max(sorted(room), key=lambda name: len(wired[name]))]
        moved |= {name: site for name in room if abs(points[name] - site) < near}
    return moved


def _parted(wired: Graph, points: dict[str, complex], spacing: float) -> dict[str, complex]:
    """Of the nodes at one position, the best connected stays, and the others gather round it."""
    at, moved = defaultdict(list), {}
    for name in wired:
        at[points[name]].append(name)
    for site, names in at.items():
        names.remove(max(reversed(names), key=lambda name: len(wired[name])))
        count = len(names)
        for index, name in enumerate(names):
            if count <= _MOST_IN_A_RING:  # it starts off the axes, along which links tend to run
                share, angle = 1.0, math.pi * (0.75 - 2 * index / count)
            else:
                share, angle = math.sqrt((index + 2) / (count + 1)), index * _GOLDEN_ANGLE
            moved[name] = site + cmath.rect(0.45 * spacing * share, angle)
    return moved


def _lines(
    wired: Graph, points: dict[str, complex], sites: list[complex], spacing: float
) -> list[Line]:
    if wired.number_of_edges() > _MOST_TO_COMPARE:
        return [Line(a, b) for a, b in wired.edges]
    lines = []
    for a, b in wired.edges:
        if abs(way := points[b] - points[a]) <= spacing:
            lines.append(Line(a, b))
            continue
        seen = (np.array(sites) - points[a]) / way  # in which the link runs from 0 to 1
        hides = (abs(seen.real - 0.5) < 0.45) & (abs(seen.imag * way) < 0.05 * spacing)
        bend = points[a] + way / 2 - 1.3j * spacing * way / abs(way)
        lines.append(Line(a, b, bend if hides.any() else None))
    return lines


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
