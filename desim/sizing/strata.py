"""A state of the plant in one shift, with its share of all time, and the runs that sample it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..world.profiles import Shift
from .failures import Draw
from .parts import Part

FIRST_RUNS = 4
_LEAST_WORK = 1000  # tasks, which take as long as setting up a run does
_STRETCH = 4


class Window(NamedTuple):
    slots: int
    warmup_slots: int

    @property
    def measured(self) -> int:
        return self.slots - self.warmup_slots


@dataclass
class Stratum:
    """Without `draw`, nothing is down. Otherwise `draw` gives each run its outages."""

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
        return self.outage_slots == math.inf

    @property
    def outlasts_a_run(self) -> bool:
        return self.outage_slots > self.window.slots

    @property
    def is_overloaded(self) -> bool:
        return self.is_lasting and sum(run["overloaded"] for run in self.runs) > len(self.runs) / 2

    @property
    def tasks(self) -> float:
        """In a run, on average, with its warm-up."""
        return sum(run["tasks"] for run in self.runs) / (len(self.runs) or 1)

    @property
    def work(self) -> float:
        """The tasks that one run counts as."""
        return max(self.tasks, _LEAST_WORK)

    def stretched(self) -> Stratum:
        """The same with longer runs. A longer aftermath is a larger share of all time."""
        slots, warmup = self.window
        if self.is_aftermath:
            window = Window(warmup + _STRETCH * self.window.measured, warmup)
            return replace(self, window=window, weight=_STRETCH * self.weight, runs=[])
        return replace(self, window=Window(_STRETCH * slots, _STRETCH * warmup), runs=[])

    def aftermath(self) -> Stratum:
        """The time after a repair. Both a backlog and its clearing grow in step with the outage."""
        slots = self.window.slots
        name, window = f"after the time {self.name}", Window(2 * slots, slots)
        return replace(self, name=name, window=window, is_aftermath=True).stretched()
