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
    """The names of a built plant's servers, switches or devices."""
    return [name for name, own in graph.nodes(data=True) if own["kind"] == kind]


ServerCount = Annotated[Count, Field(le=limits.SERVERS)]
DeviceCount = Annotated[Count, Field(le=limits.DEVICES)]


class Topology(Section):
    """Builds the network. Its fields are the keys of the scenario's `[topology]` table.

    A graph without device nodes gets `devices`: a number to deal out over the servers, or a table
    of each device's home. Those without a position lie within `cell_radius` of their home.
    """

    devices: dict[str, Name] | DeviceCount | None = None
    cell_radius: Length = default("50 m")

    def build(self, rng: np.random.Generator) -> Graph:
        """Return the graph. docs/plugins.md lists the attributes that desim reads from it."""
        raise InputError('topology.kind is missing. Name one, such as "hex", or pass a graph.')
