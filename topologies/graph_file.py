"""A network from a GraphML, GML, node-link JSON or CSV file."""

import io
import json
import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

import desim
from desim.scenario.documents import read_bytes
from desim.scenario.fields import AnyCase, File, default
from desim.scenario.topology import Graph
from desim.world.positions import LATITUDE, LONGITUDE, Origin, X, Y
from desim.world.tables.delimited import decode, plain

from .attributes import Names, add_links, filled_in, translate


class GraphFile(desim.Topology):
    """A GraphML, GML, node-link JSON or CSV file of your own network."""

    path: File
    columns: Names = default({})
    coordinates: Annotated[Literal["metres", "degrees"], AnyCase] | None = None

    def build(self, rng: np.random.Generator) -> Graph:
        suffix = self.path.suffix.casefold()
        if suffix in (".csv", ".tsv", ".txt"):
            graph: Graph = nx.MultiGraph()
            table = add_links(graph, self.path, self.columns)
            self.columns.require_used(set(map(plain, table.header)), self.path)
            return graph
        if suffix not in _READERS:
            raise desim.InputError(f"{self.path} must end in {', '.join(_READERS)} or .csv.")
        try:
            source = _READERS[suffix](self.path)
        except desim.InputError:
            raise
        except (
            nx.NetworkXError,
            ParseError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
        ) as error:
            raise desim.InputError(f"{self.path} is not valid {suffix[1:]}: {error}") from None
        graph = nx.MultiDiGraph() if source.is_directed() else nx.MultiGraph()
        # GraphML keeps the values that most nodes or links share apart from them.
        shared = {part: source.graph.get(f"{part}_default", {}) for part in ("node", "edge")}
        nodes = {node: shared["node"] | own for node, own in source.nodes(data=True)}
        links = [(a, b, shared["edge"] | own) for a, b, own in source.edges(data=True)]
        present = {
            plain(key) for own in (*nodes.values(), *(link[2] for link in links)) for key in own
        }
        self.columns.require_used(present, self.path)
        self.columns.require_mapped(chain(*nodes.values()), ["cpu"], self.path)
        self.columns.require_mapped(
            chain(*(own for *_, own in links)), ["rate", "latency"], self.path
        )
        graph.add_nodes_from((node, translate(own, self.columns)) for node, own in nodes.items())
        graph.add_edges_from((a, b, translate(own, self.columns)) for a, b, own in links)
        self._place(graph, nodes)
        return graph

    def _place(self, graph: Graph, nodes: dict[Any, dict[str, Any]]) -> None:
        notes = graph.graph["notes"] = []
        found = {node: place for node, own in nodes.items() if (place := _position(node, own))}
        if len(found) < len(nodes):
            notes.append(f"Nodes without coordinates: {len(nodes) - len(found)}")
        if not found:
            return
        points = np.array([point for point, _ in found.values()])
        units = {self.coordinates or unit for _, unit in found.values()}
        if len(units) > 1:
            raise desim.InputError(
                f"{self.path} mixes kinds of coordinates. Use one for all nodes."
            )
        could_be_degrees = abs(points.real).max() <= 180 and abs(points.imag).max() <= 90
        if units == {"degrees"} and not could_be_degrees:
            raise desim.InputError(f"{self.path} has a longitude past 180 or a latitude past 90.")
        if units == {None} and could_be_degrees:
            if any(plain(graph.nodes[node].get("kind")) == "device" for node in found):
                raise desim.InputError(
                    f'`pos` in {self.path} is ambiguous. Set coordinates to "metres" or "degrees".'
                )
            notes.append("`pos` read as longitude and latitude, unless topology.coordinates is set")
            units = {"degrees"}
        if units == {"degrees"}:
            origin = graph.graph["origin"] = Origin.amid(points)
            points = origin.project(points)
        for node, point in zip(found, points.tolist(), strict=True):
            graph.nodes[node]["pos"] = (point.real, point.imag)


def _position(node: object, attributes: dict[str, Any]) -> tuple[complex, str | None] | None:
    """A node's coordinates, and their unit if their names give it."""
    given = filled_in(attributes)
    try:
        for unit, axes in (("degrees", (LONGITUDE, LATITUDE)), ("metres", (X, Y))):
            values = [
                [given[plain(name)] for name in names if plain(name) in given] for names in axes
            ]
            if all(values):
                return complex(float(values[0][0]), float(values[1][0])), unit
        if "pos" in given:
            pos = given["pos"]
            x, y = pos.strip("()[] ").split(",") if isinstance(pos, str) else pos
            return complex(float(x), float(y)), None
    except (TypeError, ValueError):
        raise desim.InputError(f"The coordinates of node {node!r} are not two numbers.") from None
    return None


def _read_graphml(path: Path) -> Graph:
    graph: Graph = nx.read_graphml(io.BytesIO(read_bytes(path)), force_multigraph=True)
    return graph


def _read_gml(path: Path) -> Graph:
    # networkx wants ASCII, and refuses parallel links unless the file announces them.
    text = decode(path).encode("ascii", "xmlcharrefreplace").decode()
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    graph: Graph = nx.parse_gml(text.splitlines(), label="id")
    return graph


def _read_node_link(path: Path) -> Graph:
    data = json.loads(decode(path)) | {"multigraph": True}
    graph: Graph = nx.node_link_graph(data, edges="edges" if "edges" in data else "links")
    if len(graph) != len(data["nodes"]):
        raise ValueError("two nodes have one id, or a link names a node that isn't listed")
    return graph


_READERS = {
    ".graphml": _read_graphml,
    ".xml": _read_graphml,
    ".gml": _read_gml,
    ".json": _read_node_link,
}
