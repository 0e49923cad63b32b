"""Reads a log of real tasks."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from .._plumbing.arrays import Columns, Floats, Ints
from .._plumbing.errors import InputError
from ..scenario import units
from ..scenario.columns import Column
from ..scenario.demand import LogColumns
from .tables import Table, read_table
from .tables.delimited import plain

# For each key of [tasks.columns], the column's usual name and what it measures.
_QUANTITIES = {
    "size": ("size_bits", units.SIZE),
    "cycles": ("cycles", units.CYCLES),
    "cycles_per_bit": ("cycles_per_bit", units.NUMBER),
    "deadline": ("deadline_s", units.TIME),
}
_UNIX_TIMES_FROM_S = 1e8


@dataclass(frozen=True)
class Labels:
    """A column of names. Names that differ only in letter case are one."""

    column: str
    names: list[str]
    codes: Ints


@dataclass(frozen=True)
class Log:
    """Rows are in the file's order."""

    table: Table
    arrival_s: Floats
    fields: Columns  # by the keys of _QUANTITIES, where the file has them
    devices: Labels | None
    classes: Labels | None


def read_log(path: Path, columns: LogColumns) -> Log:
    stamp = path.stat() if path.is_file() else None
    return _read_log(path, columns, stamp and (stamp.st_mtime_ns, stamp.st_size))


@lru_cache(maxsize=1)  # every episode and every seed asks for the same file
def _read_log(path: Path, columns: LogColumns, stamp: object) -> Log:
    mapped = [column.name for _, column in columns if column]
    usual = ["arrival_s", "arrival", "device", *(name for name, _ in _QUANTITIES.values())]
    table = read_table(path, [*mapped, *usual])
    table.require_rows("tasks")
    fields = {}
    for key, (name, dimension) in _QUANTITIES.items():
        if column := _locate(table, key, name, getattr(columns, key), mapped):
            fields[key] = _quantities(table, key, column, dimension)
    if "deadline" in fields:
        name = columns.deadline.name if columns.deadline else "deadline_s"
        table.refuse(fields["deadline"] == 0, table.require(name), "It must be more than zero.")
    devices, classes = (
        _labels(table, _locate(table, key, key, getattr(columns, key), mapped))
        for key in ("device", "task_class")
    )
    return Log(table, _arrivals(table, columns.arrival), fields, devices, classes)


def _locate(
    table: Table, key: str, usual: str, mapping: Column | bool | None, mapped: list[str]
) -> Column | None:
    if isinstance(mapping, Column):
        return mapping.model_copy(update={"name": table.require(mapping.name)})
    if mapping is False:
        return None
    if name := table.find(usual):
        return Column(name=name, scale=1)
    known = {plain(name) for name in (*mapped, *(name for name, _ in _QUANTITIES.values()))}
    for name in table.header:
        if plain(name).startswith(plain(key)) and plain(name) not in known:
            raise InputError(
                f"{table.path} has a column {name!r} but no {usual!r}. To use it, map it as "
                f"tasks.columns.{key}, with its unit. To ignore it, set that to false."
            )
    return None


def _quantities(table: Table, key: str, column: Column, dimension: units.Dimension) -> Floats:
    try:
        factor = column.factor(dimension)
    except ValueError as error:
        raise InputError(f"tasks.columns.{key}: {error}") from None
    values = table.numbers(column.name)
    table.refuse(values < 0, column.name, "It can't be negative.")
    return values * factor if factor >= 1 else values / (1 / factor)


def _arrivals(table: Table, mapping: Column | None) -> Floats:
    name = (
        table.require(mapping.name)
        if mapping
        else table.require("arrival_s", "arrival", "timestamp")
    )
    if table.holds_timestamps(name):
        return table.seconds_since_first(name)
    column = mapping or Column(name=name, scale=1 if plain(name) == "arrivals" else None)
    times = _quantities(table, "arrival", column.model_copy(update={"name": name}), units.TIME)
    return times - times.min() if times.min() >= _UNIX_TIMES_FROM_S else times


def _labels(table: Table, column: Column | None) -> Labels | None:
    if column is None:
        return None
    codes, spellings = pd.factorize(table.texts(column.name))
    names: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda name: (len(name), name.casefold(), name)):
        names.setdefault(spelling.casefold(), spelling)
    index = {name: code for code, name in enumerate(names)}
    recode = np.array([index[spelling.casefold()] for spelling in spellings])
    return Labels(column.name, list(names.values()), recode[codes])
