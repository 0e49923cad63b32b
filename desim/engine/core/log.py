"""The events of a run, in the order in which they happen."""

from collections.abc import Callable
from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from ..._plumbing.arrays import Columns

_ROWS: Final = 1 << 14


@final
class EventLog:
    """Collects events, and passes them to `write` in columns that are valid during that call."""

    def __init__(self, write: Callable[[Columns], None]) -> None:
        self._write: Final = write
        self._rows: i64 = 0
        self._time_s: Final = vec[float]([0.0] * _ROWS)
        self._kind: Final = vec[i64]([0] * _ROWS)
        self._task: Final = vec[i64]([0] * _ROWS)
        self._tag: Final = vec[i64]([0] * _ROWS)
        self._node: Final = vec[i64]([0] * _ROWS)
        self._to_node: Final = vec[i64]([0] * _ROWS)
        self._value: Final = vec[float]([0.0] * _ROWS)

    def add(
        self, now: float, kind: i64, task: i64, tag: i64, node: i64, to_node: i64, value: float
    ) -> None:
        """`tag` is a part's part or an outage's cause. `value` depends on the kind."""
        row = self._rows
        self._time_s[row] = now
        self._kind[row] = kind
        self._task[row] = task
        self._tag[row] = tag
        self._node[row] = node
        self._to_node[row] = to_node
        self._value[row] = value
        self._rows = row + 1
        if self._rows == _ROWS:
            self.flush()

    def flush(self) -> None:
        columns: dict[str, object] = {
            "time_s": self._time_s,
            "kind": self._kind,
            "task": self._task,
            "tag": self._tag,
            "node": self._node,
            "to_node": self._to_node,
            "value": self._value,
        }
        rows, self._rows = self._rows, 0
        self._write({name: np.asarray(column)[:rows] for name, column in columns.items()})
