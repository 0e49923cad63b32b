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
    """Read a CSV or Parquet file as a `Table`.

    `landmarks` are names of columns that the file may have, and the header of a CSV file is the
    line with the most of them. If one is a position, the file needs no header. The encoding and the
    delimiter are found out. Raises InputError, with the line, if the file can't be read or ends in
    a row of totals.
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
    """Make a `Table` of dicts, such as the attributes of a graph's nodes, with a row for each.

    Keys that differ only in letter case or punctuation share a column. In error messages, `path` is
    the file, `noun` the word for a column, and `places` says where each record is.
    """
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
