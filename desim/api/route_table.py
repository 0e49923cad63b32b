"""A figure for each pair of servers, of which only the rows that are read are worked out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._plumbing.arrays import Array, read_only


class RouteTable:
    """A read-only matrix, indexed `[home, server]` like an array."""

    def __init__(self, size: int, dtype: type, row_of: Callable[[int], Array]) -> None:
        self.shape = (size, size)
        self._row_of = row_of
        self._matrix: Array = np.empty(self.shape, dtype)
        self._visible = read_only(self._matrix)
        self._missing = np.ones(size, dtype=bool)
        self._complete = False

    def __getitem__(self, index: Any) -> Any:
        if not self._complete:
            rows = index[0] if isinstance(index, tuple) else index
            if np.count_nonzero(self._missing[rows]):
                self._fill(rows)
        return self._visible[index]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype=dtype, copy=copy)

    def _fill(self, rows: Any) -> None:
        wanted = np.zeros_like(self._missing)
        wanted[rows] = True
        for row in np.flatnonzero(wanted & self._missing).tolist():
            self._matrix[row] = self._row_of(row)
            self._missing[row] = False
        self._complete = not self._missing.any()
