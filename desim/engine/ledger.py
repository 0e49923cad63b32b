"""The tasks that are not yet in the trace, as rows of NumPy columns."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._plumbing.arrays import Array, Columns, Ints, read_only
from ..api.allocator import Claim
from ..api.placement import Splits
from ..api.tasks import Finished, Tasks
from ..scenario.timing import decimal_sum
from ..trace import codes
from ..trace.task_columns import Formulas
from .part import Part

_FLOATS = (
    *("arrival_s", "size_bits", "cycles", "deadline_s", "efficiency", "uplink_bps"),
    *("priority", "final_priority", "on_device", "in_cloud", "x_m", "y_m", "fade"),
)
_INTEGERS = ("task", "slot", "device", "home", "task_class", "queue", "final_queue")
_DEMANDS = ("device", "arrival_s", "size_bits", "cycles", "efficiency")
_CLAIMS = ("final_priority", "final_queue", "arrival_s", "deadline_s")
_COUNTED = {codes.REROUTED: "reroutes", codes.FELL_BACK: "fallbacks"}
_TIMES = ("finish_s", "wait_s", "uplink_s", "wired_s", "compute_s", "lost_s")
_COUNTS = ("server", "hops", "reroutes", "fallbacks", "outcome")
_RESULT = np.dtype(
    [(name, "f8") for name in (*_TIMES, "air_s", "device_cycles")]
    + [(name, "i4") for name in _COUNTS],
    align=True,
)

RESULT_BYTES = _RESULT.itemsize
write_result = struct.Struct("8d2i").pack_into
"""Fills a row of `Ledger.results` up to its hops, in order. No other way is half as fast."""
_UNFINISHED = -1.0  # in place of a finish time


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
        self._results["finish_s"][rows] = _UNFINISHED
        self.loaded += count

    def clear(self) -> None:
        self.settled = self.loaded
        self._allocate(1)

    def rows(self, first: int, end: int) -> slice:
        return slice(first - self.base, end - self.base)

    def rows_of(self, ids: range | list[int]) -> slice | Ints:
        if type(ids) is range:
            return slice(ids.start - self.base, ids.stop - self.base)
        return np.array(ids, dtype=np.int64) - self.base

    def homes(self, ids: range | list[int]) -> Sequence[int]:
        home: Sequence[int] = self.cells["home"]
        if type(ids) is range:
            return home[ids.start - self.base : ids.stop - self.base]
        return [home[task - self.base] for task in ids]

    def device(self, task: int) -> int:
        device: int = self.cells["device"][task - self.base]
        return device

    def arrival_s(self, task: int) -> float:
        arrival_s: float = self.cells["arrival_s"][task - self.base]
        return arrival_s

    def due_s(self, task: int) -> float:
        """A task's deadline, on the clock."""
        row = task - self.base
        return decimal_sum(self.cells["arrival_s"][row], self.cells["deadline_s"][row])

    def claim(self, task: int, work: float) -> Claim:
        row, (priority, queue, arrival_s, deadline_s) = task - self.base, self._claims
        since_s = arrival_s[row]
        fields = task, work, priority[row], queue[row], since_s, since_s + deadline_s[row]
        return tuple.__new__(Claim, fields)  # twice as fast as its constructor

    def record_splits(self, ids: range | list[int], splits: Splits) -> None:
        rows = self.rows_of(ids)
        self.columns["on_device"][rows] = splits.on_device
        self.columns["in_cloud"][rows] = splits.in_cloud

    def note_setback(self, task: int, outcome: int) -> None:
        """A task's outcome is the worst that any of its parts has met."""
        row, counts = task - self.base, self._counts
        counts["outcome"][row] = max(counts["outcome"][row], outcome)
        if outcome in _COUNTED:
            counts[_COUNTED[outcome]][row] += 1

    def record_drop(self, task: int, parts: list[Part]) -> None:
        self.note_setback(task, codes.DROPPED)
        write_result(
            self.results,
            (task - self.base) * RESULT_BYTES,
            *[math.nan] * len(_TIMES),
            sum(part.air_s for part in parts),
            sum(part.device_cycles for part in parts),
            parts[0].server if parts else codes.NONE,
            sum(part.hops for part in parts),
        )

    def tasks(self, ids: range | list[int]) -> Tasks:
        return Tasks(self._visible, self.rows_of(ids), len(ids))

    def finished(self, ids: range | list[int]) -> Finished:
        columns, rows = self._visible, self.rows_of(ids)

        def raw(name: str) -> Array:
            return columns[name][rows]

        return Finished(self._formulas, raw)

    def first_unfinished(self) -> int:
        finish_s = self._results["finish_s"][self.rows(self.settled, self.loaded)]
        # Usually the answer is near the start, and a long backlog needn't be read to find it.
        for start in range(0, len(finish_s), 65536):
            if (window := finish_s[start : start + 65536] == _UNFINISHED).any():
                return self.settled + start + int(window.argmax())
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
        everything = columns | {name: results[name] for name in _RESULT.names or ()}
        self._visible = {name: read_only(column) for name, column in everything.items()}
        # A memoryview reads one cell several times faster than an array does.
        self.cells: dict[str, Any] = {name: column.data for name, column in columns.items()}
        self.demands = [self.cells[name] for name in _DEMANDS]
        self._claims = [self.cells[name] for name in _CLAIMS]
        self._counts: dict[str, Any] = {name: results[name].data for name in _COUNTS}
        self.results = results.view(np.uint8).data
