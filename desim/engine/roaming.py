"""Changes tasks' channels for what the workload couldn't know: outages, and devices' moves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

import numpy as np

from .._plumbing.arrays import Columns
from .channels import Channels, channels_of
from .core.endpoint import Endpoint, Handover
from .core.task import Task

if TYPE_CHECKING:
    from ..world.radio import Radio


@final
class Roaming(Handover):
    """`down` is the live set of nodes that are down."""

    def __init__(self, radio: Radio, down: set[int], reattaches: bool) -> None:
        self._radio: Final = radio
        self._down: Final = down
        self._reattaches: Final = reattaches
        self.moved: Final[dict[int, complex]] = {}  # where processes have put devices

    def relocate(self, tasks: list[Task]) -> None:
        """New tasks find a device that has been moved where it is."""
        if self.moved:
            ends = [end for end in _ends_of(tasks) if end.device in self.moved]
            if ends:
                columns = channels_of(ends)
                self._radio.relocate(columns, np.array([self.moved[end.device] for end in ends]))
                _give(columns, ends)

    def prepare(self, tasks: list[Task]) -> None:
        """Before a decision, devices whose cell is down go to the nearest live one in range."""
        if self._reattaches and self._down:
            self._reattach_all(_ends_of(tasks))
        for task in tasks:
            task.find_home()

    def reattach(self, end: Endpoint) -> None:
        if self._reattaches and self._down:
            self._reattach_all([end])

    def _reattach_all(self, ends: list[Endpoint]) -> None:
        ends = [e for e in ends if e.gateway in self._down and e.device >= 0 and not e.node.cable]
        if ends:
            columns = channels_of(ends)
            self._radio.reattach(columns, self._down)
            _give(columns, ends)


def _ends_of(tasks: list[Task]) -> list[Endpoint]:
    ends: list[Endpoint] = list(tasks)
    return ends + [task.other_sink for task in tasks if task.other_sink is not None]


def _give(columns: Columns, ends: list[Endpoint]) -> None:
    channels = Channels(columns)
    for row, end in enumerate(ends):
        channels.give(row, end)
