"""What was down when, and so which outage stood in a task's way."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..._plumbing.arrays import Array, Floats, Ints
from ...trace.codes import CAUSES, NONE
from ...trace.run import Run
from ..names import names_of
from ..outages import Element, downtimes, element_of, name_of
from ..table import filled

Down = frozenset[Element]


class Outages:
    """Finds outages by what went down and when. `names` has each one's, and last one for NONE."""

    def __init__(self, run: Run) -> None:
        table, nodes = downtimes(run), names_of(run).nodes
        ends = zip(table.node.tolist(), table.to_node.tolist(), strict=True)
        self._elements = [element_of(nodes[a], nodes[b]) for a, b in ends]
        causes = (CAUSES[cause] for cause in table.cause.tolist())
        self.names = np.array([*map(name_of, self._elements, causes), ""], object)
        self._numbers = {own: n for n, own in enumerate(dict.fromkeys(self._elements))}
        self._number = np.array([self._numbers[own] for own in self._elements], np.int64)
        self._start_s, self._end_s = table.start_s, filled(table.end_s, math.inf)
        # Complex numbers sort by their real parts first: here by element, and then by time.
        self._order = np.lexsort((self._start_s, self._number))
        self._keys = (self._number + 1j * self._start_s)[self._order]

    def down_at(self, times_s: Floats) -> tuple[Ints, list[Down]]:
        """For each time, an index into a list of the different sets of elements that were down."""
        near = np.flatnonzero((self._start_s <= times_s.max()) & (times_s.min() < self._end_s))
        start_s, end_s = self._start_s[near], self._end_s[near]
        states: dict[Down, int] = {}

        def state(time_s: float) -> int:
            rows = near[(start_s <= time_s) & (time_s < end_s)]
            return states.setdefault(frozenset(self._elements[row] for row in rows), len(states))

        return np.array(list(map(cache(state), times_s.tolist()))), list(states)

    def first_on(self, paths: Sequence[Sequence[Element]], path: Array, time_s: Floats) -> Ints:
        """For each index into `paths`, the outage of the first of its elements that was down."""
        found = np.full(path.shape, NONE)
        numbers = [[self._numbers[e] for e in own if e in self._numbers] for own in paths]
        time_s = np.broadcast_to(time_s, path.shape)
        for place in range(max(map(len, numbers), default=0)):
            number = np.array([own[place] if place < len(own) else NONE for own in numbers])[path]
            asked = (found == NONE) & (number != NONE)
            number, at_s = number[asked], time_s[asked]
            row = self._order[self._keys.searchsorted(number + 1j * at_s, side="right") - 1]
            is_down = (self._start_s[row] <= at_s) & (at_s < self._end_s[row])
            found[asked] = np.where(is_down & (self._number[row] == number), row, NONE)
        return found
