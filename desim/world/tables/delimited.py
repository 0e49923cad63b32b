"""Splits delimited text into a header and columns of text, and keeps each row's line number."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from ..._plumbing.arrays import Ints
from ..._plumbing.errors import InputError
from ...scenario.documents import read_bytes

_DELIMITERS = ",;\t|"
_LINES_ABOVE_A_HEADER = 50
_ROWS_AT_A_TIME = 10_000


class Delimited(NamedTuple):
    header: list[str]
    cells: pd.DataFrame
    lines: Ints
    delimiter: str


def plain(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def decode(path: Path) -> str:
    if not (data := read_bytes(path)):
        raise InputError(f"{path} is empty.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return unicodedata.normalize("NFC", text or "")


def read_delimited(path: Path, landmarks: Sequence[str]) -> Delimited:
    """The header is the first line that has a column named as one of `landmarks`."""
    text = io.StringIO(decode(path), newline=None)
    header, delimiter, above = _find_header(text, path, landmarks)
    while not header[-1]:
        header.pop()
    lines: list[int] = []
    rows = _rows(text, delimiter, len(header), path, above, lines)
    columns = range(len(header))
    chunks = [pd.DataFrame([], columns=columns, dtype="string[pyarrow]")]
    while chunk := list(islice(rows, _ROWS_AT_A_TIME)):
        chunks.append(pd.DataFrame(chunk, columns=columns, dtype="string[pyarrow]"))
    cells = pd.concat(chunks, ignore_index=True)
    return Delimited(header, cells, np.array(lines, dtype=np.int64), delimiter)


def _find_header(
    text: io.StringIO, path: Path, landmarks: Sequence[str]
) -> tuple[list[str], str, int]:
    wanted = set(map(plain, landmarks))
    widest: list[str] = []
    found = None
    for number in range(1, _LINES_ABOVE_A_HEADER + 1):
        line = text.readline()[:100_000]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            cells = [cell.strip() for cell in cells]
            widest = max(widest, cells, key=len)
            # A title may name a column too, but the header names more of them.
            score = len(wanted.intersection(map(plain, cells))), sum(map(bool, cells))
            if score[0] and (found is None or score > found[0]):
                found = score, cells, delimiter, number, text.tell()
    if found is None:
        raise InputError(
            f"{path} has no header with a column named {' or '.join(landmarks[:8])}. "
            f"Its widest first line has: {', '.join(widest)[:200] or 'nothing'}. "
            "Add a header, or map your own names under `columns`."
        )
    _, header, delimiter, above, position = found
    text.seek(0)
    shapes = [_shape(text.readline(), delimiter) for _ in range(above + 1)]
    if any(shapes[-1]) and shapes[-1] in shapes[: above - 1]:
        number = shapes.index(shapes[-1]) + 1
        raise InputError(f"{path}, line {number}: This row is above the header. Move it below.")
    text.seek(position)
    return header, delimiter, above


def _shape(line: str, delimiter: str) -> list[bool]:
    """Which cells of a line start with a number."""
    return [bool(re.match(r'[\s"+-]*\d', cell)) for cell in line.split(delimiter)]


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
                            f"{path}, line {line}: The row has {len(row)} cells and the header "
                            f"{width}. Complete or remove it, and quote any cell that holds "
                            f"{delimiter!r}."
                        )
                    row = row[:width]
                if joined.count("\n") and joined.count(delimiter) >= max(width - 1, 1):
                    raise csv.Error("a quote runs on over the next rows")
                lines.append(line)
                yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotes.") from None
