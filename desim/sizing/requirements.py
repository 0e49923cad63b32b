"""What a design must achieve, such as `camera.on_time_ratio>=0.999` or `p99_delay_s<=80ms`."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from .._plumbing import wording
from .._plumbing.errors import InputError, suggestion
from ..experiments.metrics import OF_THE_PLANT, require_metric
from ..scenario import Scenario, units

# The share of tasks that may take longer than each percentile.
PERCENTILES = {"p50_delay_s": 0.5, "p95_delay_s": 0.05, "p99_delay_s": 0.01, "p999_delay_s": 0.001}
COUNTS = ("dropped", "unmade", "fallbacks", "reroutes", "reschedules", "unreachable")
_SIGNS = {">=": False, "≥": False, ">": False, "<=": True, "≤": True, "<": True}


@dataclass(frozen=True)
class Requirement:
    """That `figure` be `at_most` or else at least `limit`, for one class of tasks or for all.

    It is judged by an amount, which is better the lower it is, and must be within `allowance`. For
    a share on time or a percentile, that is the share of tasks that miss the deadline or the limit.
    """

    name: str  # as the summary has it, with any class before a dot
    task_class: str
    at_most: bool
    limit: float

    @property
    def figure(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_on_time(self) -> bool:
        """Whether the figure is a share of tasks that are on time."""
        return wording.is_share(self.figure) and self.figure.endswith("on_time_ratio")

    @property
    def is_on_misses(self) -> bool:
        """Whether it limits the share of tasks that miss a deadline or a percentile's limit."""
        return self.is_on_time or self.figure in PERCENTILES

    @property
    def is_on_delays(self) -> bool:
        """Whether more capacity can only help, and a failure only harm."""
        return self.is_on_misses or self.figure == "mean_delay_s"

    @property
    def is_a_total(self) -> bool:
        """Whether it grows with the length of a run."""
        return self.figure in (*COUNTS, *wording.PLANT_ENERGIES, "interruptions", "empty_batteries")

    @property
    def is_on_tasks(self) -> bool:
        """Whether the figure is about the tasks, and not about the plant or its cost."""
        return self.figure not in OF_THE_PLANT

    @property
    def allowance(self) -> float:
        """The largest amount that meets it."""
        amount = PERCENTILES.get(self.figure) or self.amount_of(self.limit)
        # A figure such as the cost may be exactly at its limit, and rounding must not fail it.
        return amount if self.is_on_misses else amount + 1e-9 * abs(amount)

    def amount_of(self, value: float) -> float:
        """Convert a value of the figure to an amount, or back. It doesn't apply to a percentile."""
        if wording.is_share(self.figure):
            return 1 - value
        return value if self.at_most else -value

    def within_range(self, value: float) -> float:
        """Clip the end of an interval to the values that the figure can have."""
        low = 0.0 if self.figure in wording.LABELS else -math.inf
        return min(max(value, low), 1.0 if wording.is_share(self.figure) else math.inf)

    def in_words(self, currency: str, value: float | None = None) -> str:
        """What it asks for, or what a plant with this `value` gives."""
        of_class = f" {self.name.rpartition('.')[0]}".rstrip()
        amount = self._written(self.limit if value is None else value, currency)
        if value is None and wording.is_share(self.figure):
            amount = f"{100 * self.limit:.10g}%"
        if self.figure == "on_time_ratio":
            return f"{amount} of{of_class} tasks on time"
        bound = ("at most " if self.at_most else "at least ") * (value is None)
        label = wording.LABELS.get(self.figure, self.figure)
        label = label[0].lower() + label[1:] if self.figure in wording.LABELS else label
        if self.figure.endswith("delay_s") and self.figure in wording.LABELS:
            label = "a " + label.replace("percentile", "percentile delay")
            return f"{label} of {bound}{amount}" + f" for{of_class} tasks" * bool(of_class)
        return f"{bound}{amount} for {label}" + f" of{of_class} tasks" * bool(of_class)

    def with_interval(self, value: float, low: float, high: float) -> str:
        if math.isnan(value):
            return "-"
        if math.isnan(low) or math.isnan(high):
            return f"{self._written(value)} (all up)"
        return f"{self._written(value)} ({self._written(low)} to {self._written(high)})"

    def _written(self, value: float, currency: str = "") -> str:
        """Write a value. A share gets as many decimals as tell it from the limit."""
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        if wording.is_share(self.figure) and 0 <= value <= 1:
            percents = (100 * share for share in (value, self.limit))
            decimals = 1 + max(map(wording.decimals_below_100, percents))
            return f"{value:.{max(decimals, 2) * (0 < value < 1)}%}"
        return wording.written(self.name, float(value), currency)


def parse_requirement(
    text: str, scenario: Scenario, classes: Collection[str], metrics: Collection[str]
) -> Requirement:
    """Read a requirement, and refuse a figure that the runs won't have or could never show."""
    if not (match := re.fullmatch(rf"\s*([^<>=≤≥]+?)\s*({'|'.join(_SIGNS)})\s*(\S.*)", text)):
        raise InputError(
            f"{text!r} is no requirement. Write it like 'on_time_ratio>=0.999' or "
            "'p99_delay_s<=80ms', in quotes, which keep a shell from reading > and < as files."
        )
    name, sign, written = match.groups()
    owner, _, figure = name.rpartition(".")
    figure = figure if figure in metrics else figure.casefold()
    try:
        require_metric(figure, scenario, metrics)
        if owner:
            owner = _class_called(owner, figure, classes)
        name = f"{owner}.{figure}" if owner else figure
        requirement = Requirement(name, owner, _SIGNS[sign], _limit(figure, written.strip()))
        if figure not in metrics:
            _require_possible(requirement)
    except ValueError as error:
        raise InputError(f"The requirement {text!r} can't be used. {error}") from None
    return requirement


def _class_called(owner: str, figure: str, classes: Collection[str]) -> str:
    names = [name for name in classes if name.casefold() == owner.casefold()]
    if not names:
        raise ValueError(f"There is no class {owner!r}. {suggestion(owner, classes)}")
    if figure not in wording.LABELS or figure in OF_THE_PLANT or figure.startswith(("high", "low")):
        raise ValueError(f"That figure isn't given by class. Use {figure!r}.")
    return owner if owner in names else names[0]


def _limit(figure: str, written: str) -> float:
    if written.endswith("%") and not figure.endswith(("_s", "_j")):
        return float(f"{units.NUMBER.parse(written[:-1]) / 100:.15g}")
    has_unit = (units.split_quantity(written) or (0, ""))[1]
    dimensions = {"_s": units.TIME, "_j": units.ENERGY} if has_unit else {}
    return dimensions.get(figure[-2:], units.NUMBER).parse(written)


def _require_possible(requirement: Requirement) -> None:
    figure, limit = requirement.figure, requirement.limit
    is_share = wording.is_share(figure)
    if figure == "tasks":
        raise ValueError("The number of tasks is the load, which no design changes.")
    if requirement.at_most == is_share:
        better, sign = ("higher", ">=") if is_share else ("lower", "<=")
        raise ValueError(f"That figure is better the {better} it is, so write {sign}.")
    if is_share and limit > 1:
        raise ValueError(f"A share is at most 1. For a percentage, write {limit:g}%.")
    if is_share and limit == 1:
        raise ValueError("No number of runs can show 100%. Ask for a share such as 99.99%.")
    if limit <= 0:
        raise ValueError(
            "Every design meets it."
            if is_share
            else "No number of runs can show that. Give a limit above 0."
        )
