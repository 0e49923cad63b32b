"""Looks for the cheapest design that meets the requirements, and judges no more than it must."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from .assessments import Assessment
from .cases import FAILS, MEETS, RISK, Criteria
from .designs import Design
from .parts import Part
from .requirements import Requirement
from .sampler import Sampler

# The keys of which more can only shorten delays.
_CAPACITY = re.compile(
    r"topology\.servers|server_types\.[^.]+\.(count|cpu)|(servers|cloud)\.cpu|.*\.wired"
    r"|topology\.servers\.\d+\.cpu|(links|radio|cloud)\.rate|radio\.(downlink_)?bandwidth",
    re.IGNORECASE,
)
_DEVICE_CPU = re.compile(r"(devices|groups\.[^.]+|topology\.devices\.[^.]+)\.cpu", re.IGNORECASE)
# Bounds from a few runs understate large clusters of misses. So the risk is shared as if there
# were at least this many designs.
_FEWEST_RIVALS = 10
_MOST_LOAD, _RESOLUTION = 16.0, 1.05
_LOADS_TRIED = 16  # more than a search for the headroom tries


class Search:
    """Goes through the designs in order of cost. After `run`, `chosen` is the first that meets."""

    def __init__(
        self, designs: Sequence[Design], criteria: Criteria, sampler: Sampler, *, survives: bool
    ) -> None:
        self.designs, self.criteria, self.sampler, self.survives = (
            designs,
            criteria,
            sampler,
            survives,
        )
        self._on_tasks = [own for own in criteria.reader.requirements if own.is_on_tasks]
        running = [design for design in designs if design.has_running_costs]
        self.surveys = dict(zip(running, sampler.survey(running), strict=True))
        self.costs = {design: design.purchase for design in designs}
        self.costs |= {design: own.yearly_cost for design, own in self.surveys.items()}
        self.by_cost = sorted(designs, key=lambda design: float(f"{self.costs[design]:.9g}"))
        self.assessments: dict[Design, Assessment] = {}
        self.dominated: dict[Design, Design] = {}  # by a larger design, which fails
        self.chosen: Assessment | None = None

    def run(self) -> None:
        waiting = list(self.by_cost)
        while waiting and not self.chosen:
            if waiting[0] not in self.assessments:
                self._screen_above(waiting)
            else:
                assessment = self.assessments[waiting.pop(0)]
                blockers = (own.blocker for own in self.assessments.values())
                if assessment.judge([own.lost for own in blockers if own and own.lost]) == MEETS:
                    self.chosen = assessment
            waiting = [design for design in waiting if design not in self.dominated]
        unsurveyed = [design for design in self.assessments if design not in self.surveys]
        self.surveys |= dict(zip(unsurveyed, self.sampler.survey(unsurveyed), strict=True))

    def _screen_above(self, waiting: list[Design]) -> None:
        """Screen the middle one of the designs that are at least as large as the cheapest.

        If it fails, all smaller ones are `dominated`, and need no runs.
        """
        larger = []
        for design in waiting:
            if _is_no_smaller(design, waiting[0]):
                if design in self.assessments:
                    break
                larger.append(design)
        design = larger[(len(larger) - 1) // 2]
        self.assessments[design] = self._assessment(design, self._losses(design))
        if not self.assessments[design].screen():
            smaller = (
                d for d in waiting if d not in self.assessments and _is_no_smaller(design, d)
            )
            self.dominated |= dict.fromkeys(smaller, design)

    def _assessment(
        self, design: Design, losses: dict[Part, list[Requirement]], load: float = 1.0
    ) -> Assessment:
        rivals, budget = max(len(self.designs), _FEWEST_RIVALS), self.criteria.budget
        if self.chosen:  # a load on the very limit would use up the budget, and add little
            cases = self.chosen.long_run, *self.chosen.losses
            rivals, budget = _LOADS_TRIED, min(budget, 4 * max(case.work for case in cases))
        criteria = replace(self.criteria, risks=(RISK / rivals, RISK / rivals), budget=budget)
        return Assessment(design, criteria, self.sampler, losses, load)

    @cached_property
    def beyond_design(self) -> dict[Part, set[str]]:
        """The losses that cut devices off in every design that has the part, with their classes."""
        cuts: dict[Part, set[tuple[str, float]]] = {}
        for design in self.designs if self.survives else ():
            for part, own in design.cuts.by_part.items():
                cuts[part] = cuts.get(part, {*own.items()}) & {*own.items()}
        return {part: {name for name, _ in own} for part, own in cuts.items() if own}

    @cached_property
    def excused(self) -> list[Part]:
        """Those of `beyond_design` that bear on a requirement."""
        return [p for p in self.beyond_design if any(self.excuses(p, r) for r in self._on_tasks)]

    def excuses(self, part: Part, requirement: Requirement) -> bool:
        """Whether a requirement need not hold without `part`, since no design could meet it."""
        classes = self.beyond_design.get(part, set())
        return requirement.task_class in classes if requirement.task_class else bool(classes)

    def _losses(self, design: Design) -> dict[Part, list[Requirement]]:
        """Return the parts that a design must do without, and what must then hold."""
        losses = {
            part: [own for own in self._on_tasks if not self.excuses(part, own)]
            for part in (design.cuts.by_part if self.survives else ())
            if not (part in self.beyond_design and design.cuts.is_a_devices_cable(part))
            and not design.cuts.is_a_servers_only_link(part)
        }
        return {part: own for part, own in losses.items() if own}

    @cached_property
    def closest(self) -> Assessment:
        """The chosen design, or else the one that came nearest, whose long run is then measured."""

        def distance(own: Assessment) -> tuple[bool, bool, float, float]:
            assert own.blocker
            case = own.long_run if own.long_run.verdict == FAILS else own.blocker
            return own.verdict == FAILS, not case.lost, *case.badness

        while not self.chosen:
            closest = min(self.assessments.values(), key=distance)
            if (case := closest.long_run).verdict == FAILS:
                case.sharpen()
                self.sampler.look([case])
            if case.verdict or (case.looks and case.worst.severity <= 0):
                return closest
            self.sampler.look([case])
        return self.chosen

    def headroom(self) -> tuple[float, bool]:
        """Return how much more load the chosen design is shown to take, and whether more failed.

        The bisection tries only the worst loss. If its answer fails another, that one is tried too,
        and the bisection starts again.
        """
        assert self.chosen
        design, losses = self.chosen.design, self._losses(self.chosen.design)
        watched = [case.lost for case in self.chosen.tried_losses[:1]]
        most = min(_MOST_LOAD, design.most_load)
        while True:
            low, high = 1.0, math.inf
            while high > _RESOLUTION * low and low < most:
                load = min(2 * low, most) if high == math.inf else math.sqrt(low * high)
                some = {part: own for part, own in losses.items() if part in watched}
                meets = self._assessment(design, some, load).judge() == MEETS
                low, high = (load, high) if meets else (low, load)
            if low == 1 or (whole := self._assessment(design, losses, low)).judge() == MEETS:
                return low - 1, high < math.inf
            assert whole.blocker
            watched.append(whole.blocker.lost)
            most = low / _RESOLUTION


def _is_no_smaller(design: Design, other: Design) -> bool:
    """Whether `design` differs from `other` only by having more capacity, if at all."""
    return all(
        value == (theirs := other.values[key][0])
        or (
            _is_capacity(key, design)
            and isinstance(value, int | float)
            and isinstance(theirs, int | float)
            and value > theirs
        )
        for key, (value, _) in design.values.items()
    )


def _is_capacity(key: str, design: Design) -> bool:
    if _DEVICE_CPU.fullmatch(key):
        return not design.has_batteries  # which a faster clock empties sooner
    return bool(_CAPACITY.fullmatch(key))
