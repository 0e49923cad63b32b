"""The interface of a topology plugin."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import networkx as nx
import numpy as np
from pydantic import Field

from .._plumbing import limits
from .._plumbing.errors import InputError
from .fields import Count, Length, Name, Section, default

if TYPE_CHECKING:
    Graph: TypeAlias = nx.Graph[Any]
else:
    Graph = nx.Graph


def nodes_of(graph: Graph, kind: str) -> list[str]:
    """Return the names of the nodes of one kind in a built plant's graph."""
    return [name for name, own in graph.nodes(data=True) if own["kind"] == kind]


ServerCount = Annotated[Count, Field(le=limits.SERVERS)]
DeviceCount = Annotated[Count, Field(le=limits.DEVICES)]


class Topology(Section):
    """The base class of a plugin that builds the plant's network.

    Override `build`. A subclass is a pydantic model, whose fields are the keys of the scenario's
    `[topology]` table, and any other key is refused.

    A graph without device nodes gets `devices`, which is a number to deal out over the cells, or a
    table of each device's home. Devices without a position lie at random within `cell_radius`
    metres of their home.
    """

    devices: dict[str, Name] | DeviceCount | None = None
    cell_radius: Length = default("50 m")

    def build(self, rng: np.random.Generator) -> Graph:
        """Return the network as a networkx graph, and draw anything random from `rng`.

        A node is a server unless its attribute `kind` says otherwise, and its `pos` is (x, y) in
        metres. Nodes and links without hardware of their own get the scenario's. docs/plugins.md
        lists all the attributes that desim reads. Raise InputError to refuse the keys.
        """
        raise InputError('topology.kind is missing. Name one, such as "hex", or pass a graph.')
