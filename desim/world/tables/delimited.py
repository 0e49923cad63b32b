"""Splits delimited text into a header and columns of text, and keeps each row's line number."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._plumbing.arrays import Ints
from ..._plumbing.errors import InputError
from .header import LINES_TO_SEARCH, Header, find_header
from .table import Table
from .text import read_text

_ROWS_AT_A_TIME = 10_000
_TEXT = pd.StringDtype("pyarrow")


def read_delimited(path: Path, landmarks: Sequence[str], *, needs_header: bool) -> Table:
    """Read a CSV file, whose header is the line that names the most of `landmarks`."""
    text, encoding = read_text(path)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first_lines = [line[0] for line in islice(re.finditer(".*\n|.+", text), LINES_TO_SEARCH)]
    header = find_header(first_lines or [""], path, landmarks, optional=not needs_header)
    text = text[sum(map(len, first_lines[: header.lines])) :]
    cells, lines = _split_in_bulk(text, header) or _split_by_row(text, header, path)
    return Table(
        path,
        header.names or [str(position) for position in range(1, header.width + 1)],
        [column for _, column in cells.items()],
        lambda row: f"line {lines[row]}",
        encoding if header.names else f"{encoding}, with no header",
        delimiter=header.delimiter,
        has_header=bool(header.names),
    )


def _split_in_bulk(text: str, header: Header) -> tuple[pd.DataFrame, Ints] | None:
    """Return the cells and their line numbers, or None unless each line is one whole row.

    Arrow is ten times as quick as the `csv` module. But it takes no surplus empty cells and no
    space before a quote, and can't say on which line a row starts if a cell has several.
    """
    names = list(map(str, range(header.width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    is_filled = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        if '"' in text and pc.any(pc.match_substring_regex(column, r'\n|^ +"')).as_py():
            return None
        if not is_filled.all():
            is_filled |= pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    cells = table.filter(is_filled).to_pandas(types_mapper=lambda _: _TEXT)
    return cells, header.lines + 1 + np.flatnonzero(is_filled)


def _split_by_row(text: str, header: Header, path: Path) -> tuple[pd.DataFrame, Ints]:
    """Return the cells and their line numbers, or refuse the first row that doesn't fit."""
    lines: list[int] = []
    rows, columns = _rows(text, header, path, lines), range(header.width)
    chunks = [pd.DataFrame([], columns=columns, dtype=_TEXT)]
    while chunk := list(islice(rows, _ROWS_AT_A_TIME)):
        chunks.append(pd.DataFrame(chunk, columns=columns, dtype=_TEXT))
    return pd.concat(chunks, ignore_index=True), np.array(lines)


def _rows(text: str, header: Header, path: Path, lines: list[int]) -> Iterator[list[str]]:
    """Yield the rows that aren't blank, and append the line on which each starts to `lines`."""
    _, width, delimiter, above = header
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = above + 1
    try:
        for row in reader:
            if (joined := "".join(row)).strip():
                if len(row) != width:
                    if len(row) < width or "".join(row[width:]).strip():
                        raise InputError(
                            f"{path}, line {line}: The row has {len(row)} cells and the table "
                            f"{width} columns. Complete or remove it, and quote any cell that "
                            f"holds {delimiter!r}."
                        )
                    row = row[:width]
                if joined.count("\n") and joined.count(delimiter) >= max(width - 1, 1):
                    raise csv.Error("a quote runs on over the next rows")
                lines.append(line)
                yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotes.") from None
