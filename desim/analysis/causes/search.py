"""Dijkstra's search, which goes only as far as it is asked to."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import groupby

from ...trace.codes import NONE

Steps = Callable[[int], Iterable[tuple[int, float]]]  # a node's neighbours, each with its cost


class Search:
    """The cheapest ways from one of `size` numbered nodes.

    SciPy's search always covers the whole plant, and its import takes longer than a small run.
    """

    def __init__(self, start: int, size: int, steps: Steps) -> None:
        self._costs, self._before = array("d", [math.inf]) * size, array("i", [NONE]) * size
        self._costs[start] = 0
        self._settled, self._is_settled = array("i"), bytearray(size)
        self._rest = self._spread(start, steps)

    def nearest_first(self) -> Iterator[int]:
        """The nodes that can be reached. Those that are equally far come by their numbers."""
        for _, nodes in groupby(self._in_order(), self._costs.__getitem__):
            yield from sorted(nodes)

    def path_to(self, end: int) -> list[int]:
        """Both ends included, and empty if there is none."""
        if not (self._is_settled[end] or end in self._rest):
            return []
        path = [end]
        while (end := self._before[end]) != NONE:
            path.append(end)
        return path[::-1]

    def _in_order(self) -> Iterator[int]:
        done = 0
        while done < len(self._settled) or next(self._rest, NONE) != NONE:
            yield self._settled[done]
            done += 1

    def _spread(self, start: int, steps: Steps) -> Iterator[int]:
        costs, before, frontier = self._costs, self._before, [(0.0, -start)]
        while frontier:
            cost, node = heappop(frontier)  # of equals, the one with the highest number
            if self._is_settled[node := -node]:
                continue
            self._is_settled[node] = True
            self._settled.append(node)
            for neighbour, step in steps(node):
                if (through := cost + step) < costs[neighbour]:
                    costs[neighbour], before[neighbour] = through, node
                    heappush(frontier, (through, -neighbour))
            yield node
