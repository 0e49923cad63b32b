"""Maps what a file calls its attributes and columns to what desim calls them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from desim import InputError
from desim.scenario import units
from desim.scenario.columns import Column
from desim.scenario.fields import Section
from desim.scenario.topology import Graph
from desim.world.tables import Table, read_table
from desim.world.tables.delimited import plain

# For each quantity: desim's name for its number, its dimension, and other names for that number.
_QUANTITIES = {
    "cpu": ("cpu_hz", units.FREQUENCY, ()),
    "rate": ("rate_bps", units.BIT_RATE, ("LinkSpeedRaw",)),
    "latency": ("latency_s", units.TIME, ()),
}
_HINTS = {
    "cpu": ("cpu",),
    "rate": ("rate", "speed", "bandwidth", "capacity"),
    "latency": ("latency",),
}
_WORDS = ("kind", "home", "group", "label")
_SOURCES, _TARGETS = ("source", "from", "src"), ("target", "to", "dst")


class Names(Section):
    """`[topology.columns]`: a file's own names, for its columns or its attributes."""

    id: str | None = None
    source: str | None = None
    target: str | None = None
    kind: str | None = None
    cpu: Literal[False] | Column | None = None
    rate: Literal[False] | Column | None = None
    latency: Literal[False] | Column | None = None

    def numeric(self) -> Iterator[tuple[str, str, float]]:
        """Each name of a plain number, with desim's name for it and the factor between them."""
        for key, (ours, dimension, others) in _QUANTITIES.items():
            yield from ((name, ours, 1.0) for name in (*others, ours))
            if column := getattr(self, key):
                try:
                    yield column.name, ours, column.factor(dimension)
                except ValueError as error:
                    raise InputError(f"columns.{key}: {error}") from None

    def textual(self) -> dict[str, str]:
        """The names of words, and of quantities that carry their own unit, with desim's names."""
        numeric = {plain(name) for name, _, _ in self.numeric()}
        names = {
            name: name
            for name in (*_WORDS, *_QUANTITIES)
            if name not in numeric and getattr(self, name, None) is not False
        }
        return names | ({self.kind: "kind"} if self.kind else {})

    def require_mapped(self, present: Iterable[str], keys: Iterable[str], path: Path) -> None:
        """Refuse to fall back on a default while the file seems to hold that quantity."""
        spellings = {plain(name): name for name in present}
        for key in keys:
            read = {
                key,
                *(plain(old) for old, new, _ in self.numeric() if new == _QUANTITIES[key][0]),
            }
            alike = [name for short, name in spellings.items() if short.startswith(_HINTS[key])]
            if alike and getattr(self, key) is None and read.isdisjoint(spellings):
                raise InputError(
                    f"{path} has {alike[0]!r}, which desim doesn't know. To use it, map it as "
                    f"columns.{key}, with its unit. To ignore it, set that to false."
                )

    def require_used(self, present: set[str], path: Path) -> None:
        for key in _QUANTITIES:
            if (column := getattr(self, key)) and plain(column.name) not in present:
                raise InputError(f"columns.{key} names {column.name!r}, which {path} doesn't have.")


def filled_in(attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes that have a value, by their plain names."""
    return {plain(key): value for key, value in attributes.items() if value not in ("", None)}


def translate(attributes: dict[str, Any], names: Names) -> dict[str, Any]:
    """The attributes of a graph's node or link that desim reads."""
    given = filled_in(attributes)
    ours = {new: given[plain(old)] for old, new in names.textual().items() if plain(old) in given}
    for old, new, factor in names.numeric():
        if (value := given.get(plain(old))) is not None:
            try:
                ours[new] = float(value) * factor
            except (TypeError, ValueError):
                raise InputError(f"The attribute {old} = {value!r} must be a number.") from None
    return ours


def row_attributes(table: Table, names: Names) -> list[dict[str, Any]]:
    """The same for each row of a table. An empty cell leaves the attribute out."""
    columns: dict[str, list[Any]] = {}
    for old, new in names.textual().items():
        if column := table.find(old):
            columns[new] = table.texts(column, optional=True).tolist()
            if new in _QUANTITIES:
                _require_quantities(table, column, columns[new], _QUANTITIES[new][1])
    for old, new, factor in names.numeric():
        if column := table.find(old):
            values = table.numbers(column, optional=True)
            wrong = values < 0 if new == "latency_s" else values <= 0
            table.refuse(wrong, column, "It must be more than zero.")
            columns[new] = ["" if np.isnan(v) else v for v in (values * factor).tolist()]
    return [
        {name: cells[row] for name, cells in columns.items() if cells[row] != ""}
        for row in range(len(table))
    ]


def _require_quantities(table: Table, column: str, texts: list[str], unit: units.Dimension) -> None:
    for text in filter(None, dict.fromkeys(texts)):
        try:
            unit.parse(text)
        except ValueError as error:
            table.refuse(np.array(texts) == text, column, f"{error} Or map it under `columns`.")


def add_links(graph: Graph, path: Path, names: Names) -> Table:
    """Add the rows of an edge list. If `graph` has nodes, the list may name only those."""
    sources = (names.source,) if names.source else _SOURCES
    targets = (names.target,) if names.target else _TARGETS
    table = read_table(path, (*sources, *targets))
    names.require_mapped(table.header, ["rate", "latency"], path)
    closed, known = bool(graph), {str(node).casefold(): node for node in graph}
    ends = []
    for column in (table.require(*sources), table.require(*targets)):
        texts = table.texts(column).tolist()
        unknown = np.array([closed and text.casefold() not in known for text in texts])
        table.refuse(unknown, column, "No server has this id.")
        ends.append([known.setdefault(text.casefold(), text) for text in texts])
    graph.add_edges_from(zip(*ends, row_attributes(table, names), strict=True))
    return table
