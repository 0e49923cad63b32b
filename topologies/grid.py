"""A rectangular hall, with servers or access points in rows."""

import math
from typing import Self

import networkx as nx
import numpy as np
from pydantic import model_validator

import desim
from desim.api.topology import (
    Count,
    Graph,
    Length,
    LinkEntry,
    Whole,
    default,
    key_error,
    link_of,
    require_few_nodes,
)

Point = tuple[float, float]


class Grid(desim.Topology):
    """Rows of servers over a hall, or of access points round a core switch."""

    servers: Whole | None = None
    access_points: Count | None = None
    switches: Whole | None = None
    columns: Count | None = None
    width: Length = default("100 m")
    length: Length = default("100 m")
    links: tuple[LinkEntry, ...] | None = None

    @model_validator(mode="after")
    def _require_something_to_lay_out(self) -> Self:
        if self.switches and not self.access_points:
            raise key_error("switches", "They join access points to the core. Add access_points.")
        if not (self.servers or self.access_points):
            raise key_error("servers", "The hall is empty. Give at least 1, or add access_points.")
        return self

    def build(self, rng: np.random.Generator) -> Graph:
        nodes = (self.servers or 0) + (self.access_points or 0) + (self.switches or 0)
        require_few_nodes(nodes, "Use fewer.")
        graph = self._cabled_hall(self.access_points) if self.access_points else self._mesh(nodes)
        graph.graph["links"] = [link_of(link) for link in self.links or ()]
        if isinstance(self.devices, int):
            points = rng.random((self.devices, 2)) * (self.width, self.length)
            for index, point in enumerate(points.tolist()):
                graph.add_node(f"d{index}", kind="device", pos=point)
        return graph

    def _mesh(self, servers: int) -> Graph:
        """Each server is linked to those beside it."""
        points, columns = self._in_rows(servers, self.columns)
        graph: Graph = nx.Graph()
        graph.add_nodes_from((f"s{n}", {"pos": point}) for n, point in enumerate(points))
        graph.add_edges_from((f"s{n - columns}", f"s{n}") for n in range(columns, servers))
        graph.add_edges_from((f"s{n - 1}", f"s{n}") for n in range(servers) if n % columns)
        return graph

    def _cabled_hall(self, access_points: int) -> Graph:
        graph: Graph = nx.Graph()
        middle = self.width / 2, self.length / 2
        graph.add_node("core", kind="switch", pos=middle)
        for index in range(self.servers or 0):
            graph.add_node(f"s{index}", pos=middle)
            graph.add_edge(f"s{index}", "core")
        switches = {"core": middle}
        if self.switches:
            switches = {f"sw{n}": pos for n, pos in enumerate(self._in_rows(self.switches)[0])}
            graph.add_nodes_from(((n, {"pos": pos}) for n, pos in switches.items()), kind="switch")
            nx.add_cycle(graph, ["core", *switches])
        names, sites = list(switches), np.array([complex(*pos) for pos in switches.values()])
        for index, point in enumerate(self._in_rows(access_points, self.columns)[0]):
            graph.add_node(f"ap{index}", kind="access_point", pos=point)
            # To the millimetre, so that rounding doesn't break a tie, which the first one wins.
            graph.add_edge(f"ap{index}", names[abs(sites - complex(*point)).round(3).argmin()])
        return graph

    def _in_rows(self, count: int, columns: int | None = None) -> tuple[list[Point], int]:
        """Points spread evenly over the hall, row by row, and the number in a full row."""
        rows = max(1, round(math.sqrt(count * self.length / self.width)))
        columns = min(columns or math.ceil(count / rows), count)
        rows = math.ceil(count / columns)
        points = []
        for row, column in (divmod(index, columns) for index in range(count)):
            across = min(columns, count - row * columns)  # the last row may have fewer
            points.append(((column + 0.5) * self.width / across, (row + 0.5) * self.length / rows))
        return points, columns
