"""Tables of NumPy columns, and groups of their rows.

A missing number is NaN. A missing name, or a row that isn't there, is NONE.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._plumbing.arrays import Array, Bools, Ints
from ..trace.codes import NONE


class Table:
    """Columns of one length. `table.name` is a column, and `table[rows]` a table of some rows."""

    def __init__(self, **columns: Array) -> None:
        vars(self).update(columns)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array: ...

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Array | slice) -> "Table":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # once, and not for each column
        return Table(**{name: column[rows] for name, column in vars(self).items()})

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.tolist() for column in vars(self).values()), strict=True)

    def only(self, *names: str) -> "Table":
        return Table(**{name: getattr(self, name) for name in names})

    def assign(self, **columns: Any) -> "Table":
        """A table with these columns too. A single value stands in each row."""
        return Table(**vars(self) | {n: np.broadcast_to(c, len(self)) for n, c in columns.items()})

    def sorted_by(self, *names: str) -> "Table":
        """Rows that tie keep their order."""
        return self[np.lexsort([getattr(self, name) for name in reversed(names)])]


def concat(tables: Iterable[Table]) -> Table:
    """The rows of all, with the columns of the first."""
    tables = list(tables)
    return Table(**{n: np.concatenate([getattr(t, n) for t in tables]) for n in vars(tables[0])})


def pick(values: Array, rows: Ints, missing: Any = np.nan) -> Array:
    """`values[rows]`, and `missing` for a row that is NONE."""
    return np.where(rows == NONE, missing, values[rows] if len(values) else missing)


def filled(values: Array, otherwise: Array | float) -> Array:
    """`values`, and `otherwise` where they are NaN."""
    return np.where(np.isnan(values), otherwise, values)


def is_among(values: Array, numbers: Array) -> Bools:
    """For whole numbers, which NumPy would else sort unless they lie close together."""
    return np.isin(values, numbers, kind="table")


class Groups:
    """The rows that agree in all of some columns of whole numbers.

    Groups are numbered in the order of those columns, and a group's rows keep their order.
    `number` has each row's group, and `firsts` and `lasts` each group's first and last row.
    """

    def __init__(self, *columns: Array) -> None:
        keys = _combined(columns)
        self._order = np.argsort(keys, kind="stable")
        is_first = np.diff(keys[self._order], prepend=-1) != 0
        self._starts = np.flatnonzero(is_first)
        self._ends = np.append(self._starts, len(keys))[1:]
        self._sorted_number = is_first.cumsum() - 1
        self.number = self._by_row(self._sorted_number)
        self.firsts: Ints = self._order[self._starts]
        self.lasts: Ints = self._order[self._ends - 1]

    def split(self) -> list[Ints]:
        """The rows of each group."""
        return np.split(self._order, self._ends)[:-1]

    def sums(self, values: Array) -> Array:
        """Each group's sum, in which NaN counts as nothing."""
        return np.bincount(self.number, filled(values, 0), len(self.firsts))

    def largest(self, values: Array) -> Ints:
        """Each group's first row with its largest value. NaN is less than any other."""
        values = filled(values, -np.inf)
        is_largest = values == np.maximum.reduceat(values[self._order], self._starts)[self.number]
        return self.next(is_largest, or_own=True)[self.firsts]

    def any(self, flags: Bools) -> Bools:
        """For each row, whether any row of its group is flagged."""
        return (self.sums(flags) > 0)[self.number]

    def count_so_far(self, flags: Bools) -> Ints:
        """For each row, the flagged rows of its group up to and including it."""
        counts = np.append(0, flags[self._order].cumsum())
        return self._by_row(counts[1:] - counts[self._starts][self._sorted_number])

    def next(self, flags: Bools | None = None, *, or_own: bool = False) -> Ints:
        """For each row, the nearest later one of its group, or the nearest that is flagged."""
        places = self._places(flags, len(self._order))
        places = np.minimum.accumulate(places[::-1])[::-1]
        places = places[1:-1] if or_own else places[2:]
        return self._rows_at(places, places < self._ends[self._sorted_number])

    def previous(self, flags: Bools | None = None, *, or_own: bool = False) -> Ints:
        """As `next`, but among the earlier rows."""
        places = np.maximum.accumulate(self._places(flags, NONE))
        places = places[1:-1] if or_own else places[:-2]
        return self._rows_at(places, places >= self._starts[self._sorted_number])

    def _places(self, flags: Bools | None, nowhere: int) -> Ints:
        """The flagged rows' places in the sorted order, with `nowhere` before and after all."""
        places = np.arange(len(self._order))
        places = places if flags is None else np.where(flags[self._order], places, nowhere)
        return np.concatenate([[nowhere], places, [nowhere]])

    def _rows_at(self, places: Ints, is_found: Bools) -> Ints:
        return self._by_row(np.where(is_found, self._order.take(places, mode="clip"), NONE))

    def _by_row(self, in_sorted_order: Ints) -> Ints:
        values = np.empty_like(in_sorted_order)
        values[self._order] = in_sorted_order
        return values


def _combined(columns: Sequence[Array]) -> Ints:
    """A number from 0 up for each row, which sorts as the columns do."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns if len(keys) else ():
        least = int(column.min())
        if (digits := int(column.max()) - least + 1) > 1:
            if (int(keys.max()) + 1) * digits > np.iinfo(np.int64).max:
                keys = Groups(keys).number
            keys = keys * digits + np.subtract(column, least, dtype=np.int64)
    return keys


def distinct(*columns: Array) -> tuple[Ints, list[tuple[int, ...]]]:
    """Each row's index into a list of the rows that differ, and that list."""
    groups = Groups(*columns)
    return groups.number, list(zip(*(own[groups.firsts].tolist() for own in columns), strict=True))


def find(table: Table, among: Table, *names: str) -> Ints:
    """For each row of `table`, the first of `among` that agrees with it in these columns."""
    groups = Groups(*vars(concat([among.only(*names), table])).values())
    rows = groups.firsts[groups.number[len(among) :]]
    return np.where(rows < len(among), rows, NONE)
