"""Finds the header of delimited text, or finds that there is none."""

import csv
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..._plumbing.errors import InputError
from .text import plain

LINES_TO_SEARCH = 50
_DELIMITERS = ",;\t|"
_NUMBER_OR_TIME = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ ETZ]*(?:[AP]M)?", re.IGNORECASE)
_REMEDY = (
    "Add a header that gives each column a name, or map the columns under `columns` by their "
    "positions, as in { position = 3 }."
)


class Header(NamedTuple):
    """How delimited text is laid out."""

    names: list[str] | None  # None if the file has no header
    width: int
    delimiter: str
    lines: int  # that come before the first row


def find_header(
    lines: Sequence[str], path: Path, landmarks: Sequence[str], *, optional: bool
) -> Header:
    """Find the one of the first `lines` that names the most `landmarks`.

    Unless the header is `optional`, raise InputError if no line names any.
    """
    wanted = set(map(plain, landmarks))
    splits = [
        (number, delimiter, _cells(line, delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
    ]
    number, delimiter, cells = max(
        splits,
        # A title may name a column too, but the header names more of them.
        key=lambda split: (len(wanted.intersection(map(plain, split[2]))), _filled(split[2])),
    )
    named = [cell for cell in cells if plain(cell) in wanted]
    if optional and (not named or _holds_data(cells)):
        return _by_shape(lines)
    if _holds_data(named or cells) and cells != list(map(str, range(len(cells)))):  # as pandas's
        raise InputError(f"{path} has no header: line {number} is a row of data. {_REMEDY}")
    if not named:
        raise InputError(
            f"{path} has no header with a column named {' or '.join(landmarks[:8])}. "
            f"Its widest first line has: {', '.join(cells)[:200] or 'nothing'}. "
            "Add a header, or map your own names or positions under `columns`."
        )
    shapes = [_shape(line, delimiter) for line in (*lines, "")[: number + 1]]
    if any(shapes[-1]) and shapes[-1] in shapes[: number - 1]:
        above = shapes.index(shapes[-1]) + 1
        raise InputError(f"{path}, line {above}: This row is above the header. Move it below.")
    return _header(cells, delimiter, number)


def _by_shape(lines: Sequence[str]) -> Header:
    """With no name to go by, a header is a full line of words above the first that has numbers."""
    body = lines[len(lines) // 2 :]  # below any title
    # The comma comes last, since decimal commas would split every line too.
    delimiter = max(
        reversed(_DELIMITERS), key=lambda mark: sum(len(_cells(line, mark)) > 1 for line in body)
    )
    rows = {number: _cells(line, delimiter) for number, line in enumerate(lines, 1)}
    rows = {number: cells for number, cells in rows.items() if any(cells)}
    width = max((len(_trimmed(cells)) for cells in rows.values()), default=1)
    first_data = next((number for number, cells in rows.items() if _holds_data(cells)), 0)
    above = [n for n, cells in rows.items() if n < first_data and _filled(cells) >= width]
    if len(above) == 1:
        return _header(rows[above[0]], delimiter, above[0])
    titles = takewhile(lambda n: _filled(rows[n]) == 1 < width and not _holds_data(rows[n]), rows)
    return Header(None, width, delimiter, max(titles, default=0))


def _header(cells: list[str], delimiter: str, line: int) -> Header:
    return Header(_trimmed(cells), len(_trimmed(cells)), delimiter, line)


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]


def _holds_data(cells: list[str]) -> bool:
    return any(map(_NUMBER_OR_TIME.fullmatch, cells))


def _shape(line: str, delimiter: str) -> list[bool]:
    """Which cells of a line start with a number."""
    return [bool(re.match(r'[\s"+-]*\d', cell)) for cell in line.split(delimiter)]
