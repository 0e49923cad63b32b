"""A network that the scenario spells out."""

from collections import Counter

import networkx as nx
import numpy as np

import desim
from desim.api.topology import (
    AccessPointEntry,
    DeviceCount,
    DeviceEntry,
    Graph,
    LinkEntry,
    ServerEntry,
    SwitchEntry,
    attributes_of,
    link_of,
    name_of,
)


class Explicit(desim.Topology):
    """Named servers, switches and access points, their links, and each device's home."""

    servers: tuple[ServerEntry, ...] = ()
    switches: tuple[SwitchEntry, ...] = ()
    access_points: tuple[AccessPointEntry, ...] = ()
    links: tuple[LinkEntry, ...] = ()
    devices: dict[str, DeviceEntry] | DeviceCount | None = None  # type: ignore[assignment]

    def build(self, rng: np.random.Generator) -> Graph:
        names = map(name_of, self.servers + self.switches + self.access_points)
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise desim.InputError(f"{name!r} is listed twice. Give each node its own name.")
        graph: Graph = nx.MultiGraph(links=[])
        by_kind = {
            "server": self.servers,
            "switch": self.switches,
            "access_point": self.access_points,
        }
        for kind, entries in by_kind.items():
            graph.add_nodes_from(((name_of(own), attributes_of(own)) for own in entries), kind=kind)
        for a, b, own in map(link_of, self.links):
            if a in graph and b in graph:
                graph.add_edge(a, b, **own)
            else:  # to a device, or to a server that a type adds
                graph.graph["links"].append((a, b, own))
        return graph
