"""Builds Arrow columns from the engine's arrays, in bulk."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Array


def numbers(values: Array, present: Array | None = None) -> pa.Array:
    """A column of `values`, missing where `present` is false."""
    # From buffers, because pyarrow.array would import pandas, and that costs a third of a second.
    values = np.require(values, requirements=["C", "A"])
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    valid = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(data)])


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
