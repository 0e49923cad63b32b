"""A state of the plant in one shift, with its share of all time, and the runs that sample it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..world.profiles import Shift
from .failures import Draw
from .parts import Part

FIRST_RUNS = 4
_LEAST_WORK = 1000  # so many tasks take as long as setting up a run does
_STRETCH = 4


class Window(NamedTuple):
    """The length of a run in slots, of which the first are warm-up."""

    slots: int
    warmup_slots: int

    @property
    def measured(self) -> int:
        return self.slots - self.warmup_slots


@dataclass
class Stratum:
    """One state of the plant in one shift, whose share of all time is `weight`.

    `draw` gives each run its outages. Without it, nothing is down.
    """

    name: str
    shift: Shift  # whose factors include any extra load
    weight: float
    window: Window
    draw: Draw | None = None
    part: Part | None = None  # the one that is down throughout
    outage_slots: float = math.inf  # how long the plant stays in this state at a time
    is_aftermath: bool = False  # its outages end with the warm-up
    runs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_mixed(self) -> bool:
        """Whether its runs differ in what is down."""
        return self.draw is not None and self.part is None

    @property
    def is_lasting(self) -> bool:
        """Whether the state is taken to go on for ever, so that its queues must settle."""
        return self.outage_slots == math.inf

    @property
    def outlasts_a_run(self) -> bool:
        return self.outage_slots > self.window.slots

    @property
    def is_overloaded(self) -> bool:
        return self.is_lasting and sum(run["overloaded"] for run in self.runs) > len(self.runs) / 2

    @property
    def tasks(self) -> float:
        """The mean number of tasks in a run, warm-up included."""
        return sum(run["tasks"] for run in self.runs) / (len(self.runs) or 1)

    @property
    def work(self) -> float:
        """The number of tasks that one run counts as in the budget."""
        return max(self.tasks, _LEAST_WORK)

    def stretched(self) -> Stratum:
        """Return it with longer runs. A longer aftermath is also a larger share of all time."""
        slots, warmup = self.window
        if self.is_aftermath:
            window = Window(warmup + _STRETCH * self.window.measured, warmup)
            return replace(self, window=window, weight=_STRETCH * self.weight, runs=[])
        return replace(self, window=Window(_STRETCH * slots, _STRETCH * warmup), runs=[])

    def aftermath(self) -> Stratum:
        """Return the stratum of the time after this one's repair.

        Both a backlog and the time to clear it grow in step with the outage, so a short one stands
        for all.
        """
        slots = self.window.slots
        name, window = f"after the time {self.name}", Window(2 * slots, slots)
        return replace(self, name=name, window=window, is_aftermath=True).stretched()
