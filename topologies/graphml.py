"""Reads GraphML. networkx and igraph both lose nested nodes, and make nodes of misspelt ends."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from .network import Network, Record


def read_graphml(path: Path) -> Network:
    """Raises ValueError with what is wrong."""
    try:
        root = parse(path).getroot()
    except (ParseError, LookupError) as error:
        raise ValueError(error) from None
    if len(graphs := root.findall("{*}graph")) != 1:
        raise ValueError(f"it has {len(graphs)} graphs, and must have one")
    if root.find(".//{*}hyperedge") is not None:
        raise ValueError("desim takes no hyperedge. Draw it as a switch with links")
    keys = _Keys(root)
    network = Network("GraphML, in the encoding that it declares")
    for graph in root.iterfind(".//{*}graph"):
        for node in graph.iterfind("{*}node"):
            name = _required(node, "id")
            is_box = node.find("{*}graph") is not None or "yfiles.foldertype" in node.attrib
            network.nodes.append((name, keys.record(node, None if is_box else "node")))
            network.boxes += [name] * is_box
            if (shape := node.find("{*}data//{*}Geometry")) is not None:
                x, y, width, height = (
                    float(shape.get(n, 0)) for n in ("x", "y", "width", "height")
                )
                network.drawn_at[name] = complex(x + width / 2, y + height / 2)
        usual = str(graph.get("edgedefault") == "directed")
        for edge in graph.iterfind("{*}edge"):
            ends = [_required(edge, "source"), _required(edge, "target")]
            if edge.get("directed", usual).casefold() in ("true", "1"):
                network.directed = True
            elif usual == "True":
                ends.sort()  # so that two such links aren't taken for the two ways of one
            network.links.append((ends[0], ends[1], keys.record(edge, "edge")))
    return network


class _Keys:
    """The attributes that the file declares."""

    def __init__(self, root: Element) -> None:
        self._names: dict[str, str] = {}
        self._defaults: dict[str, Record] = {"node": {}, "edge": {}}
        for key in root.iterfind("{*}key"):
            name = self._names[_required(key, "id")] = key.get("attr.name", key.attrib["id"])
            for part, defaults in self._defaults.items():
                if key.get("for", "all") in (part, "all"):
                    defaults[name] = key.findtext("{*}default", "").strip()

    def record(self, element: Element, with_defaults_of: str | None) -> Record:
        record = dict(self._defaults[with_defaults_of]) if with_defaults_of else {}
        for data in element.iterfind("{*}data"):
            if (key := _required(data, "key")) not in self._names:
                raise ValueError(f"it uses the key {key!r}, which it doesn't declare")
            if not len(data):
                record[self._names[key]] = (data.text or "").strip()
        drawn = (element.findtext(f"{{*}}data//{{*}}{part}Label") for part in ("Node", "Edge"))
        if not any(name.casefold() == "label" and value for name, value in record.items()):
            record["label"] = next(filter(None, drawn), "")
        return record


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise ValueError(f"a <{element.tag.rpartition('}')[2]}> has no {name}")
    return value.strip()
