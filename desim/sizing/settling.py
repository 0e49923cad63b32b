"""Whether runs were long enough for their queues to settle, and what to run if they weren't."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from .requirements import Requirement
from .strata import Stratum

_SLIGHT, _MARKED = 0.1, 0.25  # rises in the logarithm of the mean delay within a run


class Trend:
    """How delays change within a stratum's runs, for the tasks of one requirement.

    It compares the first two quarters with the last two, or in an aftermath the last two.
    """

    def __init__(self, stratum: Stratum, index: int, requirement: Requirement) -> None:
        sums = np.array([run["readings"][index]["quarters"] for run in stratum.runs])
        halves = sums[..., 2:] if stratum.is_aftermath else sums.reshape(-1, 3, 2, 2).sum(axis=3)
        ended, delay_s, late = halves[(halves[:, 1] > 0).all(axis=1)].transpose(1, 0, 2)
        rises, rise, error = np.diff(np.log(delay_s / ended)), 0.0, 0.0
        if (count := len(rises)) > 1:
            rise, error = (
                rises.mean(),
                stdtrit(count - 1, 0.98) * rises.std(ddof=1) / math.sqrt(count),
            )
        self.rises, self.falls = rise > max(error, _SLIGHT), -rise > max(error, _SLIGHT)
        self.may_rise = rise + error > _MARKED
        # The tasks that a backlog holds up may all be late already. Longer runs then add nothing.
        before, after = late.sum(axis=0) / np.maximum(ended.sum(axis=0), 1)
        self.is_saturated = requirement.is_on_time and before > max(0.95 * after, 0.01)


class Settling:
    """Judges by the trends of the delays whether the runs of some strata were long enough.

    `requirements` are given by their index in each run's readings.
    """

    def __init__(self, strata: Sequence[Stratum], requirements: Mapping[int, Requirement]) -> None:
        self._strata = strata
        self._trends = [[Trend(own, *item) for item in requirements.items()] for own in strata]

    def longer(self) -> Iterator[tuple[int, Stratum]]:
        """Strata with longer runs, each with the index of the one that it replaces."""
        for index, (stratum, trends) in enumerate(zip(self._strata, self._trends, strict=True)):
            if stratum.is_aftermath:
                is_short = any(trend.falls for trend in trends)
            elif stratum.is_lasting:
                is_short = any(trend.rises for trend in trends)
            else:
                is_short = any(trend.rises and not trend.is_saturated for trend in trends)
                is_short &= stratum.outlasts_a_run and not stratum.is_mixed
            if is_short:
                yield index, stratum.stretched()

    def aftermaths(self) -> Iterator[Stratum]:
        """New strata, for the outages that leave work behind."""
        known = {(stratum.name, stratum.shift.start_s) for stratum in self._strata}
        for stratum, trends in zip(self._strata, self._trends, strict=True):
            is_repaired = not stratum.is_lasting and not stratum.is_aftermath
            if is_repaired and stratum.outlasts_a_run and any(t.rises or t.falls for t in trends):
                after = stratum.aftermath()
                yield from [after] * ((after.name, after.shift.start_s) not in known)

    def doubts(self) -> list[bool]:
        """For each stratum, whether it has too few runs to rule out queues that grow for ever."""
        return [
            stratum.is_lasting and any(trend.may_rise for trend in trends)
            for stratum, trends in zip(self._strata, self._trends, strict=True)
        ]
