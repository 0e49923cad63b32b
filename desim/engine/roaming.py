"""Changes tasks' channels for what the workload couldn't know: outages, and devices' moves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

import numpy as np

from .._plumbing.arrays import Columns
from .core.columns import column
from .core.task import Task

if TYPE_CHECKING:
    from ..world.radio import Radio

_CHANNEL: Final = ("device", "home", "efficiency", "uplink_bps", "fade", "x_m", "y_m")


@final
class Roaming:
    """`down` is the live set of servers that are down."""

    def __init__(self, radio: Radio, down: set[int], reattaches: bool) -> None:
        self._radio: Final = radio
        self._down: Final = down
        self._reattaches: Final = reattaches
        self.moved: Final[dict[int, complex]] = {}  # where processes have put devices

    def relocate(self, tasks: list[Task]) -> None:
        """New tasks of a device that has been moved come from where it is."""
        if self.moved:
            tasks = [task for task in tasks if task.device in self.moved]
            if tasks:
                columns = _channels_of(tasks)
                self._radio.relocate(columns, np.array([self.moved[t.device] for t in tasks]))
                set_channels(tasks, columns)

    def reattach(self, tasks: list[Task]) -> None:
        """Tasks whose home is down go to the nearest live server in range."""
        if self._reattaches and self._down:
            tasks = [task for task in tasks if task.home in self._down]
            if tasks:
                columns = _channels_of(tasks)
                self._radio.reattach(columns, self._down)
                set_channels(tasks, columns)


def _channels_of(tasks: list[Task]) -> Columns:
    return {name: column(tasks, name).copy() for name in _CHANNEL}


def set_channels(tasks: list[Task], columns: Columns) -> None:
    for row, task in enumerate(tasks):
        task.home, task.fade = columns["home"].item(row), columns["fade"].item(row)
        task.efficiency = columns["efficiency"].item(row)
        task.uplink_bps = columns["uplink_bps"].item(row)
        if "x_m" in columns:
            task.x_m, task.y_m = columns["x_m"].item(row), columns["y_m"].item(row)
