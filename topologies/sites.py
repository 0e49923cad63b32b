"""A network from the positions of its servers and devices."""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

import desim
from desim.api.topology import (
    ColumnNames,
    File,
    Graph,
    Nearest,
    Origin,
    Table,
    Whole,
    default,
    distances_m,
    read_table,
    require_few_nodes,
)

from .link_list import add_links, read_links
from .node_positions import Points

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
    columns: ColumnNames = default({})

    def build(self, rng: np.random.Generator) -> Graph:
        graph: Graph = nx.MultiGraph(notes=[])
        tables = [servers := self._read(self.server_file)]
        require_few_nodes(len(servers), "Use fewer.")
        points, in_degrees = self._names(servers).positions(servers)
        origin = graph.graph["origin"] = Origin.amid(points) if in_degrees else None
        points = origin.project(points) if origin else points
        self._add(graph, servers, points, "server")
        if self.link_file:
            tables.append(links := read_links(self.link_file, self.columns))
            add_links(graph, links, self._names(links))
        else:
            self._link_by_distance(graph, points, origin)
        if self.device_file:
            tables.append(devices := self._read(self.device_file))
            self._add(
                graph, devices, self._names(devices).positions_near(devices, origin), "device"
            )
        self.columns.require_used(tables)
        graph.graph["notes"] += [note for table in tables for note in table.notes()]
        return graph

    def _read(self, path: Path) -> Table:
        table = read_table(path, self.columns.coordinates)
        table.require_rows("rows")
        return table

    def _names(self, table: Table) -> ColumnNames:
        """Several files share `columns`, so among them positions are for those with no header."""
        shared = bool(self.device_file or self.link_file)
        return self.columns.without_positions() if shared and table.has_header else self.columns

    def _add(self, graph: Graph, table: Table, points: Points, kind: str) -> None:
        columns = self._names(table)
        if column := table.find(*columns.either("id", *_IDS[kind])):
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
        stated = columns.kinds(table) if kind == "server" else [""] * len(table)
        kinds = [own or kind for own in stated]
        rows = zip(names, kinds, points.tolist(), columns.attributes(table, kinds), strict=True)
        for name, own_kind, point, own in rows:
            graph.add_node(name, **own, kind=own_kind, pos=(point.real, point.imag))

    def _link_by_distance(self, graph: Graph, points: Points, origin: Origin | None) -> None:
        """The shortest cabling that joins all servers, and each to its nearest `neighbours`."""
        names = list(graph)
        blocks = np.array_split(points[:, None], len(points) // 256 + 1)
        lengths_m = np.concatenate([distances_m(block, points, origin) for block in blocks])
        # To SciPy a length of 0 means no link, so servers in one place need a little more.
        tree = minimum_spanning_tree(lengths_m + 1e-3)
        pairs = {(int(a), int(b)) for a, b in zip(*tree.nonzero(), strict=True)}
        _, all_nearest = Nearest(points, origin)(points, self.neighbours + 1)
        for site, nearest in enumerate(all_nearest.tolist()):
            pairs.update((site, other) for other in nearest if other != site)
        graph.add_edges_from(
            (names[a], names[b]) for a, b in sorted({tuple(sorted(p)) for p in pairs})
        )
        rule = f"the shortest tree, and each server's {self.neighbours} nearest neighbours"
        graph.graph["notes"].append(f"Links made by distance: {rule}")
