"""A server's load, which the servers table reports and which may interrupt it."""

import math
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from ...trace.codes import NONE
from .resource import Resource, Watcher


class Overload(NamedTuple):
    server: int
    task: int  # the one that tipped it over, or NONE


@final
class LoadGauge(Watcher):
    """Reads the load of the interruption paper's Eq. 10, and queues one above `tolerance`."""

    def __init__(self, server: i64, by_backlog: bool, overloads: list[Overload]) -> None:
        self._server: Final = server
        self._by_backlog: Final = by_backlog
        self._overloads: Final = overloads
        self.tolerance = math.inf
        self.peak = 0.0  # in this slot
        self.started: i64 = 0  # the parts that have run in this slot

    def load(self, cpu: Resource) -> float:
        """The backlog in seconds of the whole CPU, or the fraction of the CPU that parts hold."""
        if self._by_backlog and cpu.present:
            return cpu.present_work / cpu.capacity
        return cpu.utilisation()

    def check(self, cpu: Resource, task: i64) -> None:
        """The load may have risen, because of `task` unless that is NONE."""
        load = self.load(cpu)
        if load > self.peak:
            self.peak = load
        if load > self.tolerance:
            self.tolerance = math.inf
            self._overloads.append(Overload(self._server, task))
            cpu.agenda.pause()

    def reviewed(self, resource: Resource, now: float) -> None:
        self.check(resource, NONE)
