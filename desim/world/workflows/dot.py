"""DOT as DAGGEN writes it: a node's `size` is in operations, and an edge's is in bytes.

pydot's parser takes minutes on a large workflow, and Graphviz's needs a C library.
Everything here raises ValueError with the remedy.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..._plumbing.errors import suggestion
from ...scenario import units
from .fixed import Outline

_STRING = r'"(?:[^"\\]|\\.)*+"'
_ID = rf"(?:{_STRING}|[-+]?[\w.]++(?:(?<=\d[eE])[-+]\d++)?+)"
_ATTRIBUTE = re.compile(rf"({_ID})\s*+=\s*+({_ID}|<.*?>(?=\s*+[,;\]]))", re.S)
_COMMENT = re.compile(rf"({_STRING})|//[^\n\r]*|/\*.*?\*/|^[ \t]*#[^\n\r]*", re.S | re.M)
_START = re.compile(rf"\s*(?:strict\s+)?(di)?graph\b\s*(?:{_ID})?\s*\{{", re.I)
_STATEMENT = re.compile(
    rf"[\s;]*+(?:{_ID}\s*+=\s*+{_ID}|(?P<nodes>{_ID}(?:\s*+->\s*+{_ID})*+)\s*+"
    rf"(?P<attributes>(?:\[(?:{_ATTRIBUTE.pattern}|[\s,;])*+\]\s*+)*+))",
    re.S,
)
_NODE = re.compile(_ID, re.S)


def read_dot(text: str) -> Outline:
    """Read the text of a DOT file as a graph of stages."""
    cycles: dict[str, float] = {}
    edges: dict[tuple[str, str], float] = {}
    named: dict[str, bool] = {}  # whether each node has a size of its own
    usual: dict[str, str | None] = {"node": None, "edge": None, "graph": None}
    repeats, has_alpha = 0, False
    for nodes, attributes in _statements(text):
        size, has_alpha = attributes.get("size"), has_alpha or "alpha" in attributes
        if nodes[0].casefold() in usual:
            usual[nodes[0].casefold()] = size or usual[nodes[0].casefold()]
            continue
        names = list(map(_unquoted, nodes))
        for name in names:
            if name not in named and usual["node"] and (size is None or len(names) > 1):
                cycles[name] = _amount(usual["node"], f"the stage {name!r}")
        if len(names) == 1 and size is not None:
            if named.get(names[0]):
                raise ValueError(f"Two stages are named {names[0]!r}. Rename one.")
            cycles[names[0]] = _amount(size, f"the stage {names[0]!r}")
            named[names[0]] = True
        for name in names:
            named.setdefault(name, False)
        for edge in pairwise(names):
            label = f"the edge {edge[0]} -> {edge[1]}"
            bits = 8 * _amount(size or usual["edge"] or "0", label)
            repeats += edge in edges
            if edges.setdefault(edge, bits) != bits:
                raise ValueError(f"There are two sizes for {label}. Keep one.")

    _require_sizes(named, cycles, edges)
    index = {name: number for number, name in enumerate(cycles)}
    notes = ["an operation is one cycle" + ", and alpha is unused" * has_alpha]
    notes += [f"{repeats:,} edges are repeated, and count once"] * bool(repeats)
    return Outline(
        list(cycles),
        list(cycles.values()),
        [None] * len(cycles),
        [(index[earlier], index[later]) for earlier, later in edges],
        list(edges.values()),
        notes=notes,
    )


def _statements(text: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yield each statement's nodes, still in their quotes, and its attributes."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n") + " ", text)
    if not (start := _START.match(text)):
        raise ValueError("Expected WfFormat JSON, or DOT that starts with `digraph {`.")
    if not start[1]:
        raise ValueError("The graph's edges have no direction. Write `digraph`, and `->`.")
    place = start.end()
    while statement := _STATEMENT.match(text, place):
        place = statement.end()
        if statement["nodes"]:
            pairs = _ATTRIBUTE.findall(statement["attributes"])
            attributes = {_unquoted(key).casefold(): _unquoted(value) for key, value in pairs}
            yield _NODE.findall(statement["nodes"]), attributes
    if not (rest := text[place:].strip().lstrip("; \t\r\n")):
        raise ValueError("It ends before the graph's closing brace. Is the file complete?")
    if rest.rstrip(";") != "}":
        rest = rest.removeprefix("}").strip()
        line = text.count("\n", 0, text.rindex(rest)) + 1
        raise ValueError(
            f"Line {line} can't be read from {rest.splitlines()[0][:40]!r} on. Write one graph "
            'without subgraphs, of nodes like a [size="1e9"] and edges like a -> b [size="500"].'
        )


def _unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if word.startswith('"') else word


def _amount(size: str, of: str) -> float:
    try:
        amount = units.NUMBER.parse(size)
    except ValueError as error:
        raise ValueError(f"The size of {of} is {size!r}. {error}") from None
    if amount < 0:
        raise ValueError(f"The size of {of} is {size}. It can't be negative.")
    return amount


def _require_sizes(
    named: dict[str, bool], cycles: dict[str, float], edges: dict[tuple[str, str], float]
) -> None:
    for name in named:
        if name not in cycles:
            edge = next((f", which {a} -> {b} names," for a, b in edges if name in (a, b)), "")
            remedy = f" {suggestion(name, cycles)}" if cycles and edge else ""
            raise ValueError(
                f'The stage {name!r}{edge} has no size. Declare it as {name} [size="1e9"].{remedy}'
            )
