"""The unfinished parts that are placed on each host, arrived or not, and their cycles."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .._plumbing.arrays import Floats
from .part import Part


class Backlog:
    """By node. It is kept only from its first reading on, since many schedulers never look."""

    def __init__(self, nodes: int, in_flight: Iterable[Mapping[int, Part]]) -> None:
        self.is_kept = False
        self._in_flight = in_flight
        self._parts, self._array = [0] * nodes, np.zeros(nodes)
        self._cycles: Any = self._array.data  # several times faster for one cell

    @cached_property
    def cycles(self) -> Floats:
        self._keep()
        return self._array

    @cached_property
    def parts(self) -> list[int]:
        self._keep()
        return self._parts

    def add(self, parts: Iterable[Part]) -> None:
        counts, cycles = self._parts, self._cycles
        for part in parts:
            node = part.host.node
            counts[node] += 1
            cycles[node] += part.cycles

    def remove(self, part: Part) -> None:
        node = part.host.node
        self._parts[node] = left = self._parts[node] - 1
        # An empty host has exactly no cycles, whatever rounding has left behind.
        self._cycles[node] = self._cycles[node] - part.cycles if left else 0.0

    def _keep(self) -> None:
        if not self.is_kept:
            self.is_kept = True
            for parts in self._in_flight:
                self.add(parts.values())
