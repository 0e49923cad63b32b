"""What was down when, and so which outage stood in a task's way."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array, Floats, Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..downtimes import STARTS, Thing, downtimes, name_of, thing_of


class Faults:
    """An outage goes by its row of `downtimes`."""

    def __init__(self, run: Run) -> None:
        table = downtimes(run)
        self.things = list(map(thing_of, table["node"].tolist(), table["to_node"].tolist()))
        # The last is for NONE.
        self.names = np.array([*map(name_of, self.things, table["cause"].tolist()), ""], object)
        self._numbers = {thing: n for n, thing in enumerate(dict.fromkeys(self.things))}
        self._number = np.array([self._numbers[thing] for thing in self.things], np.int64)
        self._start_s = table["start_s"].to_numpy(float)
        self._end_s = table["end_s"].astype(float).fillna(math.inf).to_numpy()
        # Complex numbers sort by their real parts first: here by thing, and then by time.
        self._order = np.lexsort((self._start_s, self._number))
        self._keys = (self._number + 1j * self._start_s)[self._order]

    def down_at(self, times_s: Floats) -> list[frozenset[Thing]]:
        def down(time_s: float) -> frozenset[Thing]:
            rows = np.flatnonzero((self._start_s <= time_s) & (time_s < self._end_s))
            return frozenset(self.things[row] for row in rows)

        return list(map(cache(down), times_s.tolist()))

    def numbers_of(self, events: pd.DataFrame) -> pd.Series:
        """Those of the outages that begin in a stretch of whole instants of the events table."""
        starts = events["time_s"][events["kind"].isin(STARTS)]
        first = self._start_s.searchsorted(starts.min())
        return pd.Series(first + np.arange(len(starts)), starts.index)

    def first_on(self, ways: Sequence[Sequence[Thing]], way: Array, time_s: Floats) -> Ints:
        """For each index into `ways`, the outage of the first of its things that was down then."""
        found = np.full(way.shape, NONE)
        numbers = [[self._numbers[t] for t in things if t in self._numbers] for things in ways]
        time_s = np.broadcast_to(time_s, way.shape)
        for place in range(max(map(len, numbers), default=0)):
            number = np.array([own[place] if place < len(own) else NONE for own in numbers])[way]
            asked = (found == NONE) & (number != NONE)
            number, at_s = number[asked], time_s[asked]
            row = self._order[self._keys.searchsorted(number + 1j * at_s, side="right") - 1]
            is_down = (self._start_s[row] <= at_s) & (at_s < self._end_s[row])
            found[asked] = np.where(is_down & (self._number[row] == number), row, NONE)
        return found
