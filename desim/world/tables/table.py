"""A table whose columns are found by name and read as text, numbers or times, cell by cell."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array, Floats
from ..._plumbing.errors import InputError, suggestion
from ...scenario import units
from ...scenario.columns import Column, Heading
from ...scenario.extras import DIMENSIONS, LABEL
from . import times, totals
from .numbers import MARKS, are_plain, fits, read_numbers, read_plain, split_units
from .text import plain

_UNIX_TIMES_FROM_S = 1e8
_ROWS_TO_JUDGE_BY = 1000
_AS_NUMBERS = {"true": "1", "false": "0", **dict.fromkeys(("na", "n/a", "nan", "null"), "")}


@dataclass(eq=False)
class Table:
    """The columns of a user's file, which are found by name and read as text, numbers or times.

    A cell that can't be read raises InputError with the file, the line and the column. The table
    remembers which columns were read, so that `notes` can list the others.
    """

    path: Path
    header: list[str]  # without a header in the file, the positions
    cells: list["pd.Series[Any]"]  # by column: text, numbers, durations or timestamps
    place: Callable[[int], str]  # of a row, such as "line 7"
    read_as: str = ""
    noun: str = "column"
    delimiter: str = ","
    has_header: bool = True
    used: set[str] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def find(self, *names: str | Heading) -> str | None:
        """Return the first of `names` that is a column, as the file spells it, or else None.

        Letter case, spaces and punctuation make no difference. Raises InputError if two columns
        match.
        """
        for wanted in names:
            if isinstance(wanted, Heading) and wanted.position:
                position = wanted.position
                matches = [c for c in self.header if c in self.header[position - 1 : position]]
            else:
                name = plain(str(wanted.name) if isinstance(wanted, Heading) else wanted)
                matches = [column for column in self.header if plain(column) == name]
            if len(matches) > 1:
                twice = f"two {self.noun}s named {matches[0]!r}"
                raise InputError(f"{self.path} has {twice}. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str | Heading) -> str:
        """Return what `find` does, but raise InputError if none of `names` is a column."""
        if (column := self.find(*names)) is not None:
            return column
        wanted = Heading(name=names[0]) if isinstance(names[0], str) else names[0]
        if wanted.position:
            remedy = f"It has {len(self.header)}, counted from 1."
        elif self.has_header:
            remedy = suggestion(str(wanted.name), self.header)
        else:
            remedy = "It has no header, so map each column by its position."
        raise InputError(f"{self.path} has no {self.noun} {wanted.label}. {remedy}")

    def require_rows(self, what: str) -> None:
        """Raise InputError if there is no row. `what` is the plural noun for the rows."""
        if not len(self):
            raise InputError(f"{self.path} has a header but no {what}.")

    def require_no_totals(self) -> None:
        """Raise InputError if the last row, and no other, starts with a word like Total."""
        lasts = ((str(cells.iloc[-1]).strip(), cells) for cells in self.cells if len(cells))
        for column, (label, cells) in zip(self.header, lasts, strict=False):
            if totals.is_label(label) and (cells == cells.iloc[-1]).sum() == 1:
                self.refuse(np.arange(len(self)) == len(self) - 1, column, totals.PROBLEM)
            if any(map(str.isalpha, label)):
                return

    def refuse(self, wrong: Array, column: str, problem: str) -> None:
        """Raise InputError about `column` in the first row for which `wrong` is true, if any is."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = f"{self.noun} {column} = {self._texts(column).iloc[row][:60]!r}"
            raise InputError(f"{self.path}, {self.place(row)}, {cell}: {problem}")

    def notes(self) -> list[str]:
        """Return lines for `desim check` on how the file was read, and which columns were not."""
        notes = [f"{self.path.name}: read as {self.read_as}"] if self.read_as else []
        unused = [
            column or f"number {position}"
            for position, column in enumerate(self.header, 1)
            if column not in self.used
        ]
        if unused:
            notes.append(f"{self.path.name}: unused {self.noun}s: {', '.join(unused)}")
        return notes

    def texts(self, column: str, *, optional: bool = False) -> "pd.Series[str]":
        """Return a column's cells as text, stripped. An empty one is refused unless `optional`."""
        self.used.add(column)
        texts = self._texts(column)
        if not optional:
            self.refuse((texts == "").to_numpy(bool), column, "It is empty. Fill it in.")
        return texts

    def numbers(self, column: str, *, optional: bool = False) -> Floats:
        """Return a column of plain numbers, which may have decimal commas and thousands separators.

        An empty cell is refused or, if `optional`, is NaN.
        """
        return self.quantities(Column(name=column), units.NUMBER, optional=optional)

    def numbers_or_texts(self, column: str) -> Array:
        """Return a column as numbers in SI units if all its filled cells are, and else as text.

        The column doesn't count as used. Ids that are too long for a float stay text.
        """
        texts, cells = self._texts(column), [*self.cells]
        if pd.api.types.is_string_dtype(self._raw(column)):
            known = texts.str.lower().map(_AS_NUMBERS).astype(texts.dtype)
            cells[self.header.index(column)] = known.fillna(texts)
        table = replace(self, cells=cells, used=set())
        numbers = split_units(table._texts(column))[0]
        is_numeric = pd.api.types.is_timedelta64_dtype(self._raw(column)) or any(
            fits(numbers, mark).all() for mark in MARKS
        )
        are_labels = texts.str.fullmatch(f"({LABEL})?").all() and (texts != "").any()
        if is_numeric and not are_labels and not texts.str.fullmatch(r"\d{16,}").any():
            table._numbers_and_units(column, optional=True)  # which refuses what is ambiguous
            for dimension in DIMENSIONS:
                with suppress(InputError):
                    return table.quantities(Column(name=column), dimension, optional=True)
        return texts.to_numpy(object)

    def quantities(
        self, column: Column, dimension: units.Dimension, key: str = "", *, optional: bool = False
    ) -> Floats:
        """Return a column of one `dimension` in SI units.

        A cell's own unit wins over that of `column`. An empty cell is refused or, if `optional`, is
        NaN. Messages name `key` as the place to map the column.
        """
        name = self.require(column)
        numbers, own_units = self._numbers_and_units(name, optional)
        values = np.full(len(self), np.nan)
        for unit in [""] if own_units is None else own_units.unique():
            rows = ~np.isnan(numbers)
            if own_units is not None:
                rows &= (own_units == unit).to_numpy(bool)
            try:
                values[rows] = _in_si_units(numbers[rows], unit, column, dimension)
            except ValueError as error:
                self.refuse(rows, name, f"{error}{_how_to_map(key, column, dimension)}")
        wrong = np.isinf(values) if optional else ~np.isfinite(values)
        self.refuse(wrong, name, "Expected a finite number.")
        return values

    def instants(self, column: Column, key: str = "") -> Floats:
        """Return a column of times in seconds.

        Timestamps, times of day and Unix times count from the earliest. Messages name `key` as the
        place to map the column.
        """
        name = self.require(column)
        if not self._holds_timestamps(name):
            seconds = self.quantities(column, units.TIME, key)
            return seconds - seconds.min() if seconds.min() >= _UNIX_TIMES_FROM_S else seconds
        if column.scale not in (None, 1):
            raise InputError(f"{key}: {name} holds timestamps, which take no scale. Remove it.")
        self.used.add(name)
        raw = self._raw(name)
        cells = self.texts(name) if pd.api.types.is_string_dtype(raw) else raw
        self.refuse(cells.isna().to_numpy(), name, "It is empty. Fill it in.")
        return times.seconds_since_first(cells, lambda rows, why: self.refuse(rows, name, why))

    def _raw(self, column: str) -> "pd.Series[Any]":
        return self.cells[self.header.index(column)]

    def _texts(self, column: str) -> "pd.Series[str]":
        return _as_texts(self._raw(column))

    def _holds_timestamps(self, column: str) -> bool:
        if not pd.api.types.is_string_dtype(self._raw(column)):
            return pd.api.types.is_datetime64_dtype(self._raw(column))
        texts = _as_texts(self._raw(column).head(_ROWS_TO_JUDGE_BY))
        dated = texts.str.contains(r"\d:\d|\d[-/. ]\w+[-/. ]\d|\d, \d{4}").mean() > 0.5
        return bool(dated) and not any(fits(texts, mark).all() for mark in MARKS)

    def _numbers_and_units(
        self, column: str, optional: bool
    ) -> "tuple[Floats, pd.Series[str] | None]":
        self.used.add(column)
        raw = self._raw(column)
        if pd.api.types.is_timedelta64_dtype(raw):
            return raw.to_numpy() / np.timedelta64(1, "s"), pd.Series("s", raw.index)
        if pd.api.types.is_numeric_dtype(raw):
            return raw.to_numpy(float, na_value=np.nan), None
        if pd.api.types.is_string_dtype(raw) and are_plain(raw, decimals=self.delimiter != ";"):
            return read_plain(raw), None  # five times as quickly as what follows
        texts, own_units = split_units(self.texts(column, optional=optional))
        return read_numbers(texts, self._decimal_mark(texts, column)), own_units

    def _decimal_mark(self, texts: "pd.Series[str]", column: str) -> str:
        """Return the decimal mark of a column, and refuse one that could be read in two ways."""
        fitting = {mark: fits(texts, mark) for mark in MARKS}
        marks = [mark for mark in MARKS if fitting[mark].all()]
        if not marks:
            likeliest = max(fitting.values(), key=np.count_nonzero)
            self.refuse(~likeliest, column, "Expected a number, written like the others.")
        unclear = texts.str.contains("[.,]" if self.delimiter == ";" else ",").to_numpy(bool)
        if len(marks) == 2 and unclear.any():
            marks = self._marks_elsewhere
            if len(marks) != 1:
                remedy = "Remove the separator, or add a 0 to the decimals."
                self.refuse(unclear, column, f"It could hold thousands or decimals. {remedy}")
        return marks[0]

    @cached_property
    def _marks_elsewhere(self) -> list[str]:
        """The decimal marks that the file's columns of numbers leave no doubt about."""
        columns = map(self._texts, self.header)
        fitting = ([mark for mark in MARKS if fits(texts, mark).all()] for texts in columns)
        return sorted({marks[0] for marks in fitting if len(marks) == 1})


def _as_texts(cells: "pd.Series[Any]") -> "pd.Series[str]":
    texts = cells.astype("string[pyarrow]").fillna("")
    if pd.api.types.is_float_dtype(cells):
        # Whole numbers that name things turn into floats wherever one of them is missing.
        return texts.str.removesuffix(".0")
    return texts.str.rstrip("\0").str.strip()  # exports of fixed width pad their texts with NULs


def _in_si_units(numbers: Floats, own_unit: str, column: Column, dimension: units.Dimension) -> Any:
    scale = column.scale or 1.0
    if own_unit and scale != 1:
        raise ValueError("It has a unit of its own, so the column takes no scale.")
    numbers = numbers * scale if scale >= 1 else numbers / (1 / scale)  # which rounds correctly
    unit = own_unit or column.unit or (dimension.si_unit if column.scale else "")
    return dimension.convert(numbers, unit)


def _how_to_map(key: str, column: Column, dimension: units.Dimension) -> str:
    if not key or not dimension.si_unit or column.scale:
        return ""
    where = f"position = {column.position}" if column.position else f'name = "{column.name}"'
    return f' Or give the unit of all, as in {key} = {{ {where}, unit = "{dimension.si_unit}" }}.'
