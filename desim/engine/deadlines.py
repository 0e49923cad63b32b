"""Drops placed tasks when they are late."""

from __future__ import annotations

from typing import Final, final

from .. import model
from ..scenario.timing import decimal_sum
from .core.agenda import DEADLINES
from .core.part import RETURNING
from .core.task import Alarm, Task


def due_s(task: Task) -> float:
    """A task's deadline, on the clock."""
    time_s: float = decimal_sum(task.arrival_s, task.deadline_s)
    return time_s


def _set(task: Task, alarm: Alarm, time_s: float) -> None:
    agenda = task.network.agenda
    task.clear_alarm()
    task.alarm = alarm
    agenda.set(alarm, time_s, DEADLINES + agenda.ticket())


def drop_when_late(task: Task) -> None:
    # Most tasks end sooner, so the exact instant is worked out only when it is near.
    _set(task, _Deadline(task), (task.arrival_s + task.deadline_s) * (1 - 1e-14))


@final
class _Deadline(Alarm):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task: Final = task

    def fire(self, now: float) -> None:
        task = self._task
        exact_s = due_s(task)
        latest_s: float = model.latest_finish_s(exact_s, 0.0)
        if now < exact_s:
            _set(task, self, exact_s)
        elif now < latest_s and _ends_by(task, latest_s):
            # Work that only rounding keeps from ending now is on time, and gets that moment more.
            _set(task, self, latest_s)
        else:
            task.drop(now)


def _ends_by(task: Task, time_s: float) -> bool:
    return all(
        part.state == RETURNING or part.processor.resource.end_of(part) <= time_s
        for part in task.parts()
    )
