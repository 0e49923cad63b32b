"""A network from the positions of its servers and devices."""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

import desim
from desim._plumbing import limits
from desim._plumbing.arrays import Array
from desim.scenario.fields import File, Whole, default
from desim.scenario.topology import Graph
from desim.world.positions import (
    POSITION_COLUMNS,
    Nearest,
    Origin,
    read_positions,
    read_positions_near,
)
from desim.world.tables import Table, read_table
from desim.world.tables.delimited import plain

from .attributes import Names, add_links, row_attributes

_IDS = {
    "server": ("id", "site_id", "server_id", "server", "name"),
    "device": ("id", "device_id", "user_id", "device", "name"),
}


class Sites(desim.Topology):
    """CSV files of positions, in metres or degrees. Devices attach to the nearest server."""

    server_file: File
    device_file: File | None = None
    link_file: File | None = None
    neighbours: Whole = 2
    columns: Names = default({})

    def build(self, rng: np.random.Generator) -> Graph:
        graph: Graph = nx.MultiGraph(notes=[])
        tables = [servers := _read(self.server_file)]
        limits.require_at_most(limits.SERVERS, len(servers), "servers", "Use fewer.")
        points, in_degrees = read_positions(servers)
        origin = graph.graph["origin"] = Origin.amid(points) if in_degrees else None
        points = origin.project(points) if origin else points
        self._add(graph, servers, points, "server")
        if self.link_file:
            tables.append(add_links(graph, self.link_file, self.columns))
        else:
            self._link_by_distance(graph, points)
        if self.device_file:
            tables.append(devices := _read(self.device_file))
            self._add(graph, devices, read_positions_near(devices, origin), "device")
        self.columns.require_used(
            {plain(c) for table in tables for c in table.header}, self.server_file
        )
        return graph

    def _add(self, graph: Graph, table: Table, points: Array, kind: str) -> None:
        if column := table.find(*filter(None, [self.columns.id]), *_IDS[kind]):
            texts = table.texts(column)
            table.refuse(
                texts.str.lower().duplicated().to_numpy(), column, "This id is used twice."
            )
            names = texts.tolist()
            if any(name in graph for name in names):
                names = [f"d{name}" for name in names]
                graph.graph["notes"].append(
                    "Devices share ids with servers, so theirs start with d"
                )
        else:
            names = [f"{kind[0]}{index}" for index in range(len(table))]
            graph.graph["notes"].append(f"{table.path.name} has no ids: rows are {names[0]} and on")
        self.columns.require_mapped(table.header, ["cpu"], table.path)
        rows = list(zip(names, points.tolist(), row_attributes(table, self.columns), strict=True))
        if kind == "device" and (column := table.find("server", "server_id")):
            for (_, _, own), home in zip(rows, table.texts(column, optional=True), strict=True):
                own |= {"home": home} if home else {}
        for name, point, own in rows:
            fixed = {"kind": kind} if kind == "device" else {}
            graph.add_node(name, **own | fixed, pos=(point.real, point.imag))

    def _link_by_distance(self, graph: Graph, points: Array) -> None:
        """The shortest cabling that joins all servers, and each to its nearest `neighbours`."""
        names = list(graph)
        # To SciPy a length of 0 means no link, so servers in one place need a little more.
        tree = minimum_spanning_tree(abs(points[:, None] - points) + 1e-3)
        pairs = {(int(a), int(b)) for a, b in zip(*tree.nonzero(), strict=True)}
        for site, nearest in enumerate(Nearest(points)(points, self.neighbours + 1)[1].tolist()):
            pairs.update((site, other) for other in nearest if other != site)
        graph.add_edges_from(
            (names[a], names[b]) for a, b in sorted({tuple(sorted(p)) for p in pairs})
        )
        rule = f"the shortest tree, and each server's {self.neighbours} nearest neighbours"
        graph.graph["notes"].append(f"Links made by distance: {rule}")


def _read(path: Path) -> Table:
    table = read_table(path, POSITION_COLUMNS)
    table.require_rows("rows")
    return table
