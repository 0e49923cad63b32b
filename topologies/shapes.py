"""Regular shapes. Devices are dealt out evenly over their servers."""

import networkx as nx
import numpy as np

import desim
from desim.scenario.topology import Graph, ServerCount


class Star(desim.Topology):
    """Servers that link to the cloud alone, and not to each other."""

    servers: ServerCount

    def build(self, rng: np.random.Generator) -> Graph:
        return _named(nx.empty_graph(self.servers))


def _named(graph: Graph) -> Graph:
    return nx.relabel_nodes(graph, {node: f"s{index}" for index, node in enumerate(graph)})
