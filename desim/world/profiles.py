"""How an arrival rate changes with the time of day."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..model import Value
from ..scenario import Scenario
from ..scenario.timing import DAY_S


class Profile:
    """The profile of a source whose rate is constant, and the base of those that change.

    A source keeps a clock of its own, which runs faster the higher its rate is. So it draws at a
    constant rate in its own time, and converts the results to the run's.
    """

    peak = 1.0

    def factor(self, time_s: Value) -> Value:
        """Return the factor on the rate at a time of the run."""
        return 1.0

    def own_time(self, time_s: Value) -> Value:
        """Return the source's own time at a time of the run."""
        return time_s

    def run_time(self, own_s: Value) -> Value:
        """Invert `own_time`. Where the clock stands still, return the time when it goes on."""
        return own_s


class DailyProfile(Profile):
    """A rate whose factor changes at the same times of every day."""

    def __init__(self, factors: Mapping[float, float], start_s: float) -> None:
        """`factors` hold from each time of day on, and the run starts at `start_s`."""
        changes = sorted(((time_s - start_s) % DAY_S, factor) for time_s, factor in factors.items())
        if changes[0][0] > 0:
            changes.insert(0, (0.0, changes[-1][1]))
        self._from_s, self._factors = np.array(changes).T
        lengths_s = np.diff(self._from_s, append=DAY_S) * self._factors
        self._own_from_s = np.append(0, lengths_s.cumsum()[:-1])
        self._own_day_s = float(lengths_s.cumsum()[-1])
        self.peak = float(self._factors.max())

    def factor(self, time_s: Value) -> Value:
        return self._factors[self._from_s.searchsorted(time_s % DAY_S, "right") - 1]

    def own_time(self, time_s: Value) -> Value:
        days, time_s = np.divmod(time_s, DAY_S)
        spell = self._from_s.searchsorted(time_s, "right") - 1
        into_s = (time_s - self._from_s[spell]) * self._factors[spell]
        return days * self._own_day_s + self._own_from_s[spell] + into_s

    def run_time(self, own_s: Value) -> Value:
        days, own_s = np.divmod(own_s, self._own_day_s)
        spell = self._own_from_s.searchsorted(own_s, "right") - 1
        into_s = (own_s - self._own_from_s[spell]) / self._factors[spell]
        return days * DAY_S + self._from_s[spell] + into_s


def profile_of(factors: Mapping[float, float] | None, start_s: float | None) -> Profile:
    return DailyProfile(factors, start_s or 0.0) if factors else Profile()


class Shift(NamedTuple):
    """All the times of day at which each class with a profile has one of these `factors`."""

    start_s: float  # the first such time
    share: float  # of the day
    factors: dict[str, float]


def shifts_of(scenario: Scenario) -> list[Shift]:
    """Divide the day by the factors that all classes have. Without profiles it is one shift."""
    classes = {} if scenario.tasks.file else scenario.task_classes()
    tables = {
        n: c.arrivals.profile for n, c in classes.items() if c.arrivals and c.arrivals.profile
    }
    times_s = sorted({time_s for table in tables.values() for time_s in table}) or [0.0]
    shifts: dict[tuple[float, ...], Shift] = {}
    for start_s, end_s in zip(times_s, [*times_s[1:], times_s[0] + DAY_S], strict=True):
        factors = {name: float(profile_of(own, 0).factor(start_s)) for name, own in tables.items()}
        known = shifts.get(key := (*factors.values(),), Shift(start_s, 0.0, factors))
        shifts[key] = known._replace(share=known.share + (end_s - start_s) / DAY_S)
    return list(shifts.values())
