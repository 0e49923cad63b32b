"""A network that the scenario spells out."""

from collections import Counter

import networkx as nx
import numpy as np

import desim
from desim.api.topology import Graph, Name, suggestion


class Explicit(desim.Topology):
    """Named servers, the links between them, and each device's home."""

    servers: tuple[Name, ...]
    switches: tuple[Name, ...] = ()
    links: tuple[tuple[Name, Name], ...] = ()

    def build(self, rng: np.random.Generator) -> Graph:
        for name, count in Counter(self.servers + self.switches).most_common(1):
            if count > 1:
                raise desim.InputError(f"{name!r} is listed twice. Give each node its own name.")
        graph: Graph = nx.MultiGraph()
        graph.add_nodes_from(self.servers)
        graph.add_nodes_from(self.switches, kind="switch")
        for link in self.links:
            for end in link:
                if end not in graph:
                    remedy = suggestion(end, graph)
                    raise desim.InputError(
                        f"The link {list(link)} names no server {end!r}. {remedy}"
                    )
            graph.add_edge(*link)
        return graph
