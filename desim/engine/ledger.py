"""The tasks that are not yet in the trace, as rows of NumPy columns."""

import struct
from typing import Any

import numpy as np

from ..arrays import Array, Columns, Ints, read_only
from ..scenario.timing import decimal_sum
from ..tasks import Finished, Tasks
from ..trace.task_columns import Formulas

_FLOATS = (
    *("arrival_s", "size_bits", "cycles", "deadline_s", "efficiency", "uplink_bps"),
    *("priority", "final_priority", "on_device", "in_cloud", "x_m", "y_m", "fade"),
)
_INTEGERS = ("task", "slot", "device", "home", "task_class", "queue", "final_queue")
_TIMES = ("finish_s", "wait_s", "uplink_s", "wired_s", "compute_s", "lost_s")
_COUNTS = ("server", "hops", "reroutes", "fallbacks", "outcome", "ended")
_RESULT = np.dtype(
    [(name, "f8") for name in (*_TIMES, "air_s", "device_cycles")]
    + [(name, "i4") for name in _COUNTS]
)

RESULT_BYTES = _RESULT.itemsize
write_result = struct.Struct("=8d6i").pack_into
"""Fills one row of `Ledger.results`, in the order of `_RESULT`. No other way is half as fast."""


class Ledger:
    """Task `i` is row `i - base`. Arrays are replaced and never reused, so old views stay true."""

    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas
        self.base = 0
        self.settled = 0  # the tasks before this one are in the trace
        self.loaded = 0
        self.columns: Columns = {}
        self._results = np.zeros(0, _RESULT)
        self._allocate(1)

    def load(self, block: Columns) -> None:
        count = len(block["arrival_s"])
        if self.loaded + count > self.base + len(self._results):
            self._allocate(2 * (self.loaded - self.settled) + 2 * count)
        rows = self.rows(self.loaded, self.loaded + count)
        self.columns["task"][rows] = np.arange(self.loaded, self.loaded + count)
        for name, column in block.items():
            self.columns[name][rows] = column
        self.loaded += count

    def clear(self) -> None:
        self.settled = self.loaded
        self._allocate(1)

    def rows(self, first: int, end: int) -> slice:
        return slice(first - self.base, end - self.base)

    def rows_of(self, ids: range | list[int]) -> slice | Ints:
        if isinstance(ids, range):
            return slice(ids.start - self.base, ids.stop - self.base)
        return np.array(ids, dtype=np.int64) - self.base

    def due_s(self, task: int) -> float:
        """A task's deadline, on the clock."""
        row = task - self.base
        return decimal_sum(self.cells["arrival_s"][row], self.cells["deadline_s"][row])

    def tasks(self, ids: range | list[int]) -> Tasks:
        return Tasks(self._visible, self.rows_of(ids), len(ids))

    def finished(self, ids: range | list[int]) -> Finished:
        columns, results, rows = self._visible, self._results, self.rows_of(ids)

        def raw(name: str) -> Array:
            return (columns[name] if name in columns else results[name])[rows]

        return Finished(self._formulas, raw)

    def first_unfinished(self) -> int:
        ended = self._results["ended"][self.rows(self.settled, self.loaded)]
        # Usually the answer is near the start, and a long backlog needn't be read to find it.
        for start in range(0, len(ended), 65536):
            if not (window := ended[start : start + 65536]).all():
                return self.settled + start + int(window.argmin())
        return self.loaded

    def _allocate(self, size: int) -> None:
        kept = self.rows(self.settled, self.loaded)
        columns: Columns = {name: np.zeros(size) for name in _FLOATS}
        columns |= {name: np.zeros(size, dtype=np.int64) for name in _INTEGERS}
        columns["splittable"] = np.zeros(size, dtype=bool)
        for name, column in self.columns.items():
            columns[name][: self.loaded - self.settled] = column[kept]
        results = np.zeros(size, _RESULT)
        results[: self.loaded - self.settled] = self._results[kept]
        self.base, self.columns, self._results = self.settled, columns, results
        self._visible = {name: read_only(column) for name, column in columns.items()}
        # A memoryview reads one cell several times faster than an array does.
        self.cells: dict[str, Any] = {name: column.data for name, column in columns.items()}
        self.results = results.view(np.uint8).data
