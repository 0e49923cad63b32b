"""A batch is decided in waves, each with at most one task from each home.

Tasks that would crowd each other so choose in turn, and a large plant still needs few steps.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

import desim
from desim.api.appraisal import OPTION_FEATURES, TASK_FEATURES, least_and_scale
from desim.api.arrays import Ints
from desim.api.learning import Charges, Interface, Seating, Turn

from .shortlists import OPTIONS, Shortlists

_SEATS_IN_TRAINING = 6


class Waves(Interface):
    """Each seat holds a task of the present wave, and each action is an option of its shortlist."""

    @classmethod
    def of(cls, scenario: desim.Scenario, *_: Any, **__: Any) -> Interface:
        return cls("server", "estimates", _SEATS_IN_TRAINING, 1, 0, cloud=False, splits=False)

    def fitted_to(self, system: desim.SystemView) -> Interface:
        return dataclasses.replace(self, agent_count=len(system.server_names))

    def start(self, system: desim.SystemView) -> Seating:
        return WaveSeating(self, system)

    @property
    def features(self) -> int:
        return TASK_FEATURES + OPTIONS * OPTION_FEATURES

    @property
    def choices(self) -> int:
        return OPTIONS


class WaveSeating(Seating):
    """Each wave is a turn. Only training, which stacks turns, needs them padded to one size."""

    _pads = True

    def decide(self, tasks: desim.Tasks, act: Callable[[Turn], Ints]) -> desim.Placement:
        self._pads = False
        return super().decide(tasks, act)

    def open(self, tasks: desim.Tasks) -> Turn:
        self.tasks = tasks
        if len(tasks) == 1:
            self._shortlists, self._waves = Shortlists(self.appraiser(), [0]), [[0]]
            return self._turn()
        order = (-tasks.cycles - tasks.cycles_after).argsort(kind="stable").tolist()
        self._shortlists = Shortlists(self.appraiser(), order)
        self._waves = _waves(order, tasks.home.tolist(), self.interface.seats)[::-1]
        return self._turn()

    def choose(self, actions: Ints) -> Turn | None:
        choices = zip(self._waves.pop(), self._offered, actions.tolist(), strict=False)
        for index, options, action in choices:
            self._shortlists.choose(index, options, action)
        return self._turn() if self._waves else None

    def placement(self) -> desim.Placement:
        plan = self._shortlists.plan
        places = [option.place for option in plan]
        if not any(option.on_device or option.in_cloud for option in plan):
            return desim.Placement(places)
        return desim.Placement(places, [o.on_device for o in plan], [o.in_cloud for o in plan])

    def charges(self) -> Charges:
        return Charges([self._shortlists.taken(index).harm for index in range(len(self.tasks))])

    def baseline(self, seat: int, task: int) -> tuple[float, float]:
        return least_and_scale(self._offered[seat])

    def _turn(self) -> Turn:
        wave = self._waves[-1]
        self._offered = [*map(self._shortlists.of, wave)]
        rows = self.appraiser().describe(wave, self._offered)
        masks = rows[:, TASK_FEATURES::OPTION_FEATURES] > 0
        seats, tasks = np.arange(len(wave)), np.array(wave)
        if self._pads:
            return self.seat(rows, masks, seats, tasks)
        return Turn(rows.astype(np.float32), masks, seats, tasks)


def _waves(order: list[int], homes: list[int], seats: int) -> list[list[int]]:
    waves: list[list[int]] = []
    earlier: dict[int, int] = {}
    for index in order:
        wave = earlier[homes[index]] = earlier.get(homes[index], -1) + 1
        if wave == len(waves):
            waves.append([])
        waves[wave].append(index)
    return [wave[first : first + seats] for wave in waves for first in range(0, len(wave), seats)]
