"""Reads a networkx graph as servers, switches, links and devices, whoever built the graph."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain, cycle

import networkx as nx
import numpy as np

from .._plumbing import limits
from .._plumbing.errors import DesimWarning, InputError, suggestion
from ..scenario.topology import Graph, Topology
from .attributes import Attributes, in_si_units, is_hardware_of
from .positions import Nearest, Origin, distances_m

_KINDS = ("server", "switch", "device")
_DESCRIPTIVE = ("kind", "label", "pos")
_OF_DEVICES = ("home", "group", "distance_m", "scattered")
_NOTICEABLE_STRETCH = 0.01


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
    _note_unused(layout)
    _note_stretch(layout)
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
        by_kind[kind][str(node)] = in_si_units(attributes, kind, node)
    if not layout.servers:
        raise InputError("The topology has no server. Add one.")
    relays = len(layout.servers) + len(layout.switches)
    limits.require_at_most(limits.SERVERS, relays, "servers and switches", "Use fewer.")


def _read_links(graph: Graph, layout: Layout) -> None:
    loops = one_way = two_way = cabled = 0
    for start, end, attributes in graph.edges(data=True):
        a, b = sorted((str(start), str(end)), key=lambda name: name not in layout.devices)
        if a == b:
            loops += 1
        elif a in layout.devices:
            if str(layout.devices[a].setdefault("home", b)) != b:
                raise InputError(f"Device {a!r} has two homes. Link it to one server.")
            cabled += any(is_hardware_of("link", name) for name in attributes)
        elif graph.is_directed() and graph.has_edge(end, start) and a > b:
            two_way += 1
        else:
            own = in_si_units(attributes, "link", (start, end))
            if graph.is_directed() and graph.has_edge(end, start):
                own = _slower_way(own, graph, start, end)
            one_way += graph.is_directed() and not graph.has_edge(end, start)
            layout.links.append((a, b, own))
    layout.note(two_way, "Links drawn both ways, each read as one like its slower way")
    layout.note(loops, "Self-loops, ignored")
    layout.note(one_way, "Links drawn one way, which carry both ways")
    if cabled:
        message = f"The rates and latencies of {cabled:,} links to devices are unused."
        remedy = "A device sends by radio: give it a radio_rate."
        warnings.warn(f"{message} {remedy}", DesimWarning, stacklevel=2)


def _slower_way(there: Attributes, graph: Graph, start: Hashable, end: Hashable) -> Attributes:
    ways_back = graph[end][start].values() if graph.is_multigraph() else [graph[end][start]]
    if len(ways_back) > 1 or graph.number_of_edges(start, end) > 1:
        return there  # parallel links can't be told apart
    back = in_si_units(next(iter(ways_back)), "link", (end, start))
    worse = (("rate_bps", min), ("latency_s", max))
    both = {key: of(there[key], back[key]) for key, of in worse if key in there and key in back}
    return back | there | both


def _note_unused(layout: Layout) -> None:
    owners: dict[str, Iterable[Attributes]] = {
        "server": layout.servers.values(),
        "switch": layout.switches.values(),
        "device": layout.devices.values(),
        "link": (own for _, _, own in layout.links),
    }
    for kind, all_attributes in owners.items():
        known = _DESCRIPTIVE + _OF_DEVICES * (kind == "device")
        for name, count in Counter(chain.from_iterable(all_attributes)).items():
            if name not in known and not is_hardware_of(kind, name):
                layout.note(count, f"Unused, since a {kind} takes no {name}")


def _note_stretch(layout: Layout) -> None:
    points = [complex(*server["pos"]) for server in layout.servers.values() if "pos" in server]
    stretch = layout.origin.stretch(np.array(points)) if layout.origin and points else 0
    if stretch > _NOTICEABLE_STRETCH:
        layout.notes.append(
            "Distances follow the globe. The flat map, which is for pictures and movement, "
            f"is off by up to {stretch:.0%} from east to west"
        )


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
        _, nearest = Nearest(np.array(list(sites.values())), layout.origin)(points)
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
    placed = [device for device in layout.devices.values() if "scattered" not in device]
    if layout.origin and placed:
        points = np.array([complex(*device["pos"]) for device in placed])
        homes = np.array([complex(*layout.servers[device["home"]]["pos"]) for device in placed])
        on_the_globe_m = distances_m(points, homes, layout.origin).tolist()
        for device, distance_m in zip(placed, on_the_globe_m, strict=True):
            device["distance_m"] = distance_m
