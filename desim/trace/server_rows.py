"""The servers table."""

import struct
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Floats, Ints
from ..world.plant import Plant
from .arrow import Categories, numbers

_ROW = np.dtype(
    [
        *[("slot", "i8"), ("start_s", "f8"), ("server", "i4"), ("up", "?"), ("interrupted", "?")],
        *[("utilisation", "f8"), ("peak_load", "f8"), ("tasks", "i8")],
    ]
)
_pack = struct.Struct("=qdi??ddq").pack
_BYTES_IN_A_BATCH = 1 << 20


class ServerRows:
    def __init__(self, plant: Plant, write: Callable[[pa.RecordBatch], None]) -> None:
        self._names = Categories(plant.server_names)
        self._write = write
        self._rows = bytearray()

    def add(self, *row: object) -> None:
        self._append(_pack(*row))

    def repeat(
        self,
        rows: list[tuple[object, ...]],
        slots: range,
        start_of: Callable[[Ints], Floats],
        drift_s: float,
    ) -> None:
        """Add the same `rows`, which lack the slot and its start, for each of the `slots`."""
        if not rows:
            return
        one_slot = np.frombuffer(b"".join(_pack(0, 0.0, *row) for row in rows), _ROW)
        at_a_time = _BYTES_IN_A_BATCH // one_slot.nbytes + 1
        for first in slots[::at_a_time]:
            some = np.arange(first, min(first + at_a_time, slots.stop))[:, None]
            block = np.tile(one_slot, (len(some), 1))
            block["slot"], block["start_s"] = some, start_of(some) + drift_s
            self._append(block.tobytes())

    def _append(self, packed: bytes) -> None:
        self._rows += packed
        if len(self._rows) > _BYTES_IN_A_BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._rows = np.frombuffer(self._rows, _ROW), bytearray()
        names = list(_ROW.names or ())
        columns = [(self._names if name == "server" else numbers)(rows[name]) for name in names]
        self._write(pa.RecordBatch.from_arrays(columns, names))
