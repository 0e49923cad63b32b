"""Reads a networkx graph as servers, switches, links and devices, whoever built the graph."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import networkx as nx
import numpy as np

from .._plumbing import limits
from .._plumbing.errors import InputError, suggestion
from ..scenario import units
from ..scenario.topology import Graph, Topology
from .positions import Nearest, Origin

Attributes = dict[str, Any]
_KINDS = ("server", "switch", "device")
# A quantity is either text with its unit, or a number whose attribute's name gives the unit.
_QUANTITIES = {
    "cpu": ("cpu_hz", units.FREQUENCY),
    "rate": ("rate_bps", units.BIT_RATE),
    "latency": ("latency_s", units.TIME),
}


@dataclass
class Layout:
    """Nodes by name, with their attributes in SI units. What the graph omits is still missing."""

    servers: dict[str, Attributes] = field(default_factory=dict)
    switches: dict[str, Attributes] = field(default_factory=dict)
    devices: dict[str, Attributes] = field(default_factory=dict)
    links: list[tuple[str, str, Attributes]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    origin: Origin | None = None  # if positions came in degrees

    def note(self, count: int, what: str) -> None:
        if count:
            self.notes.append(f"{what}: {count:,}")


def read_layout(
    graph: Graph, topology: Topology, logged: list[str], rng: np.random.Generator
) -> Layout:
    """`logged` names the devices, if neither the graph nor the topology has any."""
    if not isinstance(graph, nx.Graph):
        raise InputError(f"Expected a networkx graph, not {type(graph).__name__}.")
    layout = Layout(notes=list(graph.graph.get("notes", ())), origin=graph.graph.get("origin"))
    _read_nodes(graph, layout)
    _read_links(graph, layout)
    if not layout.devices:
        _add_devices(layout, topology.devices or logged)
    limits.require_at_most(limits.DEVICES, len(layout.devices), "devices", "Use fewer.")
    _attach_to_nearest(layout)
    for name, device in layout.devices.items():
        if "home" not in device:
            raise InputError(f"Device {name!r} has no home. Link it to a server, or set `home`.")
        device["home"] = home = str(device["home"])
        if home not in layout.servers:
            remedy = suggestion(home, layout.servers)
            raise InputError(f"The home of device {name!r}, {home!r}, is no server. {remedy}")
    _scatter_devices(layout, topology.cell_radius, rng)
    return layout


def _read_nodes(graph: Graph, layout: Layout) -> None:
    for name, count in Counter(map(str, graph)).most_common(1):
        if count > 1:
            raise InputError(f"Two nodes are named {name!r}. Rename one.")
    by_kind = dict(zip(_KINDS, (layout.servers, layout.switches, layout.devices), strict=True))
    for node, attributes in graph.nodes(data=True):
        kind = str(attributes.get("kind", "server")).strip().casefold()
        if kind not in by_kind:
            raise InputError(f"Node {node!r} has kind {kind!r}. {suggestion(kind, _KINDS)}")
        by_kind[kind][str(node)] = _in_si_units(attributes, node)
    if not layout.servers:
        raise InputError("The topology has no server. Add one.")
    relays = len(layout.servers) + len(layout.switches)
    limits.require_at_most(limits.SERVERS, relays, "servers and switches", "Use fewer.")


def _read_links(graph: Graph, layout: Layout) -> None:
    loops = one_way = two_way = 0
    for start, end, attributes in graph.edges(data=True):
        a, b = sorted((str(start), str(end)), key=lambda name: name not in layout.devices)
        if a == b:
            loops += 1
        elif a in layout.devices:
            if str(layout.devices[a].setdefault("home", b)) != b:
                raise InputError(f"Device {a!r} has two homes. Link it to one server.")
        elif graph.is_directed() and graph.has_edge(end, start) and a > b:
            two_way += 1
        else:
            one_way += graph.is_directed() and not graph.has_edge(end, start)
            layout.links.append((a, b, _in_si_units(attributes, (start, end))))
    layout.note(two_way, "Links drawn both ways, each read as one")
    layout.note(loops, "Self-loops, ignored")
    layout.note(one_way, "Links drawn one way, which carry both ways")


def _in_si_units(attributes: Mapping[str, Any], owner: Hashable) -> Attributes:
    converted = dict(attributes)
    for key, (si_key, dimension) in _QUANTITIES.items():
        if key not in converted and si_key not in converted:
            continue
        written = converted.pop(key, None)
        try:
            if written is None:
                converted[si_key] = units.NUMBER.parse(str(converted[si_key]))
            else:
                converted[si_key] = dimension.parse(written)
            if converted[si_key] < 0 or (converted[si_key] == 0 and key != "latency"):
                raise ValueError("It must be more than zero.")
        except ValueError as error:
            given = si_key if written is None else key
            raise InputError(f"{owner!r} has {given} = {attributes[given]!r}: {error}") from None
    if "pos" in converted:
        try:
            x, y = map(float, converted["pos"])
        except (TypeError, ValueError):
            x = y = math.nan
        if not math.isfinite(x + y):
            raise InputError(f"{owner!r} has pos = {attributes['pos']!r}. Give (x, y) in metres.")
        converted["pos"] = (x, y)
    return converted


def _add_devices(layout: Layout, devices: dict[str, str] | list[str] | int) -> None:
    if not devices:
        raise InputError("The topology has no device. Set topology.devices to their number.")
    if isinstance(devices, int):
        devices = [f"d{index}" for index in range(devices)]
    if isinstance(devices, list):
        devices = dict(zip(devices, cycle(layout.servers)))
    for name in devices.keys() & (layout.servers.keys() | layout.switches.keys()):
        raise InputError(f"A device and a server are both named {name!r}. Rename one.")
    layout.devices = {name: {"home": home} for name, home in devices.items()}


def _attach_to_nearest(layout: Layout) -> None:
    homeless = [d for d in layout.devices.values() if "home" not in d and "pos" in d]
    sites = {name: complex(*s["pos"]) for name, s in layout.servers.items() if "pos" in s}
    if homeless and sites:
        points, names = np.array([complex(*device["pos"]) for device in homeless]), list(sites)
        _, nearest = Nearest(np.array(list(sites.values())))(points)
        for device, (index,) in zip(homeless, nearest.tolist(), strict=True):
            device["home"] = names[index]


def _scatter_devices(layout: Layout, radius_m: float, rng: np.random.Generator) -> None:
    """Give each device its distance from home, and a position if its home has one."""
    draws = rng.random((len(layout.devices), 2))
    offsets = (radius_m * np.sqrt(draws[:, 0]) * np.exp(2j * np.pi * draws[:, 1])).tolist()
    for device, offset in zip(layout.devices.values(), offsets, strict=True):
        home = layout.servers[device["home"]].get("pos")
        if home and "pos" in device:
            offset = complex(*device["pos"]) - complex(*home)
        else:
            device["scattered"] = True
            if home:
                device["pos"] = (home[0] + offset.real, home[1] + offset.imag)
        device["distance_m"] = abs(offset)
