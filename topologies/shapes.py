"""Regular shapes, from networkx's generators."""

import cmath
import math

import networkx as nx
import numpy as np

import desim
from desim.api.topology import Count, Graph, Length, ServerCount, Whole, default, require_few_nodes

from .grid import Grid

__all__ = ["Grid", "Ring", "Star", "Tree"]


class Star(desim.Topology):
    """Servers that link to the cloud alone, and not to each other."""

    servers: ServerCount

    def build(self, rng: np.random.Generator) -> Graph:
        return _named(nx.empty_graph(self.servers))


class Ring(desim.Topology):
    """Servers on a circle, each linked to the two beside it."""

    servers: ServerCount
    spacing: Length = default("100 m")

    def build(self, rng: np.random.Generator) -> Graph:
        graph: Graph = nx.cycle_graph(self.servers) if self.servers > 1 else nx.empty_graph(1)
        radius = self.spacing / (2 * math.sin(math.pi / max(self.servers, 2)))
        for node in graph:
            point = cmath.rect(radius, 2 * math.pi * node / self.servers)
            graph.nodes[node]["pos"] = (point.real, point.imag)
        return _named(graph)


class Tree(desim.Topology):
    """A balanced tree. With `switches`, only its leaves are servers."""

    branching: Count = 2
    depth: Whole
    switches: bool = False

    def build(self, rng: np.random.Generator) -> Graph:
        nodes = sum(self.branching**level for level in range(min(self.depth, 64) + 1))
        require_few_nodes(max(min(nodes, 10**18), self.depth), "Lower depth or branching.")
        graph: Graph = nx.balanced_tree(self.branching, self.depth)
        if self.switches:
            inner = list(graph)[: -(self.branching**self.depth)]
            nx.set_node_attributes(graph, dict.fromkeys(inner, "switch"), "kind")
        return _named(graph)


def _named(graph: Graph) -> Graph:
    return nx.relabel_nodes(graph, {node: f"s{index}" for index, node in enumerate(graph)})
