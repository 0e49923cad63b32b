"""The servers table."""

import struct
from collections.abc import Callable

import numpy as np
import pyarrow as pa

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
        self._rows += _pack(*row)
        if len(self._rows) > _BYTES_IN_A_BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._rows = np.frombuffer(self._rows, _ROW), bytearray()
        names = list(_ROW.names or ())
        columns = [(self._names if name == "server" else numbers)(rows[name]) for name in names]
        self._write(pa.RecordBatch.from_arrays(columns, names))
