"""Exact quantiles of more values than should be kept in memory."""

import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence

import numpy as np

from .._plumbing.arrays import Floats

_CHUNK = 1 << 18


class Quantiles:
    """Values spill to a temporary file. They are read back a chunk at a time."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=16 * _CHUNK)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = 0

    def add(self, values: Floats) -> None:
        self._file.write(values.tobytes())
        self._count += len(values)

    def at(self, fractions: Sequence[float]) -> list[float]:
        """What `numpy.quantile` would give."""
        if not self._count:
            return [math.nan] * len(fractions)
        # Each quantile of the whole lies between the lowest and the highest of the chunks' own.
        lows, highs = np.full(len(fractions), np.inf), np.full(len(fractions), -np.inf)
        for chunk in map(np.sort, self._chunks()):
            ranks = (np.array(fractions) * len(chunk)).astype(int)
            lows = np.minimum(lows, chunk.take(ranks - 2, mode="clip"))
            highs = np.maximum(highs, chunk.take(ranks + 2, mode="clip"))
        return [self._between(*bracket) for bracket in zip(fractions, lows, highs, strict=True)]

    def _between(self, fraction: float, low: float, high: float) -> float:
        up_to_low, inside = 0, []
        for chunk in self._chunks():
            up_to_low += int(np.count_nonzero(chunk <= low))
            inside.append(chunk[(low < chunk) & (chunk < high)])
        ordered = np.concatenate([[low], np.sort(np.concatenate(inside)), [high]])
        rank = fraction * (self._count - 1) - up_to_low + 1
        return float(np.interp(rank, np.arange(len(ordered)), ordered))

    def _chunks(self) -> Iterator[Floats]:
        size = math.ceil(self._count / math.ceil(self._count / _CHUNK))
        self._file.seek(0)
        while data := self._file.read(8 * size):
            yield np.frombuffer(data)
