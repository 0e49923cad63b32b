"""Reads GML. networkx takes 5e-05 for 5, and igraph refuses numbers that networkx writes."""

import html
import re
from pathlib import Path
from typing import Any

from desim.api.topology import read_text

from .network import Network, Record

Pairs = list[tuple[str, Any]]  # each value is text, or pairs again

_TOKEN = re.compile(r'#[^\r\n]*|"[^"]*"|[\[\]"]|[^\s\[\]"]+')
_KEY = re.compile(r"[^\W\d][\w.-]*")


def read_gml(path: Path) -> Network:
    """Raises ValueError with what is wrong."""
    text, encoding = read_text(path)
    if len(graphs := _lists(_parse(text), "graph")) != 1:
        raise ValueError(f"it has {len(graphs)} graphs, and must have one")
    network = Network(f"GML in {encoding}", _take(_record(graphs[0]), "directed") == "1")
    for node in map(_record, _lists(graphs[0], "node")):
        name = _required(node, "id", "a node")
        network.boxes += [name] * (_take(node, "isgroup") == "1")
        if isinstance(shape := _take(node, "graphics"), dict):
            x, y = _take(shape, "x"), _take(shape, "y")
            if isinstance(x, str) and isinstance(y, str):
                network.drawn_at[name] = complex(float(x), float(y))
        network.nodes.append((name, node))
    for edge in map(_record, _lists(graphs[0], "edge")):
        source, target = (_required(edge, end, "an edge") for end in ("source", "target"))
        network.links.append((source, target, edge))
    return network


def _parse(text: str) -> Pairs:
    open_lists: list[Pairs] = [[]]
    key = None
    for token in _TOKEN.finditer(text):
        if (word := token[0]).startswith("#"):
            continue
        if key is None and word == "]" and len(open_lists) > 1:
            open_lists.pop()
        elif key is None and _KEY.fullmatch(word):
            key = word
        elif key is None or word in ("]", '"'):
            line = len(text[: token.end()].splitlines())
            wanted = "a key" if key is None else f"a value for {key}"
            raise ValueError(f"line {line} has {word[:40]} where {wanted} should be")
        else:
            value: Any = [] if word == "[" else html.unescape(word.strip('"')).strip()
            open_lists[-1].append((key, value))
            if word == "[":
                open_lists.append(value)
            key = None
    if key or len(open_lists) > 1:
        raise ValueError("it ends before its last ]")
    return open_lists[0]


def _lists(pairs: Pairs, name: str) -> list[Pairs]:
    return [value for key, value in pairs if key.casefold() == name and isinstance(value, list)]


def _record(pairs: Pairs) -> Record:
    """A key that comes several times, as in `pos 1 pos 2`, holds a list."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(dict(value) if isinstance(value, list) else value)
    return {key: own[0] if len(own) == 1 else own for key, own in values.items()}


def _take(record: Record, name: str) -> Any:
    key = name if name in record else next((k for k in record if k.casefold() == name), name)
    return record.pop(key, None)


def _required(record: Record, name: str, owner: str) -> str:
    if not isinstance(value := _take(record, name), str):
        raise ValueError(f"{owner} has no {name}, or several")
    return value
