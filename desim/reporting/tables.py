"""A table of the page. Its script sorts it, and keeps all of its columns in sight."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from .. import views
from ..analysis.spans import ROUNDING_S


class Cell(NamedTuple):
    """For a cell that is more than its text."""

    text: str
    value: float = math.nan  # to sort by
    shows: tuple[str, object] | None = None  # the "task", "node" or "outage" that a click leads to
    bar: Sequence[tuple[str, str, float]] = ()  # each piece's style, name and share of the width


class Table(NamedTuple):
    name: str
    title: str
    rows: Sequence[Sequence[Cell | str]]  # the header first. Without any, nothing is shown
    names: int = 1  # the first columns, which hold words and are aligned left
    notes: Sequence[str] = ()
    choices: Sequence[str] = ()  # buttons that pick out rows. The first is pressed
    groups: Sequence[str] = ()  # for each row, the choices that show it
    styles: Sequence[str] = ()  # for each row
    is_sortable: bool = False
    at_first: int = 10  # so many rows are shown until the reader asks for all
    key: Sequence[tuple[str, str]] = ()  # the style and the meaning of each colour of its bars


def count(number: object) -> Cell:
    return Cell(f"{number:,.0f}", float(number)) if pd.notna(number) else Cell("")  # type: ignore


def pieces_bar(row: dict[object, float], longest_s: float) -> Cell:
    """Where the time of a task, or of a group of them, went."""
    pieces = [(piece, name) for piece, name in views.PIECES.items() if row[piece] > ROUNDING_S]
    return Cell("", bar=[(piece, name, row[piece] / longest_s) for piece, name in pieces])


def pieces_key(table: pd.DataFrame) -> list[tuple[str, str]]:
    return [(own, name) for own, name in views.PIECES.items() if (table[own] > ROUNDING_S).any()]
