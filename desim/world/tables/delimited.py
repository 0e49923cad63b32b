"""Splits delimited text into a header and columns of text, and keeps each row's line number."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..._plumbing.errors import InputError
from .header import LINES_TO_SEARCH, find_header
from .table import Table
from .text import read_text

_ROWS_AT_A_TIME = 10_000


def read_delimited(path: Path, landmarks: Sequence[str], *, needs_header: bool) -> Table:
    content, encoding = read_text(path)
    text = io.StringIO(content, newline=None)
    first_lines = list(islice(text, LINES_TO_SEARCH)) or [""]
    names, width, delimiter, above = find_header(
        first_lines, path, landmarks, optional=not needs_header
    )
    text.seek(sum(map(len, first_lines[:above])))
    lines: list[int] = []
    rows = _rows(text, delimiter, width, path, above, lines)
    chunks = [pd.DataFrame([], columns=range(width), dtype="string[pyarrow]")]
    while chunk := list(islice(rows, _ROWS_AT_A_TIME)):
        chunks.append(pd.DataFrame(chunk, columns=range(width), dtype="string[pyarrow]"))
    cells, numbers = pd.concat(chunks, ignore_index=True), np.array(lines)
    return Table(
        path,
        names or [str(position) for position in range(1, width + 1)],
        [column for _, column in cells.items()],
        lambda row: f"line {numbers[row]}",
        encoding if names else f"{encoding}, with no header",
        delimiter=delimiter,
        has_header=bool(names),
    )


def _rows(
    text: io.StringIO, delimiter: str, width: int, path: Path, above: int, lines: list[int]
) -> Iterator[list[str]]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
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
