"""Links from a table with a row for each."""

from pathlib import Path

import numpy as np

from desim import InputError
from desim.api.topology import ColumnNames, Graph, Table, read_table

from .link_labels import add_labelled_rates

SOURCES, TARGETS = ("source", "from", "src"), ("target", "to", "dst")


def read_links(path: Path, names: ColumnNames) -> Table:
    return read_table(path, [*names.either("source", *SOURCES), *names.either("target", *TARGETS)])


def end_columns(table: Table, names: ColumnNames) -> tuple[str, str]:
    sources, targets = names.either("source", *SOURCES), names.either("target", *TARGETS)
    return table.require(*sources), table.require(*targets)


def add_links(graph: Graph, table: Table, names: ColumnNames) -> None:
    """If `graph` has nodes, the table may name only those."""
    closed, known = bool(graph), {str(node).casefold(): node for node in reversed(list(graph))}
    columns, ends = end_columns(table, names), []
    for column in columns:
        texts = table.texts(column).tolist()
        unknown = np.array([closed and text.casefold() not in known for text in texts])
        table.refuse(unknown, column, "No node has this id.")
        ends.append([t if t in graph else known.setdefault(t.casefold(), t) for t in texts])
    if table.has_header and names.source and any(name.casefold() in known for name in columns):
        raise InputError(
            f"{table.path} has no header: its first line is a link. Add a header, or map "
            "columns by position, as in columns = { source = 1, target = 2 }."
        )
    graph.add_edges_from(zip(*ends, link_attributes(graph, table, names), strict=True))


def link_attributes(graph: Graph, table: Table, names: ColumnNames) -> list[dict[str, object]]:
    links = names.attributes(table, ["link"] * len(table))
    if names.rate is not False:
        graph.graph["notes"] += add_labelled_rates(table, links)
    return links
