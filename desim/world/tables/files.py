"""Makes a table of a file, or of the nodes or links that a file lists."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..._plumbing.errors import InputError
from ...scenario.columns import Heading
from .delimited import read_delimited
from .parquet import read_parquet
from .table import Table
from .text import plain


def read_table(path: Path, landmarks: Sequence[str | Heading]) -> Table:
    """A Parquet file, or delimited text whose header has a column named as one of `landmarks`.

    If one of those is a position, the text needs no header.
    """
    suffix = path.suffix.casefold()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV.")
    if suffix in (".parquet", ".pq"):
        table = read_parquet(path)
    else:
        names = [mark if isinstance(mark, str) else mark.name for mark in landmarks]
        table = read_delimited(path, list(filter(None, names)), needs_header=None not in names)
    table.require_no_totals()
    return table


def table_of_records(
    path: Path, noun: str, records: Sequence[Mapping[str, Any]], places: Sequence[str]
) -> Table:
    """Each record is a row, and has its own attributes in its own spelling."""
    header: dict[tuple[str, int], str] = {}
    columns: dict[tuple[str, int], list[str]] = {}
    for row, record in enumerate(records):
        for name, value in record.items():
            if value is None or value == "" or value != value:  # the last is NaN
                continue
            key = plain(name), 0
            while key in columns and columns[key][row]:  # one record has two spellings of it
                key = key[0], key[1] + 1
            if key not in columns:
                header[key], columns[key] = name, [""] * len(records)
            columns[key][row] = str(value)
    # A first column of nothing gives the table its length, should no record have an attribute.
    cells = [
        pd.Series(c, dtype="string[pyarrow]") for c in ([""] * len(records), *columns.values())
    ]
    return Table(path, ["", *header.values()], cells, places.__getitem__, noun=noun, used={""})
