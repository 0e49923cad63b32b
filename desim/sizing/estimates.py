"""One requirement's amount in the long run, with bounds, from runs in states of known weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammainccinv, stdtrit

from .._plumbing.arrays import Floats, Ints
from .readings import RATIOS
from .requirements import COUNTS, PERCENTILES, Requirement


@dataclass(frozen=True)
class Sample:
    """The independent runs of one stratum, as a `RunReader` has read them for one requirement."""

    weight: float  # its share of all time, over the time that one run measures
    readings: list[dict[str, Any]]
    run_slots: int  # those that a total is given for
    unseen: float  # how many tasks an incident that no run has met is taken to cost

    def column(self, name: str) -> Floats:
        return np.array([reading[name] for reading in self.readings], dtype=float)

    @cached_property
    def beyond(self) -> Floats:
        """For each run, how many tasks' delays are over each of `RATIOS` times their limit."""
        counts = np.zeros((len(self.readings), len(RATIOS) + 1))
        for row, reading in zip(counts, self.readings, strict=True):
            row[reading["bins"][0]] = reading["bins"][1]
        return counts[:, ::-1].cumsum(axis=1)[:, -2::-1]

    def near_misses(self, share: float) -> float:
        """Return how many more than the mean of the slowest `share` of tasks any one run has.

        Misses would gather in the same way, if the deadline were just tight enough to cause them.
        """
        beyond = np.column_stack([self.column("tasks"), self.beyond, np.zeros(len(self.readings))])
        totals = beyond.sum(axis=0)
        if not (wanted := share * totals[0]):
            return 0.0
        step = int((totals >= wanted).sum()) - 1
        part = (wanted - totals[step + 1]) / (totals[step] - totals[step + 1])
        counts = part * beyond[:, step] + (1 - part) * beyond[:, step + 1]
        return float(counts.max() - counts.mean())


class Estimate:
    """The weighed mean of the runs' amounts, over that of their bases.

    Each bound is the wider of Student's, and of one that allows for incidents that no run has met.
    """

    def __init__(
        self, requirement: Requirement, samples: Sequence[Sample], step: int | None = None
    ) -> None:
        """With `step`, the amounts are the tasks that are beyond that one of `RATIOS`."""
        self.requirement, self._samples = requirement, samples
        amounts = [s.column("amount") if step is None else s.beyond[:, step] for s in samples]
        bases = [s.column("base") / (s.run_slots if requirement.is_a_total else 1) for s in samples]
        self.runs: Ints = np.array([len(own) for own in amounts])
        weights = np.array([sample.weight for sample in samples])
        means = np.array([own.mean() for own in amounts])
        tasks = np.array([sample.column("tasks").mean() for sample in samples])
        base = float(weights @ [own.mean() for own in bases])
        if not base:  # no task came, or none ended
            self.amount = math.inf if tasks.any() and requirement.is_on_delays else math.nan
            self._spread = self._rise = self._fall = np.zeros(len(samples))
            return
        weights /= base
        self.amount = float(weights @ means)
        self._spread = weights * [
            (own - self.amount * of).std(ddof=1) for own, of in zip(amounts, bases, strict=True)
        ]
        unseen = np.zeros(len(samples))
        if requirement.is_on_misses or requirement.figure in COUNTS:
            unseen += [sample.unseen for sample in samples]
        near = [
            sample.near_misses(requirement.allowance) if requirement.is_on_misses else 0.0
            for sample in samples
        ]
        # A run may differ from the mean as much as any has, or by one incident, within its tasks.
        excesses = [
            own - mean * of / (of.mean() or 1)
            for own, mean, of in zip(amounts, means, bases, strict=True)
        ]
        more = np.minimum(np.maximum(unseen, near), np.maximum(tasks - means, 0))
        fewer = np.minimum(unseen, np.maximum(means, 0))
        self._rise = weights * np.maximum([own.max() for own in excesses], more)
        self._fall = weights * np.maximum([-own.min() for own in excesses], fewer)

    @property
    def severity(self) -> float:
        """How far the amount is over its allowance, as a multiple of that. It may be negative."""
        allowance = self.requirement.allowance
        excess = (self.amount - allowance) / (abs(allowance) or 1)
        return 0.0 if math.isnan(excess) else excess

    @property
    def strain(self) -> float:
        """The delay, over its limit, that the allowed share of tasks exceeds.

        It tells which of several cases without a miss comes nearest to one.
        """
        if not self.requirement.is_on_misses:
            return 0.0
        return float(RATIOS[min(self._step_within(self._shares()), len(RATIOS) - 1)])

    @property
    def leverage(self) -> Floats:
        """How far one run of each stratum can move the amount. More runs go where it is large."""
        leverage: Floats = self._spread + self._rise + self._fall
        return leverage / leverage.max() if leverage.any() else np.ones(len(leverage))

    def bounds(self, risks: tuple[float, float], runs: Ints | None = None) -> tuple[float, float]:
        """Return a lower and an upper bound on the amount, each wrong with at most its risk.

        With `runs`, they are the bounds that are foreseen for so many runs in each stratum.
        """
        runs = self.runs if runs is None else runs
        variances = self._spread**2 / runs
        error = math.sqrt(variances.sum())
        # Satterthwaite's degrees of freedom
        freedom = 1 / ((variances / variances.sum()) ** 2 / (runs - 1)).sum() if error else 1.0
        below, above = (
            max(-stdtrit(freedom, risk) * error, _poisson_arm(error, (jumps / runs).max(), risk))
            for risk, jumps in zip(risks, (self._fall, self._rise), strict=True)
        )
        return self.amount - float(below), self.amount + float(above)

    @property
    def value(self) -> float:
        """The figure in its own terms, such as a share on time or a delay in seconds."""
        if not self._is_a_percentile:
            return self.requirement.amount_of(self.amount)
        step = self._step_within(shares := self._shares())
        if not 0 < step < len(RATIOS):
            return self._limits.item(step)
        around = slice(step - 1, step + 1)
        return float(np.interp(-self.requirement.allowance, -shares[around], self._limits[around]))

    def figure(self, risks: tuple[float, float]) -> tuple[float, float, float]:
        """Return `value`, and the low and the high end of its interval."""
        if self._is_a_percentile:
            return self.value, *self._percentile_ends(risks)
        ends = sorted(map(self.requirement.amount_of, self.bounds(risks)))
        low, high = map(self.requirement.within_range, ends)
        return self.value, low, high

    @property
    def _is_a_percentile(self) -> bool:
        return self.requirement.figure in PERCENTILES and not math.isnan(self.amount)

    @property
    def _limits(self) -> Floats:
        """The delay at each step, and then those beyond the last and before the first."""
        return np.append(self.requirement.limit * RATIOS, [math.inf, 0.0])

    def _percentile_ends(self, risks: tuple[float, float]) -> tuple[float, float]:
        """The nearest limits to its value that these runs would fail, and would meet."""
        allowance, step = self.requirement.allowance, self._step_within(shares := self._shares())

        def bounds_at(step: int) -> tuple[float, float]:
            return Estimate(self.requirement, self._samples, step).bounds(risks)

        steps = (np.flatnonzero(np.diff(shares)) + 1).tolist()  # at which anything changes
        below = (
            s - 1
            for s in reversed([*steps, len(RATIOS)])
            if s <= step and bounds_at(s - 1)[0] > allowance
        )
        above = (s for s in (0, *steps) if s >= step and bounds_at(s)[1] <= allowance)
        return self._limits.item(next(below, -1)), self._limits.item(next(above, -2))

    def _shares(self) -> Floats:
        """Of all tasks, those that are beyond each of `RATIOS`."""
        beyond: Floats = np.sum([s.weight * s.beyond.mean(axis=0) for s in self._samples], axis=0)
        return beyond / (sum(s.weight * s.column("base").mean() for s in self._samples) or 1)

    def _step_within(self, shares: Floats) -> int:
        """Return the first of `RATIOS` that no more than the allowed share of tasks exceeds."""
        return int((shares > self.requirement.allowance).sum())


def _poisson_arm(error: float, incident: float, risk: float) -> float:
    """Return the distance to Garwood's exact bound, if the largest incidents made all the error.

    With no error it is ln(1 / risk) incidents, since so many on average are absent with that risk.
    """
    if incident <= 1e-6 * error or not incident:
        return 0.0
    count = (error / incident) ** 2
    return incident * (float(gammainccinv(count + 1, risk)) - count)
