"""Reads which rows of a task log wait for which."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..._plumbing.arrays import Ints
from ..._plumbing.errors import InputError, suggestion
from ...scenario.stages import require_no_cycle, require_size
from ..tables import Table

_NOTHING = {"", "-", "none", "null", "na", "n/a", "nan", "<na>"}
# An id may hold spaces and some punctuation, so the weaker separators apply only where needed.
_SEPARATORS = re.compile(r"[,;|\n\r\t]"), re.compile(r"\s+"), re.compile(r"[+&/:]")
_WRAPPING = " \t\r\n[](){}'\""


@dataclass(frozen=True)
class Dependencies:
    """The edges from `earlier` to `later` rows of a log, which are numbered in the file's order."""

    column: str
    ids: list[str]
    earlier: Ints
    later: Ints
    group: Ints  # for each row, a number that it shares with the rows that are connected to it


def read_dependencies(table: Table, column: str, id_column: str | None) -> Dependencies | None:
    """Read the ids that each row waits for, or return None if no row waits for another."""
    cells = table.texts(column, optional=True).tolist()
    if all(cell.strip(_WRAPPING).casefold() in _NOTHING for cell in cells):
        return None
    if id_column is None:
        raise InputError(
            f"{table.path} has a column {column!r}, but no column 'task' or 'id' with the ids "
            "that it names. Map one as tasks.columns.task. To ignore the dependencies, set "
            "tasks.columns.depends_on to false."
        )
    ids = table.texts(id_column).tolist()
    rows: dict[str, int] = {}
    for row, name in enumerate(ids):
        if (first := rows.setdefault(_key(name), row)) != row:
            _refuse(
                table, row, id_column, f"This is also the id of {table.place(first)}. Change one."
            )
    edges: list[tuple[int, int]] = []
    for row, cell in enumerate(cells):
        try:
            edges += [(other, row) for other in dict.fromkeys(_rows_in(cell, rows))] if cell else ()
        except KeyError as error:
            remedy = suggestion(name := error.args[0], ids[:10_000])
            _refuse(table, row, column, f"No row has the id {name!r}. {remedy}")
    if not edges:
        return None
    earlier, later = np.array(edges).T
    return Dependencies(column, ids, earlier, later, _groups(table, ids, earlier, later))


def _key(name: str) -> str:
    """Return an id as it is compared. 7.0 is 7, since whole numbers are often saved as decimals."""
    return whole if (whole := name.removesuffix(".0")).isdigit() else name.casefold()


def _rows_in(text: str, rows: Mapping[str, int], level: int = 0) -> list[int]:
    """Return the rows whose ids a cell lists. Raises KeyError with an id that no row has."""
    bare = text.strip(_WRAPPING)
    for spelling in (text.strip(), bare):
        if (row := rows.get(_key(spelling))) is not None:
            return [row]
    if bare.casefold() in _NOTHING:
        return []
    if level == len(_SEPARATORS):
        raise KeyError(bare)
    parts = _SEPARATORS[level].split(text)
    return [row for part in parts for row in _rows_in(part, rows, level + 1)]


def _groups(table: Table, ids: list[str], earlier: Ints, later: Ints) -> Ints:
    """Number the sets of connected rows, and refuse one that has a cycle or is too large."""
    graph = coo_array((np.ones(len(later)), (earlier, later)), shape=(len(ids), len(ids))).tocsr()
    _, knot = connected_components(graph, connection="strong")
    after: dict[str, list[str]] = {}
    for edge in np.flatnonzero(knot[earlier] == knot[later]):  # those that lie on a cycle
        after.setdefault(ids[later[edge]], []).append(ids[earlier[edge]])
    try:
        require_no_cycle(after)
    except ValueError as error:
        raise InputError(f"{table.path}: {error}") from None

    group: Ints = connected_components(graph, connection="weak")[1].astype(np.int64)
    stages = np.bincount(group)
    edges = np.bincount(group[later], minlength=len(stages))
    for largest in (stages.argmax(), edges.argmax()):
        try:
            require_size(stages[largest], edges[largest])
        except ValueError as error:
            first = ids[(group == largest).argmax()]
            raise InputError(f"{table.path}, the task that {first!r} is part of: {error}") from None
    return group


def _refuse(table: Table, row: int, column: str, problem: str) -> None:
    table.refuse(np.arange(len(table)) == row, column, problem)
