"""Has the runs of cases made, many at once, and surveys designs."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from .._plumbing.errors import DesimError
from ..experiments.executor import Executor
from .cases import Case
from .designs import Design
from .orders import Order
from .parts import Part
from .readings import survey


class Survey(NamedTuple):
    """Cost and energy are over the whole day, and the others are those of the worst shift."""

    yearly_cost: float
    yearly_kwh: float
    busiest: tuple[float, str] | None  # a utilisation, and whose it is
    battery: tuple[float, str] | None  # the shortest life, and whose it is


class Bench:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.tasks: dict[Design, dict[str, int]] = {}  # of each run that was asked for
        self.warnings: dict[str, list[str]] = {}  # of each scheduler's first run that gave any

    @property
    def reused(self) -> int:
        """The runs that an earlier search had left in the folder."""
        return sum(map(len, self.tasks.values())) - self._executor.made

    def look(self, cases: Sequence[Case]) -> None:
        """Make the runs that each case wants, and have it look at them."""
        self._fill(
            [
                Order(case.design, stratum, case.terms.gauge, count)
                for case in cases
                for stratum, count in zip(case.strata, case.wanted.tolist(), strict=True)
            ]
        )
        for case in cases:
            case.look()

    def survey(self, designs: Sequence[Design], lost: Part | None = None) -> list[Survey]:
        days = {design: design.in_one_state(lost=lost) for design in designs}
        self._fill([Order(design, own, survey, 1) for design, day in days.items() for own in day])
        return [_of_the_day([(own.weight, own.runs[0]) for own in day]) for day in days.values()]

    def _fill(self, orders: list[Order]) -> None:
        jobs = {key: partial(own.job, n) for own in orders for key, n in own.numbers.items()}
        errors = self._executor.run(jobs.items)
        for order in orders:
            for key in order.numbers:
                if (run := self._executor.store.get(key)) is None:
                    what = f"A run of {order.design} failed {order.stratum.name}"
                    raise DesimError(f"{what}. {errors[key]}")
                order.stratum.runs.append(run)
                if run["warnings"]:
                    self.warnings.setdefault(order.design.cell.entrant.label, run["warnings"])
                self.tasks.setdefault(order.design, {})[key] = run["tasks"]


def _of_the_day(shifts: list[tuple[float, dict[str, Any]]]) -> Survey:
    cost, kwh = (sum(share * run[name] for share, run in shifts) for name in Survey._fields[:2])
    busiest, batteries = (
        [(row[0], row[1]) for _, run in shifts for row in run[name]]
        for name in ("busiest", "batteries")
    )
    return Survey(cost, kwh, max(busiest, default=None), min(batteries, default=None))
