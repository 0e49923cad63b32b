"""Tasks that wait for a time: deferred ones, and those that are dropped when they are late."""

from __future__ import annotations

import math
from typing import Final, final

from .. import model
from ..scenario.timing import decimal_sum
from .core.agenda import DEADLINES
from .core.part import RETURNING
from .core.stage import Stage
from .core.task import Alarm, Task, key_of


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


@final
class Deferred:
    """The tasks that were put off, or have no live place. Each is dropped at its deadline."""

    def __init__(self) -> None:
        self.tasks: Final[dict[int, Task]] = {}  # all of them
        self._ready: Final[dict[int, Task]] = {}  # for the next decision, whatever brings it about
        self._until_freed: Final[dict[int, Task]] = {}
        self.until_repair: Final[dict[int, Task]] = {}
        self.has_woken = False  # whether the time has come that one was put off until

    def add(self, task: Task, until_s: float, now: float) -> None:
        """Put a task off, for the first time or again. An infinite time means until work ends."""
        if until_s <= now:
            self._ready[task.key] = task
        elif until_s == math.inf:
            self._until_freed[task.key] = task
        self._alarm_of(task).ring_at(until_s if until_s > now else math.inf)

    def hold(self, task: Task) -> None:
        """Keep a task until something that is down comes back."""
        self.until_repair[task.key] = task
        self._alarm_of(task).ring_at(math.inf)

    def take(self, work_has_ended: bool, has_repaired: bool, others: list[Task]) -> list[Task]:
        """Those that are to be offered now, and `others`, oldest first.

        They count as deferred until their alarms are cleared.
        """
        self.has_woken, ready = False, self._ready
        if self.until_repair:
            if has_repaired:
                ready.update(self.until_repair)
            for number in ready:
                self.until_repair.pop(number, None)
        tasks = [*ready.values(), *others]
        ready.clear()
        if work_has_ended:
            tasks.extend(self._until_freed.values())
            self._until_freed.clear()
        for index in range(1, len(tasks)):
            if tasks[index].key < tasks[index - 1].key:
                tasks.sort(key=key_of)
                break
        return tasks

    def keeps_its_task_waiting(self, task: Task) -> bool:
        """Not so for a stage that lacks a place before it is ready, and may have one by then."""
        return not (isinstance(task, Stage) and task.missing and task.key in self.until_repair)

    def remove(self, task: Task) -> None:
        for tasks in (self.tasks, self._ready, self._until_freed, self.until_repair):
            tasks.pop(task.key, None)

    def wake(self, task: Task) -> None:
        self._ready[task.key], self.has_woken = task, True
        task.network.agenda.pause()

    def _alarm_of(self, task: Task) -> _Deferral:
        if task.key not in self.tasks:
            task.clear_alarm()
            self.tasks[task.key] = task
            task.alarm = _Deferral(self, task)
        assert isinstance(task.alarm, _Deferral)
        return task.alarm


@final
class _Deferral(Alarm):
    def __init__(self, deferred: Deferred, task: Task) -> None:
        super().__init__()
        self._deferred: Final = deferred
        self._task: Final = task
        self._due_s: Final = due_s(task)
        self._set_for_s = math.nan

    def ring_at(self, time_s: float) -> None:
        """Or at the task's deadline, if that comes first."""
        time_s, agenda = min(time_s, self._due_s), self._task.network.agenda
        if time_s != self._set_for_s:
            self._set_for_s = time_s
            agenda.set(self, time_s, DEADLINES + agenda.ticket())

    def fire(self, now: float) -> None:
        if now < self._due_s:
            self._deferred.wake(self._task)
            self.ring_at(math.inf)
        elif self._deferred.keeps_its_task_waiting(self._task):
            self._task.drop(now)
        else:
            self._task.network.agenda.cancel(self)

    def dismiss(self) -> None:
        self._deferred.remove(self._task)

    def reconsider(self) -> None:
        if self._task.key in self._deferred.until_repair:
            self._deferred.wake(self._task)
