"""A table whose columns are found by name and read as text, numbers or times, cell by cell."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ..._plumbing.arrays import Array, Floats, Ints
from ..._plumbing.errors import InputError, suggestion
from .delimited import plain, read_delimited

_SPACES = " \u00a0\u202f\u2009'\u2019"
_NUMBER = r"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+)(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = _NUMBER.replace(r"\d", "[0-9]")  # other scripts' digits would pass, and then not convert
_PATTERNS = {".": _NUMBER.format("," + _SPACES, "."), ",": _NUMBER.format("." + _SPACES, ",")}


class Table:
    def __init__(
        self, path: Path, header: list[str], cells: pd.DataFrame, lines: Ints | None, delimiter: str
    ) -> None:
        self.path, self.header = path, header
        self._cells, self._lines, self._delimiter = cells, lines, delimiter

    def __len__(self) -> int:
        return len(self._cells)

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, as the file spells it."""
        for name in names:
            matches = [column for column in self.header if plain(column) == plain(name)]
            if len(matches) > 1:
                raise InputError(f"{self.path} has two columns named {name!r}. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        if (column := self.find(*names)) is None:
            remedy = suggestion(names[0], self.header)
            raise InputError(f"{self.path} has no column {names[0]!r}. {remedy}")
        return column

    def require_rows(self, what: str) -> None:
        if not len(self):
            raise InputError(f"{self.path} has a header but no {what}.")

    def refuse(self, wrong: Array, column: str, problem: str) -> None:
        """Raise an error about the first row for which `wrong` is true, if there is one."""
        if wrong.any():
            self._refuse_row(int(wrong.argmax()), column, problem)

    def texts(self, column: str, *, optional: bool = False) -> "pd.Series[str]":
        texts = self._raw(column).astype("string[pyarrow]").fillna("").str.strip()
        if not optional:
            self.refuse((texts == "").to_numpy(bool), column, "It is empty. Fill it in.")
        return texts

    def numbers(self, column: str, *, optional: bool = False) -> Floats:
        """An empty cell is NaN if the column is `optional`."""
        if pd.api.types.is_numeric_dtype(self._raw(column)):
            values: Floats = self._raw(column).to_numpy(float, na_value=np.nan)
        else:
            texts = self.texts(column, optional=optional).str.replace("\u2212", "-")
            values = _read_numbers(texts, self._decimal_mark(texts, column))
        self.refuse(
            np.isinf(values) if optional else ~np.isfinite(values),
            column,
            "Expected a finite number.",
        )
        return values

    def holds_timestamps(self, column: str) -> bool:
        raw = self._raw(column)
        if pd.api.types.is_string_dtype(raw):
            return (
                bool(len(raw))
                and raw.str.contains(r"\d:\d|\d[-/.]\w+[-/.]\d").mean() > 0.5
                and not self._fits(self.texts(column), ",").all()
            )
        return not pd.api.types.is_numeric_dtype(raw)

    def seconds_since_first(self, column: str) -> Floats:
        """Timestamps or times of day, as seconds since the earliest."""
        raw = self._raw(column)
        if not pd.api.types.is_string_dtype(raw):
            readings: list[Any] = [raw]
        else:
            texts = self.texts(column).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
            readings = _read_timestamps(texts)
            if ":" in texts.iloc[0][:3]:
                leaps = readings[0].diff().abs() > pd.Timedelta(hours=12)
                self.refuse(leaps.to_numpy(), column, "It could be on another day. Add dates.")
        best = min(readings, key=lambda times: times.isna().sum())
        self.refuse(best.isna().to_numpy(), column, "Expected a time like 2024-01-31 13:45:00.")
        first, *others = (
            ((times - times.min()) / pd.Timedelta(seconds=1)).to_numpy(float)
            for times in readings
            if times.notna().all()
        )
        for other in others:
            self.refuse(
                other != first, column, "The day could be the month. Write dates like 2024-01-31."
            )
        return np.asarray(first)

    def _raw(self, column: str) -> "pd.Series[str]":
        return self._cells.iloc[:, self.header.index(column)]

    def _refuse_row(self, row: int, column: str, problem: str) -> NoReturn:
        place = f"row {row + 1}" if self._lines is None else f"line {self._lines[row]}"
        value = str(self._raw(column).iloc[row])[:60]
        raise InputError(f"{self.path}, {place}, column {column} = {value!r}: {problem}")

    def _decimal_mark(self, texts: "pd.Series[str]", column: str) -> str:
        fits = {mark: self._fits(texts, mark) for mark in _PATTERNS}
        marks = [mark for mark in fits if fits[mark].all()]
        if not marks:
            likeliest = max(fits.values(), key=np.count_nonzero)
            self.refuse(~likeliest, column, "Expected a number, written like the others.")
        unclear = texts.str.contains("[.,]" if self._delimiter == ";" else ",").to_numpy(bool)
        if len(marks) == 2 and unclear.any():
            marks = self._marks_elsewhere
            if len(marks) != 1:
                remedy = "Remove the separator, or add a 0 to the decimals."
                self.refuse(unclear, column, f"It could hold thousands or decimals. {remedy}")
        return marks[0]

    @cached_property
    def _marks_elsewhere(self) -> list[str]:
        """The decimal marks that the file's columns of numbers leave no doubt about."""
        columns = (self.texts(column, optional=True) for column in self.header)
        fitting = (
            [mark for mark in _PATTERNS if self._fits(texts, mark).all()] for texts in columns
        )
        return sorted({marks[0] for marks in fitting if len(marks) == 1})

    @staticmethod
    def _fits(texts: "pd.Series[str]", mark: str) -> Array:
        return texts.str.fullmatch(f"(?:{_PATTERNS[mark]})?").to_numpy(bool)


def _read_numbers(texts: "pd.Series[str]", mark: str) -> Floats:
    digits = texts.str.replace(f"[{'.,'.replace(mark, '')}+{_SPACES}]", "", regex=True)
    digits = digits.str.replace(",", ".").where(texts != "")
    numbers: Floats = pa.array(digits).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers


def _read_timestamps(texts: "pd.Series[str]") -> "list[pd.Series[pd.Timestamp]]":
    """Every way in which the column could be meant."""
    first = texts.iloc[0]
    if first[:4].isdigit():
        formats = ["ISO8601", "mixed"][: 1 + (first[4:5] != "-")]
    elif first[:3].count(":"):
        texts, formats = "2000-01-01 " + texts, ["mixed"]
    else:
        with warnings.catch_warnings(action="ignore"):
            guesses = {guess_datetime_format(first, dayfirst=order) for order in (False, True)}
        formats = sorted(filter(None, guesses)) or ["ISO8601"]
    return [pd.to_datetime(texts, format=form, utc=True, errors="coerce") for form in formats]


def read_table(path: Path, landmarks: Sequence[str]) -> Table:
    """A Parquet file, or delimited text whose header has a column named as one of `landmarks`."""
    if path.suffix.casefold() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV.")
    if path.suffix.casefold() not in (".parquet", ".pq"):
        return Table(path, *read_delimited(path, landmarks))
    try:
        frame = pd.read_parquet(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read as Parquet: {error}") from None
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Table(path, list(map(str, frame.columns)), frame, None, ",")
