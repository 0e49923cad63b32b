"""What every way of giving a class's tasks their graphs has in common."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..._plumbing.arrays import Array, Floats

RngOf = Callable[[str], np.random.Generator]


class Drawn(NamedTuple):
    """Columns, with a row for each task."""

    workflow: Array
    cycles: Floats
    result_bits: Floats


Draw = Callable[[Floats, Floats], Drawn]  # from the next tasks' `size` and `result_size`


class Source(Protocol):
    numbers: float  # in one task's values, if they are its own
    size_bits: float  # of a task whose class has no `size`

    def mean_transfer_bits(self, size_bits: float) -> float:
        """Over a task's inputs and edges."""

    def drawing(self, rng_of: RngOf, *, ahead: bool) -> Draw:
        """`ahead` draws in batches of a fixed length, so that a run's end changes no draw."""


def batch_length(numbers: float) -> int:
    return int(np.clip(2**18 / max(numbers, 1), 1, 1024))
