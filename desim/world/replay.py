"""Reads a log of real tasks."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from .._plumbing.arrays import Columns, Floats, Ints
from .._plumbing.errors import InputError
from ..scenario import units
from ..scenario.columns import Column, Mapped
from ..scenario.demand import LogColumns
from .tables import Table, plain, read_table
from .workflows.dependencies import Dependencies, read_dependencies

# For each key of [tasks.columns], the column's usual name and what it measures.
_QUANTITIES = {
    "size": ("size_bits", units.SIZE),
    "cycles": ("cycles", units.CYCLES),
    "cycles_per_bit": ("cycles_per_bit", units.NUMBER),
    "deadline": ("deadline_s", units.TIME),
    "result_size": ("result_bits", units.SIZE),
}
_USUAL_NAMES = [name for name, _ in _QUANTITIES.values()]


@dataclass(frozen=True)
class Labels:
    """A column of names, as `codes` that index `names`. Letter case makes no difference."""

    column: str
    names: list[str]
    codes: Ints


@dataclass(frozen=True)
class Log:
    """What a log says about its tasks, in SI units and in the order of the file's rows."""

    table: Table
    arrival_s: Floats
    fields: Columns  # by the keys of _QUANTITIES, where the file has them
    devices: Labels | None
    classes: Labels | None
    dependencies: Dependencies | None


def read_log(path: Path, columns: LogColumns) -> Log:
    """Read a task log, or return the last one again if its file has not changed since."""
    stamp = path.stat() if path.is_file() else None
    return _read_log(path, columns, stamp and (stamp.st_mtime_ns, stamp.st_size))


@lru_cache(maxsize=1)  # every episode and every seed asks for the same file
def _read_log(path: Path, columns: LogColumns, stamp: object) -> Log:
    mapped = [column for _, column in columns if column]
    usual = ["arrival_s", "arrival", "timestamp", "device", *_USUAL_NAMES]
    table = read_table(path, [*mapped, *usual])
    table.require_rows("tasks")
    taken = {table.require(column) for column in mapped}
    found = {
        key: column
        for key, (name, _) in _QUANTITIES.items()
        if (column := _locate(table, key, name, getattr(columns, key), taken))
    }
    if "cycles" in found and "cycles_per_bit" in found:
        if columns.cycles and columns.cycles_per_bit:
            raise InputError("tasks.columns: Map cycles or cycles_per_bit, not both.")
        del found["cycles" if columns.cycles_per_bit else "cycles_per_bit"]
    fields = {key: _amounts(table, key, column) for key, column in found.items()}
    devices, classes = (
        _labels(table, key, _locate(table, key, key, getattr(columns, key), taken))
        for key in ("device", "task_class")
    )
    arrival_s = _arrivals(table, columns.arrival)
    return Log(table, arrival_s, fields, devices, classes, _dependencies(table, columns, taken))


def _dependencies(table: Table, columns: LogColumns, taken: set[str]) -> Dependencies | None:
    column = _locate(table, "depends_on", "depends_on", columns.depends_on, taken)
    if column is None:
        if columns.task:
            raise InputError("tasks.columns.task: Only a column depends_on needs it. Remove it.")
        return None
    for key, own in (("depends_on", column), ("task", columns.task)):
        if own and (own.unit or own.scale):
            raise InputError(f"tasks.columns.{key}: Names have no unit or scale. Remove it.")
    ids = [n for n in map(table.find, ("task", "id", "task_id")) if n and n not in taken]
    if columns.task:
        ids = [table.require(columns.task)]
    if len(ids) > 1:
        raise InputError(
            f"{table.path} has the columns {ids[0]!r} and {ids[1]!r}. Map the one whose ids "
            f"{table.require(column)!r} names as tasks.columns.task."
        )
    return read_dependencies(table, table.require(column), ids[0] if ids else None)


def _locate(table: Table, key: str, usual: str, mapping: Mapped, taken: set[str]) -> Column | None:
    """Return the column that `key` is mapped to, or else the one with its `usual` name, or None.

    A column that only resembles the key is refused, since the user may count on its being read.
    """
    if mapping is not None:
        return mapping or None
    if (name := table.find(usual)) and name not in taken:
        return Column(name=name, scale=1 if key in _QUANTITIES else None)
    known = set(map(plain, (*taken, *_USUAL_NAMES)))
    for name in table.header:
        if plain(name).startswith(plain(key)) and plain(name) not in known:
            unit = ", with its unit" if key in ("size", "deadline", "result_size") else ""
            raise InputError(
                f"{table.path} has a column {name!r} but no {usual!r}. To use it, map it as "
                f"tasks.columns.{key}{unit}. To ignore it, set that to false."
            )
    return None


def _amounts(table: Table, key: str, column: Column) -> Floats:
    values = table.quantities(column, _QUANTITIES[key][1], f"tasks.columns.{key}")
    table.refuse(values < 0, table.require(column), "It can't be negative.")
    if key == "deadline":
        table.refuse(values == 0, table.require(column), "It must be more than zero.")
    return values


def _arrivals(table: Table, column: Column | None) -> Floats:
    if column is None:
        name = table.require("arrival_s", "arrival", "timestamp")
        column = Column(name=name, scale=1 if plain(name) == "arrivals" else None)
    times = table.instants(column, "tasks.columns.arrival")
    table.refuse(times < 0, table.require(column), "It can't be negative.")
    return times


def _labels(table: Table, key: str, column: Column | None) -> Labels | None:
    if column is None:
        return None
    if column.unit or column.scale:
        raise InputError(f"tasks.columns.{key}: Names have no unit or scale. Remove it.")
    heading = table.require(column)
    codes, spellings = pd.factorize(table.texts(heading))
    names: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda name: (len(name), name.casefold(), name)):
        names.setdefault(spelling.casefold(), spelling)
    index = {name: code for code, name in enumerate(names)}
    recode = np.array([index[spelling.casefold()] for spelling in spellings])
    return Labels(heading, list(names.values()), recode[codes])
