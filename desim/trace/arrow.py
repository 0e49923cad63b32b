"""Turns NumPy arrays into Arrow columns and back.

Both ways go by the buffers, because pyarrow's own would import pandas, which takes about as long
as a small run.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array
from .codes import NONE


def numbers(values: Array, present: Array | None = None) -> pa.Array:
    """A column of `values`, missing where `present` is false."""
    values = np.require(values, requirements=["C", "A"])
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    valid = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(data)])


def to_numpy(column: pa.Array) -> Array:
    """A column of numbers or booleans. A missing float is NaN, and a missing integer NONE."""
    kind, rows = np.dtype(column.type.to_pandas_dtype()), slice(column.offset, None)
    if not len(column):
        return np.empty(0, kind)
    valid, data = column.buffers()
    count = column.offset + len(column)
    values = (_bits(data, count) if kind.kind == "b" else np.frombuffer(data, kind, count))[rows]
    if not column.null_count:
        return values
    return np.where(_bits(valid, count)[rows], values, np.nan if kind.kind == "f" else NONE)


def _bits(buffer: pa.Buffer, count: int) -> Array:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), count=count, bitorder="little").view(bool)


class Categories:
    """Turns indices into a categorical column. A negative index is missing."""

    def __init__(self, names: Sequence[str]) -> None:
        encoded = [name.encode() for name in names]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
        self._names = pa.Array.from_buffers(pa.string(), len(names), buffers)
        self._index_type = np.min_scalar_type(-len(names) - 1)

    def __call__(self, indices: Array) -> pa.Array:
        narrow = indices.astype(self._index_type)
        codes = numbers(narrow, narrow >= 0)
        return pa.DictionaryArray.from_arrays(codes, self._names, safe=False)
