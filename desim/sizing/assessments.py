"""All the cases that one design must pass, taken in the order that is likeliest to fail soon."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum, auto
from functools import cached_property, partial

from .cases import FAILS, MEETS, UNDECIDED, Case, Criteria
from .designs import Design
from .estimates import Estimate
from .parts import Part
from .requirements import Requirement
from .sampler import Sampler

_LOOKS_OF_A_SCREENING = 3
_NOTABLE = 1e-3  # the share of time from which one part's loss always has its own stratum
_CLOSE = -0.5  # the severity of a case that uses half of its allowance


class _Turn(IntEnum):
    """Cases take their looks in this order, since one that fails spares the others their runs."""

    SUSPECTS = auto()
    FAILING = auto()
    SERVERS = auto()
    LONG_RUN = auto()
    OTHER_LOSSES = auto()
    CLOSE = auto()
    REST = auto()


class Assessment:
    """The verdict on one design, at `load` times its arrival rates, and the cases behind it.

    `losses` has the parts that it must do without, each with the requirements that must then hold.
    """

    def __init__(
        self,
        design: Design,
        criteria: Criteria,
        sampler: Sampler,
        losses: dict[Part, list[Requirement]],
        load: float = 1.0,
    ) -> None:
        self.design, self._sampler, self._load, self._losses = design, sampler, load, losses
        self._requirements = criteria.reader.requirements
        # A design meets only if every case does, but any one case and requirement can fail it.
        chances_to_fail = len(self._requirements) * (len(losses) + 2)
        self._criteria = replace(
            criteria, risks=(criteria.risks[0] / chances_to_fail, criteria.risks[1])
        )
        self.verdict: str | None = None
        self.blocker: Case | None = None  # the case that failed, or stayed undecided

    @cached_property
    def screening(self) -> Case:
        """The case of short runs with nothing down. What fails it would fail the long run too."""
        requirements = [own for own in self._requirements if own.is_on_delays]
        return Case(self.design, self.design.in_one_state(self._load), requirements, self._criteria)

    @cached_property
    def long_run(self) -> Case:
        """The case of all time, with each state of failure weighed by its probability."""
        shares = [own.allowance / 2 for own in self._requirements if own.is_on_misses]
        strata = self.design.in_the_long_run(self._load, min([*shares, _NOTABLE]))
        return Case(self.design, list(strata), self._requirements, self._criteria)

    @cached_property
    def losses(self) -> list[Case]:
        """A case for each part that the design must do without."""
        return [
            Case(self.design, self.design.in_one_state(self._load, part), own, self._criteria, part)
            for part, own in self._losses.items()
        ]

    @property
    def tried_losses(self) -> list[Case]:
        """The losses that have had runs, the worst first."""
        tried = (case for case in self.losses if case.looks)
        return sorted(tried, key=lambda case: case.badness, reverse=True)

    @property
    def needs(self) -> float:
        """The budget that is foreseen to bring a verdict, or NaN unless the design is undecided."""
        return self.blocker.needs if self.blocker and self.verdict == UNDECIDED else math.nan

    @property
    def worst_failure(self) -> tuple[Part, Estimate] | None:
        """The part whose loss does most harm, with the estimate that shows it.

        It is one of the losses that were tried, or else one that has a stratum in the long run.
        """
        found = [(case.lost, case.worst) for case in self.tried_losses[:1] if case.lost]
        case, alone = self.long_run, defaultdict(list)
        for stratum in case.strata if case.looks and not found else ():
            if stratum.part and stratum.runs and not stratum.is_aftermath:
                alone[stratum.part].append(stratum)
        found += [
            (part, case.estimate(requirement, strata))
            for part, strata in alone.items()
            for requirement in self._requirements
            if requirement.is_on_tasks
        ]
        return max(found, key=lambda own: (own[1].severity, own[1].strain), default=None)

    def figure(self, requirement: Requirement) -> tuple[float, float, float] | None:
        """Return a figure's value and the ends of its interval, or None if that wasn't measured.

        A figure from a failed screening leaves failures out, so it has no end on its bad side.
        """
        if self.long_run.looks:
            return self.long_run.figure(requirement)
        values = self.screening.figure(requirement)
        if not values or not self.design.failing:
            return values
        value, low, high = values
        ends = (low, math.nan) if requirement.at_most else (math.nan, high)
        return (value, *ends) if self.blocker is self.screening else None

    def screen(self) -> bool:
        """Take a few looks at the screening, and return whether the design is worth judging."""
        case = self.screening
        while case.requirements and not case.verdict and case.looks < _LOOKS_OF_A_SCREENING:
            if case.looks and case.worst.severity <= 0:
                break
            self._sampler.look([case])
        if case.verdict == FAILS:
            self.verdict, self.blocker = FAILS, case
        return case.verdict != FAILS

    def judge(self, suspects: Sequence[Part] = ()) -> str:
        """Sample the cases until there is a verdict, and return it.

        The `suspects` go first, which are losses that other designs have failed.
        """
        cases = [self.long_run, *self.losses] if self.screen() else []

        turn = partial(_turn, suspects=suspects)
        while not self.verdict:
            waiting = [case for case in cases if not case.verdict]
            failed = [case for case in cases if case.verdict == FAILS]
            stuck = [case for case in cases if case.verdict == UNDECIDED]
            first = min(map(turn, waiting), default=_Turn.REST)
            if failed or (stuck and first >= _Turn.CLOSE):
                self.verdict = FAILS if failed else UNDECIDED
                self.blocker = max(failed or stuck, key=lambda case: case.badness)
            elif waiting:
                self._sampler.look([case for case in waiting if turn(case) == first])
            else:
                self.verdict = MEETS
        return self.verdict


def _turn(case: Case, suspects: Sequence[Part]) -> _Turn:
    if case.looks and case.worst.severity > 0:
        return _Turn.FAILING
    if case.looks:
        return _Turn.CLOSE if case.worst.severity > _CLOSE else _Turn.REST
    if not case.lost:
        return _Turn.LONG_RUN
    if case.lost in suspects:
        return _Turn.SUSPECTS
    return _Turn.SERVERS if case.lost.kind == "servers" else _Turn.OTHER_LOSSES
