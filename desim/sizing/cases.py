"""One question about one design, such as whether it survives a loss, as a sequential test."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._plumbing.arrays import Ints
from .designs import Design
from .estimates import Estimate, Sample
from .parts import Part
from .readings import RunReader
from .requirements import Requirement
from .settling import Settling
from .strata import FIRST_RUNS, Stratum

MEETS, FAILS, UNDECIDED = "meets", "fails", "undecided"
RISK = 0.05

_LEAST_GROWTH, _MOST_GROWTH = 1.25, 16  # of the work from one look to the next
_MARGIN = 1.15  # on the runs that are foreseen, so that the next look is likely to be the last
_WORK_TO_SHARPEN = 1e6  # tasks
_FURTHEST = 1e12  # the most runs that are foreseen


@dataclass(frozen=True)
class Criteria:
    """What a case is judged by, and what it may spend.

    `risks` are its shares of the chance of a wrong "fails", and of a wrong "meets". `budget` is the
    most tasks that it may simulate, and `incident` the most that an unseen incident costs.
    """

    reader: RunReader
    risks: tuple[float, float]
    budget: float
    incident: float


class Case:
    """Tests whether a design meets some requirements over the time that `strata` divide up.

    `wanted` is the number of runs that each stratum should have. Make those and call `look`, again
    and again until there is a `verdict`.
    """

    def __init__(
        self,
        design: Design,
        strata: Sequence[Stratum],
        requirements: Sequence[Requirement],
        criteria: Criteria,
        lost: Part | None = None,
    ) -> None:
        self.design, self.strata, self.requirements = design, list(strata), requirements
        self.criteria, self.lost = criteria, lost
        self.wanted: Ints = np.full(len(strata), FIRST_RUNS)
        self.verdict: str | None = None
        self.estimates: list[Estimate] = []
        self.looks = 0
        self.needs = math.nan  # the budget that is foreseen to settle it
        self.unsettled: Stratum | None = None  # one in which queues still grew
        self._discarded = 0.0

    @property
    def risks(self) -> tuple[float, float]:
        """The chances of a wrong "fails" and of a wrong "meets" that the latest look could take."""
        return self._risks_at(self.looks)

    @property
    def worst(self) -> Estimate:
        """The estimate for the requirement that is furthest from being met."""
        return max(self.estimates, key=lambda estimate: estimate.severity)

    @property
    def badness(self) -> tuple[float, float]:
        """A key that sorts cases from good to bad, also where all tasks miss or none does."""
        return self.worst.severity, max(estimate.strain for estimate in self.estimates)

    @property
    def work(self) -> float:
        """The number of tasks that it has simulated, as the budget counts them."""
        return self._discarded + sum(len(stratum.runs) * stratum.work for stratum in self.strata)

    def look(self) -> None:
        """Update the estimates, and then give a verdict or else want more runs or longer ones."""
        self.looks += 1
        self.estimates = [self.estimate(requirement) for requirement in self.requirements]
        if self.verdict:
            return
        verdict, settling = self._verdict(self.risks, self.wanted), self._settling()
        # Runs that are too short flatter a design, so one that fails needs no longer ones. Its
        # figure still needs the aftermaths.
        longer = {} if verdict == FAILS else dict(settling.longer())
        overloaded = [
            own for own in self.strata if self.design.keeps_its_length and own.is_overloaded
        ]
        if (added := list(settling.aftermaths())) or longer:
            self._lengthen(longer, added, verdict)
        elif verdict is None:
            self._grow(self._foreseen())
        elif verdict == MEETS and overloaded:
            self.verdict, self.unsettled = UNDECIDED, overloaded[0]
        elif verdict == MEETS and any(doubts := settling.doubts()):
            self._grow(self.wanted * (1 + np.array(doubts)))
        else:
            self.verdict = verdict

    def sharpen(self) -> None:
        """After a verdict, want the runs that would narrow the worst figure, if they are few."""
        worst, risks = self.worst, self._risks_at(self.looks + 1)
        if math.isfinite(worst.amount):
            width = max(worst.requirement.allowance / 2, worst.amount / 10)
            runs = self._runs_until(
                [worst], lambda runs: np.ptp(worst.bounds(risks, runs)) <= width
            )
            more = runs - self.wanted
            self._want(more, self.work + min(self._work_of(more), _WORK_TO_SHARPEN))

    def figure(self, requirement: Requirement) -> tuple[float, float, float] | None:
        """Return a figure's value and the ends of its interval, or None if it isn't required."""
        own = (e.figure(self.risks) for e in self.estimates if e.requirement == requirement)
        return next(own, None)

    def estimate(self, requirement: Requirement, strata: Sequence[Stratum] = ()) -> Estimate:
        """Estimate one requirement's amount from these strata, or by default from all."""
        index, samples = self.criteria.reader.requirements.index(requirement), []
        for stratum in strata or self.strata:
            readings = [run["readings"][index] for run in stratum.runs]
            tasks = float(np.mean([reading["tasks"] for reading in readings]))
            in_all = stratum.tasks * stratum.window.measured / stratum.window.slots
            slots, brought = self.design.incident(stratum)
            unseen = max(
                min(self.criteria.incident / (in_all or 1), 1) * tasks,
                tasks * min(slots / stratum.window.measured, 1) + brought,
                1,
            )
            weight = self._weight(stratum) / stratum.window.measured
            samples.append(Sample(weight, readings, self.design.written.measured, unseen))
        return Estimate(requirement, samples)

    def _weight(self, stratum: Stratum) -> float:
        """Return a stratum's share of time. Aftermaths take theirs from that with nothing down."""
        if stratum.draw:
            return stratum.weight
        taken = sum(s.weight for s in self.strata if s.is_aftermath and s.shift == stratum.shift)
        return max(stratum.weight - taken, 1e-12)

    def _risks_at(self, look: int) -> tuple[float, float]:
        """Return the risks of one look. Those of all looks sum to at most the case's own."""
        low, high = (risk / (look * (look + 1)) for risk in self.criteria.risks)
        return low, high

    def _verdict(self, risks: tuple[float, float], runs: Ints) -> str | None:
        """Return the verdict that the estimates would give with so many runs, if any."""
        bounds = [(*own.bounds(risks, runs), own.requirement.allowance) for own in self.estimates]
        if any(low > allowance for low, _, allowance in bounds):
            return FAILS
        return MEETS if all(high <= allowance for _, high, allowance in bounds) else None

    def _foreseen(self) -> Ints:
        """Return the numbers of runs that would give a verdict, if they went on as they have."""
        risks = self._risks_at(self.looks + 1)
        open_ones = [e for e in self.estimates if not e.bounds(risks)[1] <= e.requirement.allowance]
        aims = [self.worst] if self.worst.severity > 0 else open_ones
        return self._runs_until(aims, lambda runs: self._verdict(risks, runs) is not None)

    def _runs_until(self, aims: Sequence[Estimate], suffice: Callable[[Ints], bool]) -> Ints:
        """Return the fewest runs that `suffice`, divided among the strata as `aims` need them."""
        leverage, scale = np.max([own.leverage for own in aims], axis=0), float(FIRST_RUNS)

        def at(scale: float) -> Ints:
            runs: Ints = np.maximum(self.wanted, np.ceil(scale * leverage).astype(np.int64))
            return runs

        while scale < _FURTHEST and not suffice(at(scale)):
            scale *= 1.1
        return at(_MARGIN * scale)

    def _grow(self, foreseen: Ints) -> None:
        """Want runs towards the `foreseen` numbers, or give up if the budget is spent."""
        more = foreseen - self.wanted if (foreseen > self.wanted).any() else self.wanted
        self.needs = self.work + max(self._work_of(more), (_LEAST_GROWTH - 1) * self.work)
        if self.work >= self.criteria.budget:
            self.verdict = UNDECIDED
        else:
            self._want(more, min(self.needs, _MOST_GROWTH * self.work))

    def _want(self, more: Ints, work: float) -> None:
        """Want `more` runs in these proportions, until there is so much `work` or no budget."""
        scale = max(min(work, self.criteria.budget) - self.work, 0) / (self._work_of(more) or 1)
        self.wanted = self.wanted + np.ceil(more * scale).astype(np.int64)

    def _work_of(self, runs: Ints) -> float:
        return float(runs @ np.array([stratum.work for stratum in self.strata]))

    def _settling(self) -> Settling:
        """Check the trends of the delays, unless they may follow the scenario's timetable."""
        read = () if self.design.keeps_its_length else enumerate(self.criteria.reader.requirements)
        return Settling(
            self.strata, {i: r for i, r in read if r in self.requirements and r.is_on_tasks}
        )

    def _lengthen(
        self, longer: dict[int, Stratum], added: list[Stratum], verdict: str | None
    ) -> None:
        """Replace some strata by `longer` ones and add others, unless that is over budget."""
        per_slot = max(stratum.tasks / stratum.window.slots for stratum in self.strata)
        new = [*longer.values(), *added]
        self.needs = self.work + FIRST_RUNS * per_slot * sum(own.window.slots for own in new)
        if self.needs > self.criteria.budget:
            self.verdict, self.unsettled = FAILS if verdict == FAILS else UNDECIDED, new[0]
            return
        self._discarded += sum(len(self.strata[i].runs) * self.strata[i].work for i in longer)
        self.strata = [longer.get(index, own) for index, own in enumerate(self.strata)] + added
        self.wanted = np.array([max(len(stratum.runs), FIRST_RUNS) for stratum in self.strata])
