"""Reads a networkx graph as nodes and links, whoever built the graph."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain

import networkx as nx
import numpy as np

from .._plumbing.errors import InputError, suggestion
from ..scenario.topology import Graph
from .attributes import Attributes, a_kind, in_si_units, is_hardware_of, kind_named, yes_or_no
from .positions import Origin

_DESCRIPTIVE = ("kind", "label", "pos", "currency")
_WORDS = {
    "server": ("type", "radio", "added_at"),
    "device": ("home", "group", "distance_m", "scattered", "link"),
}
_NOTICEABLE_STRETCH = 0.01


@dataclass
class Layout:
    """Nodes by name, with their attributes in SI units. What the graph omits is still missing.

    A device's `home` is its gateway. Its `link` has the attributes of the edge to that, if any, and
    is called `cable` once the device is known to be cabled.
    """

    servers: dict[str, Attributes] = field(default_factory=dict)
    switches: dict[str, Attributes] = field(default_factory=dict)
    access_points: dict[str, Attributes] = field(default_factory=dict)
    devices: dict[str, Attributes] = field(default_factory=dict)
    links: list[tuple[str, str, Attributes]] = field(default_factory=list)
    late_links: list[tuple[str, str, Attributes]] = field(default_factory=list)  # ends unchecked
    added: dict[str, str] = field(default_factory=dict)  # servers that a type counts, to their `at`
    deals_devices: bool = False  # whether those without a home are dealt out, having no position
    counts_devices: bool = False  # whether the topology made them up, along with their homes
    notes: list[str] = field(default_factory=list)
    origin: Origin | None = None  # if positions came in degrees

    @property
    def by_kind(self) -> dict[str, dict[str, Attributes]]:
        return {
            "server": self.servers,
            "switch": self.switches,
            "access_point": self.access_points,
            "device": self.devices,
        }

    @property
    def relays(self) -> dict[str, Attributes]:
        return self.servers | self.switches | self.access_points

    def cells(self) -> dict[str, Attributes]:
        """The nodes that have a cell."""
        usual = not self.access_points
        servers = {name: own for name, own in self.servers.items() if own.get("radio", usual)}
        return servers | self.access_points

    def roaming_cells(self) -> dict[str, Attributes]:
        """The cells that a device may be given. A server that stands at another's side has none."""
        cells = self.cells()
        standing = {n: own for n, own in cells.items() if n not in self.added or own.get("radio")}
        return standing or cells

    def table_of(self, name: str) -> str:
        """For a message: the scenario's table that is nearest to a server or a device."""
        if name in self.servers:
            kind = self.servers[name].get("type")
            return f"server_types.{kind}" if kind else "servers"
        group = self.devices[name].get("group")
        return f"groups.{group}" if group else "devices"

    def note(self, count: int, what: str) -> None:
        if count:
            self.notes.append(f"{what}: {count:,}")


def read_layout(graph: Graph) -> Layout:
    if not isinstance(graph, nx.Graph):
        raise InputError(f"Expected a networkx graph, not {type(graph).__name__}.")
    layout = Layout(notes=list(graph.graph.get("notes", ())), origin=graph.graph.get("origin"))
    _read_nodes(graph, layout)
    _require_fitting_kinds(layout)
    _read_links(graph, layout)
    for a, b, own in graph.graph.get("links", ()):
        layout.late_links.append((str(a), str(b), in_si_units(own, "link", (a, b))))
    _note_unused(layout)
    _note_stretch(layout)
    return layout


def _read_nodes(graph: Graph, layout: Layout) -> None:
    for name, count in Counter(map(str, graph)).most_common(1):
        if count > 1:
            raise InputError(f"Two nodes are named {name!r}. Rename one.")
    by_kind = layout.by_kind
    for node, attributes in graph.nodes(data=True):
        kind = attributes.get("kind", "server")
        if kind not in by_kind and (kind := kind_named(kind)) not in by_kind:
            raise InputError(f"Node {node!r} has kind {kind!r}. {suggestion(kind, by_kind)}")
        by_kind[kind][str(node)] = in_si_units(attributes, kind, node)


def _require_fitting_kinds(layout: Layout) -> None:
    """A radio or a CPU that a node's kind rules out would make it another network."""
    for has_cell, nodes in ((False, layout.switches), (True, layout.access_points)):
        for name, node in nodes.items():
            try:
                radio = yes_or_no(node.get("radio", has_cell))
            except ValueError:
                continue  # it names a standard or a model, and is listed as unused
            if radio != has_cell:
                is_, other = (
                    ("an access point", "switch") if has_cell else ("a switch", "access_point")
                )
                raise InputError(
                    f"{name!r} is {is_}, and has radio = {str(radio).lower()}. "
                    f"Make its kind {other}, or remove its radio."
                )
            node.pop("radio", None)
    for name, node in layout.access_points.items():
        stated: Attributes = {key: node.pop(key) for key in ("cpu", "cpu_hz") if key in node}
        if in_si_units(stated, "server", name).get("cpu_hz"):
            raise InputError(
                f"{name!r} is an access point, and has a CPU. "
                "Make it a server with radio = true, or remove its CPU."
            )


def _read_links(graph: Graph, layout: Layout) -> None:
    loops = one_way = two_way = 0
    for start, end, attributes in graph.edges(data=True):
        a, b = sorted((str(start), str(end)), key=lambda name: name not in layout.devices)
        both_ways = graph.is_directed() and graph.has_edge(end, start)
        if a == b:
            loops += 1
        elif both_ways and str(start) > str(end):
            two_way += a not in layout.devices
        else:
            own = in_si_units(attributes, "link", (start, end))
            if both_ways:
                own = _slower_way(own, graph, start, end)
            if a in layout.devices:
                link_device(layout, a, b, own)
            else:
                one_way += graph.is_directed() and not both_ways
                layout.links.append((a, b, own))
    layout.note(two_way, "Links drawn both ways, each read as one like its slower way")
    layout.note(loops, "Self-loops, ignored")
    layout.note(one_way, "Links drawn one way, which carry both ways")


def link_device(layout: Layout, name: str, other: str, link: Attributes) -> None:
    device = layout.devices[name]
    if other in layout.devices:
        raise InputError(
            f"The devices {name!r} and {other!r} are linked, but devices relay nothing. "
            "Link each to a switch, an access point or a server."
        )
    if str(device.setdefault("home", other)) != other:
        raise InputError(
            f"Device {name!r} has two homes, {device['home']!r} and {other!r}. It has one radio "
            "or one cable, so link it to one node."
        )
    if link:
        earlier = device.get("link", {})
        if earlier.keys() & link.keys() & {"rate_bps", "latency_s"}:
            raise InputError(f"Device {name!r} has two cables to {other!r}. Keep one.")
        device["link"] = earlier | link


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
        kind: nodes.values() for kind, nodes in layout.by_kind.items()
    }
    owners["link"] = chain(
        (own for _, _, own in layout.links),
        (device["link"] for device in layout.devices.values() if "link" in device),
    )
    for kind, all_attributes in owners.items():
        known = _DESCRIPTIVE + _WORDS.get(kind, ())
        names = list(chain.from_iterable(all_attributes))
        for name, count in Counter(names).items() if names else ():
            if name not in known and not is_hardware_of(kind, name):
                layout.note(count, f"Unused, since {a_kind(kind)} takes no {name}")


def _note_stretch(layout: Layout) -> None:
    points = [complex(*server["pos"]) for server in layout.relays.values() if "pos" in server]
    stretch = layout.origin.stretch(np.array(points)) if layout.origin and points else 0
    if stretch > _NOTICEABLE_STRETCH:
        layout.notes.append(
            "Distances follow the globe. The flat map, which is for pictures and movement, "
            f"is off by up to {stretch:.0%} from east to west"
        )
