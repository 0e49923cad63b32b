"""Reads some rows of a run's tables as NumPy columns, one row group at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array, Bools, Floats
from ..trace.arrow import to_numpy
from ..trace.codes import NONE
from ..trace.run import Run
from ..trace.storage import RowGroup
from .names import Vocabulary, names_of, once_per_run
from .table import Table, concat, is_among

Where = Callable[[Table], Array]
Ranges = tuple[Any, Any]  # the least and the greatest value, or an array of each


def read(
    run: Run, table: str, columns: Sequence[str], where: Where | None = None, **ranges: Ranges
) -> Table:
    """The rows for which `where` holds, as they were written. `names_of` numbers their names.

    The keywords say within which ranges some columns of those rows lie, so that most of a long
    table needn't be read. They don't select rows.
    """
    return concat(chunks(run, table, columns, where, **ranges))


def chunks(
    run: Run, table: str, columns: Sequence[str], where: Where | None = None, **ranges: Ranges
) -> Iterator[Table]:
    """What `read` returns, in pieces. The first is empty, so that there always is one."""
    stored, decoder = run.stored(table), _decoder(run)
    nothing = _Decoded(lambda name: [pa.nulls(0, stored.schema.field(name).type)], decoder)
    yield nothing.only(*columns)
    is_wanted = np.ones(len(stored), bool)
    for name, (least, greatest) in ranges.items():
        is_wanted &= _overlap(stored.bounds(name), np.ravel(least), np.ravel(greatest))
    for row_group in stored.row_groups(np.flatnonzero(is_wanted).tolist()):
        group = _Decoded(row_group, decoder)
        if where is None:
            yield group.only(*columns)
        elif len(rows := np.flatnonzero(where(group))):
            yield Table(**{name: group.column(name)[rows] for name in columns})


def among(numbers: Array) -> Where:
    """Selects the rows that are about those tasks."""
    return lambda rows: is_among(rows.task, numbers)


def _overlap(bounds: Floats, least: Array, greatest: Array) -> Bools:
    """Whether each pair of bounds overlaps any of the ranges."""
    order = least.argsort()
    reach = np.append(np.nan, np.maximum.accumulate(greatest[order]))
    overlaps: Bools = reach[least[order].searchsorted(bounds[:, 1], "right")] >= bounds[:, 0]
    return overlaps


class _Decoder:
    """Each row group has its own list of names, which as a rule is that of the one before."""

    def __init__(self, vocabularies: dict[str, Vocabulary]) -> None:
        self._vocabularies = vocabularies
        self._latest: dict[str, tuple[pa.Array, Array]] = {}

    def __call__(self, name: str, column: pa.Array) -> Array:
        if name not in self._vocabularies:
            return to_numpy(column)
        if not len(listed := column.dictionary):
            return np.full(len(column), NONE, np.int32)
        if name not in self._latest or not listed.equals(self._latest[name][0]):
            self._latest[name] = (
                listed,
                self._vocabularies[name].numbers([*listed.to_pylist(), None]),
            )
        return self._latest[name][1].take(to_numpy(column.indices))


@once_per_run
def _decoder(run: Run) -> _Decoder:
    return _Decoder(names_of(run).by_column)


class _Decoded(Table):
    """A row group whose columns are decoded when they are first used."""

    def __init__(self, row_group: RowGroup, decoder: _Decoder) -> None:
        self._row_group, self._decoder = row_group, decoder

    def __getattr__(self, name: str) -> Array:
        vars(self)[name] = column = self.column(name)
        return column

    def column(self, name: str) -> Array:
        """It isn't kept, since a large plant's row group has millions of rows."""
        kept: Array | None = vars(self).get(name)
        if kept is not None:
            return kept
        pieces = [self._decoder(name, piece) for piece in self._row_group(name)]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
