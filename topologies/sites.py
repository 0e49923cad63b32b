"""A network from the positions of its servers and devices."""

from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np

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

_SLACK_M = 1e-3  # in each length. Its rounding settles near ties, so a change would relink plants.
_IDS = {
    "server": ("id", "site_id", "server_id", "server", "name"),
    "device": ("id", "device_id", "user_id", "device", "name"),
}


class Sites(desim.Topology):
    """CSV files of positions, in metres or degrees. Devices attach to the nearest cell."""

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
        if not self.link_file:
            self._link_by_distance(graph, origin)
        if self.device_file:
            tables.append(devices := self._read(self.device_file))
            self._add(
                graph, devices, self._names(devices).positions_near(devices, origin), "device"
            )
        if self.link_file:
            tables.append(links := read_links(self.link_file, self.columns))
            add_links(graph, links, self._names(links))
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

    def _link_by_distance(self, graph: Graph, origin: Origin | None) -> None:
        """Access points hang off a backbone, and so do servers if there are switches to form it."""
        kinds = {n: own["kind"] for n, own in graph.nodes(data=True) if own["kind"] != "device"}
        present = set(kinds.values())
        if "access_point" not in present:
            self._join(graph, list(kinds), "server", origin)
            return
        hub = next(kind for kind in ("switch", "server", "access_point") if kind in present)
        hubs = [name for name, kind in kinds.items() if kind == hub]
        self._join(graph, hubs, hub.replace("_", " "), origin)
        if others := [name for name, kind in kinds.items() if kind != hub]:
            _, nearest = Nearest(_points(graph, hubs), origin)(_points(graph, others))
            graph.add_edges_from(zip(others, (hubs[n] for n in nearest[:, 0]), strict=True))
            graph.graph["notes"].append(f"Nodes cabled to their nearest {hub}: {len(others):,}")

    def _join(self, graph: Graph, names: list[str], noun: str, origin: Origin | None) -> None:
        """The shortest cabling that joins them all, and each to its nearest `neighbours`."""
        if not names:
            return
        points = _points(graph, names)
        pairs = set(_shortest_tree(points, origin))
        _, all_nearest = Nearest(points, origin)(points, self.neighbours + 1)
        for site, nearest in enumerate(all_nearest.tolist()):
            pairs.update((site, other) for other in nearest if other != site)
        graph.add_edges_from(
            (names[a], names[b]) for a, b in sorted({tuple(sorted(p)) for p in pairs})
        )
        rule = f"the shortest tree, and each {noun}'s {self.neighbours} nearest neighbours"
        graph.graph["notes"].append(f"Links made by distance: {rule}")


def _shortest_tree(points: Points, origin: Origin | None) -> Iterator[tuple[int, int]]:
    """Prim's algorithm, since SciPy's needs all distances at once. Earlier rows win a tie."""
    site, outside = 0, np.arange(1, len(points))
    least_m, partner = np.full(len(outside), np.inf), np.zeros(len(outside), dtype=np.int64)
    while len(outside):
        lengths_m = distances_m(points[site], points[outside], origin) + _SLACK_M
        is_better = (lengths_m < least_m) | ((lengths_m == least_m) & (site < partner))
        least_m[is_better], partner[is_better] = lengths_m[is_better], site
        tied = np.flatnonzero(least_m == least_m.min())
        ends = np.sort([outside[tied], partner[tied]], axis=0)
        best = tied[np.lexsort(ends[::-1])[0]]
        site = int(outside[best])
        yield int(partner[best]), site
        outside, least_m, partner = (np.delete(own, best) for own in (outside, least_m, partner))


def _points(graph: Graph, names: list[str]) -> Points:
    return np.array([complex(*graph.nodes[name]["pos"]) for name in names])
