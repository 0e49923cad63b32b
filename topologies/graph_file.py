"""A network from a GraphML, GML, node-link JSON or CSV file."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import networkx as nx
import numpy as np

import desim
from desim.api.topology import (
    AnyCase,
    ColumnNames,
    File,
    Graph,
    Table,
    default,
    read_table,
    suggestion,
    table_of_records,
)

from .gml import read_gml
from .graphml import read_graphml
from .link_list import add_links, link_attributes, read_links
from .network import Network
from .node_link import read_node_link
from .node_positions import place_nodes

_TABLES = (".csv", ".tsv", ".txt", ".parquet")
_FORMATS = {".graphml": "GraphML", ".xml": "GraphML", ".gml": "GML", ".json": "JSON"}


class GraphFile(desim.Topology):
    """A GraphML, GML, node-link JSON or CSV file of your own network."""

    path: File
    node_file: File | None = None
    columns: ColumnNames = default({})
    coordinates: Annotated[Literal["metres", "degrees"], AnyCase] | None = None

    def build(self, rng: np.random.Generator) -> Graph:
        graph: Graph = nx.MultiGraph(notes=[])
        columns = self.columns
        if self.path.suffix.casefold() in _TABLES:
            tables = [self._add_listed_nodes(graph, self.node_file)] if self.node_file else []
            tables.append(links := read_links(self.path, columns))
            links.require_rows("links")
            add_links(graph, links, columns)
        elif self.node_file:
            raise desim.InputError(f"{self.path.name} lists its own nodes. Remove node_file.")
        else:
            network = self._read()
            graph = nx.MultiDiGraph() if network.directed else nx.MultiGraph()
            graph.graph["notes"] = [f"{self.path.name}: read as {network.read_as}"]
            self._drop_boxes(network, graph.graph["notes"])
            nodes, ids = self._table("node", network.nodes), [name for name, _ in network.nodes]
            names = self._add_nodes(graph, nodes, ids, network.drawn_at)
            tables = [nodes, self._add_links(graph, network, names)]
            if self.path.suffix.casefold() == ".json":  # whose reader has used these two
                columns = columns.model_copy(update={"source": None, "target": None})
        columns.require_used(tables)
        graph.graph["notes"] += [note for table in tables for note in table.notes()]
        return graph

    def _read(self) -> Network:
        if (kind := _FORMATS.get(self.path.suffix.casefold())) is None:
            raise desim.InputError(f"{self.path} must end in {', '.join(_FORMATS)} or .csv.")
        try:
            if kind == "JSON":
                return read_node_link(self.path, self.columns)
            return read_gml(self.path) if kind == "GML" else read_graphml(self.path)
        except desim.InputError:
            raise
        except OSError as error:
            raise desim.InputError(f"{self.path} can't be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise desim.InputError(f"{self.path} is not valid {kind}: {error}.") from None

    def _drop_boxes(self, network: Network, notes: list[str]) -> None:
        """A node that holds others only groups them, unless it says what kind of node it is."""
        holders = [(name, own) for name, own in network.nodes if name in network.boxes]
        kinds = self.columns.kinds(self._table("node", holders))
        boxes = [name for (name, _), kind in zip(holders, kinds, strict=True) if not kind]
        for end in (end for link in network.links for end in link[:2] if end in boxes):
            raise desim.InputError(
                f"{self.path} has a link to {end!r}, which is a box around other nodes. "
                "Link to a node inside it, or give it a kind."
            )
        network.nodes = [(name, own) for name, own in network.nodes if name not in boxes]
        if boxes:
            notes.append(f"Boxes around nodes, such as {boxes[0]!r}, ignored: {len(boxes):,}")

    def _add_listed_nodes(self, graph: Graph, path: Path) -> Table:
        headings = self.columns.either("id", "id", "name", "node")
        table = read_table(path, headings)
        table.require_rows("nodes")
        self._add_nodes(graph, table, table.texts(table.require(*headings)).tolist(), {})
        return table

    def _add_nodes(
        self, graph: Graph, table: Table, ids: list[str], drawn_at: dict[str, complex]
    ) -> dict[str, str]:
        """Returns each node's name by its id in the file."""
        names = ids
        if self.columns.id:
            names = table.texts(table.require(self.columns.id)).tolist()
        for name, count in (*Counter(ids).most_common(1), *Counter(names).most_common(1)):
            if count > 1:
                raise desim.InputError(f"{table.path} has two nodes named {name!r}. Rename one.")
        renamed = dict(zip(names, names, strict=True)) | dict(zip(ids, names, strict=True))
        kinds = _with_junctions(table, self.columns.kinds(table), graph.graph["notes"])
        for name, kind, own in zip(
            names, kinds, self.columns.attributes(table, kinds), strict=True
        ):
            if "home" in own:
                own["home"] = renamed.get(own["home"], own["home"])
            graph.add_node(name, **own, kind=kind)
        drawn_at = {renamed[n]: point for n, point in drawn_at.items() if n in renamed}
        place_nodes(graph, table, self.columns, drawn_at, self.coordinates)
        return renamed

    def _add_links(self, graph: Graph, network: Network, names: dict[str, str]) -> Table:
        table = self._table("link", [(f"{a} to {b}", own) for a, b, own in network.links])
        attributes = link_attributes(graph, table, self.columns)
        for (a, b, _), own in zip(network.links, attributes, strict=True):
            for end in (end for end in (a, b) if end not in names):
                raise desim.InputError(
                    f"{self.path}: the link from {a!r} to {b!r} names a node {end!r} that isn't "
                    f"listed. {suggestion(end, names)}"
                )
            graph.add_edge(names[a], names[b], **own)
        return table

    def _table(self, part: str, rows: list[tuple[str, dict[str, object]]]) -> Table:
        places = [f"{part} {name}" for name, _ in rows]
        return table_of_records(self.path, f"{part} attribute", [own for _, own in rows], places)


def _with_junctions(table: Table, kinds: list[str], notes: list[str]) -> list[str]:
    """The Topology Zoo marks as a `hyperedge` a point where lines meet and nothing stands."""
    marked = [False] * len(kinds)
    if column := table.find("hyperedge"):
        marked = [text.casefold() in ("1", "true") for text in table.texts(column, optional=True)]
    usual = ["switch" if is_junction else "server" for is_junction in marked]
    if junctions := sum(mark and not kind for mark, kind in zip(marked, kinds, strict=True)):
        notes.append(f"Junctions (hyperedge), read as switches: {junctions:,}")
    return [kind or otherwise for kind, otherwise in zip(kinds, usual, strict=True)]
