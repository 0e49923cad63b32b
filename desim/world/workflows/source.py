"""What every way of giving a class's tasks their graphs has in common."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..._plumbing.arrays import Array, Floats

RngOf = Callable[[str], np.random.Generator]


class Drawn(NamedTuple):
    """The graphs of some tasks, with the sums of each one's cycles and results."""

    workflow: Array
    cycles: Floats
    result_bits: Floats


Draw = Callable[[Floats, Floats], Drawn]  # from the next tasks' `size` and `result_size`


class Source(Protocol):
    """Where the tasks of one class get their graphs from."""

    numbers: float  # in one task's values, if they are its own
    size_bits: float  # of a task whose class has no `size`

    def mean_transfer_bits(self, size_bits: float) -> float:
        """Return the mean size of the inputs and edges of a task that has `size_bits`."""

    def drawing(self, rng_of: RngOf, *, ahead: bool) -> Draw:
        """Return a function that draws the graphs of the next tasks.

        With `ahead` it draws in batches of a fixed length, so that the run's length changes no
        draw.
        """


def batch_length(numbers: float) -> int:
    """Return how many tasks to draw at once, if each takes so many random numbers."""
    return int(np.clip(2**18 / max(numbers, 1), 1, 1024))
