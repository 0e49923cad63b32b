"""Has the runs made that cases want, many at once, and surveys what designs cost and use."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from .._plumbing.errors import DesimError
from ..experiments.executor import Executor
from .cases import Case
from .designs import Design
from .parts import Part
from .readings import survey
from .requests import RunRequest


class Survey(NamedTuple):
    """What a design costs and uses over a whole day, and what is scarcest in its worst shift."""

    yearly_cost: float
    yearly_kwh: float
    busiest: tuple[float, str] | None  # a utilisation, and whose it is
    battery: tuple[float, str] | None  # the shortest life, and whose it is


class Sampler:
    """Adds runs to strata, through the executor of an experiment."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.tasks: dict[Design, dict[str, int]] = {}  # of each run that was asked for
        self.warnings: dict[str, list[str]] = {}  # of each scheduler's first run that gave any

    @property
    def reused(self) -> int:
        """The number of runs that an earlier search had left in the folder."""
        return sum(map(len, self.tasks.values())) - self._executor.made

    def look(self, cases: Sequence[Case]) -> None:
        """Make the runs that each case wants, and have it look at them."""
        self._fill(
            [
                RunRequest(case.design, stratum, case.criteria.reader, count)
                for case in cases
                for stratum, count in zip(case.strata, case.wanted.tolist(), strict=True)
            ]
        )
        for case in cases:
            case.look()

    def survey(self, designs: Sequence[Design], lost: Part | None = None) -> list[Survey]:
        """Survey each design with one run of each shift, with only any `lost` part down."""
        days = {design: design.in_one_state(lost=lost) for design in designs}
        self._fill(
            [RunRequest(design, own, survey, 1) for design, day in days.items() for own in day]
        )
        return [_of_the_day([(own.weight, own.runs[0]) for own in day]) for day in days.values()]

    def _fill(self, requests: list[RunRequest]) -> None:
        jobs = {key: partial(own.job, n) for own in requests for key, n in own.numbers.items()}
        errors = self._executor.run(jobs.items)
        for request in requests:
            for key in request.numbers:
                if (run := self._executor.store.get(key)) is None:
                    what = f"A run of {request.design} failed {request.stratum.name}"
                    raise DesimError(f"{what}. {errors[key]}")
                request.stratum.runs.append(run)
                if run["warnings"]:
                    self.warnings.setdefault(request.design.cell.entry.label, run["warnings"])
                self.tasks.setdefault(request.design, {})[key] = run["tasks"]


def _of_the_day(shifts: list[tuple[float, dict[str, Any]]]) -> Survey:
    cost, kwh = (sum(share * run[name] for share, run in shifts) for name in Survey._fields[:2])
    busiest, batteries = (
        [(row[0], row[1]) for _, run in shifts for row in run[name]]
        for name in ("busiest", "batteries")
    )
    return Survey(cost, kwh, max(busiest, default=None), min(batteries, default=None))
