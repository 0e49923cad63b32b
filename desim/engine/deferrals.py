"""The tasks that a scheduler has put off, or that have no live place."""

from __future__ import annotations

import math
from typing import Final, final

from mypy_extensions import i64

from .core.agenda import DEADLINES
from .core.stage import Stage
from .core.task import Alarm, Task, key_of
from .deadlines import due_s


@final
class Deferred:
    """Each is dropped at its deadline. It counts as deferred until its alarm is cleared."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.ready: Final = _Line()  # for the next decision, whatever brings it about
        self._until_freed: Final = _Line()
        self.until_repair: Final[dict[int, _Deferral]] = {}
        self.has_woken = False  # whether the time has come that one was put off until
        self.has_more = False  # whether the latest `take` has left some that were due an offer

    def holds(self, task: Task) -> bool:
        return isinstance(task.alarm, _Deferral)

    def add(self, task: Task, until_s: float, now: float) -> None:
        """Put a task off, for the first time or again. An infinite time means until work ends."""
        deferral = self._deferral_of(task)
        if until_s <= now:
            self.ready.join(deferral)
        elif until_s == math.inf:
            self._until_freed.join(deferral)
        else:
            deferral.leave_line()
        deferral.ring_at(until_s if until_s > now else math.inf)
        deferral.drop_if_overdue(now)

    def hold(self, task: Task, is_ready: bool, now: float) -> None:
        """Keep a task until something comes back or, if it `is_ready`, until any decision."""
        deferral = self.until_repair[task.key] = self._deferral_of(task)
        if is_ready:
            self.ready.join(deferral)
        else:
            deferral.leave_line()
        deferral.ring_at(math.inf)
        deferral.drop_if_overdue(now)

    def take(self, work_has_ended: bool, has_repaired: bool, most: i64) -> list[Task]:
        """The `most` oldest of those that are due an offer, in order.

        They keep their places in line, so that it costs little to put them off again.
        """
        if has_repaired:
            for deferral in self.until_repair.values():
                self.ready.join(deferral)
        tasks, due = self.ready.oldest(most), self.ready.size
        if work_has_ended:
            tasks = merged(tasks, self._until_freed.oldest(most))
            due += self._until_freed.size
            del tasks[most:]
        self.has_woken, self.has_more = False, due > most
        for task in tasks if self.until_repair else []:
            self.until_repair.pop(task.key, None)
        return tasks

    def wake(self, deferral: _Deferral) -> None:
        self.ready.join(deferral)
        self.has_woken = True
        deferral.task.network.agenda.pause()

    def _deferral_of(self, task: Task) -> _Deferral:
        alarm = task.alarm
        if not isinstance(alarm, _Deferral):
            task.clear_alarm()
            task.alarm = alarm = _Deferral(self, task)
            self.count += 1
        return alarm


def merged(tasks: list[Task], others: list[Task]) -> list[Task]:
    """Both, oldest first. Each list is in that order already."""
    return sorted(tasks + others, key=key_of) if tasks and others else tasks or others


@final
class _Deferral(Alarm):
    def __init__(self, deferred: Deferred, task: Task) -> None:
        super().__init__()
        self._deferred: Final = deferred
        self.task: Final = task
        self.line: _Line | None = None
        self._due_s: Final = due_s(task)
        self._set_for_s = math.nan

    def leave_line(self) -> None:
        if self.line is not None:
            self.line.size -= 1
            self.line = None

    def ring_at(self, time_s: float) -> None:
        """Or at the task's deadline, if that comes first."""
        time_s = min(time_s, self._due_s)
        if time_s != self._set_for_s:
            self._set_for_s, agenda = time_s, self.task.network.agenda
            agenda.set(self, time_s, DEADLINES + agenda.ticket())

    def drop_if_overdue(self, now: float) -> None:
        """The alarm would drop a stage's task only after the other stages had been placed."""
        if self._due_s <= now and isinstance(self.task, Stage) and self._keeps_its_task_waiting():
            self.task.drop(now)

    def fire(self, now: float) -> None:
        if now < self._due_s:
            self._deferred.wake(self)
            self.ring_at(math.inf)
        elif self._keeps_its_task_waiting():
            self.task.drop(now)
        else:
            self.task.network.agenda.cancel(self)

    def dismiss(self) -> None:
        self.leave_line()
        self._deferred.count -= 1
        self._deferred.until_repair.pop(self.task.key, None)

    def reconsider(self) -> None:
        if self.task.key in self._deferred.until_repair:
            self._deferred.wake(self)

    def _keeps_its_task_waiting(self) -> bool:
        """Not so for a stage that lacks a place before it is ready, and may have one by then."""
        task = self.task
        return not (
            isinstance(task, Stage) and task.missing and task.key in self._deferred.until_repair
        )


@final
class _Line:
    """Deferrals, oldest first. One that leaves stays in the list until it is next passed."""

    def __init__(self) -> None:
        self.size: i64 = 0
        self._entries: list[_Deferral] = []
        self._first: i64 = 0
        self._is_in_order = True

    def join(self, deferral: _Deferral) -> None:
        if deferral.line is self:
            return
        deferral.leave_line()
        if len(self._entries) > 2 * self.size + 16:
            self._tidy()
        if self._entries and self._entries[-1].task.key >= deferral.task.key:
            self._is_in_order = False
        self._entries.append(deferral)
        deferral.line = self
        self.size += 1

    def oldest(self, most: i64) -> list[Task]:
        if not self._is_in_order:
            self._tidy()
        entries, end = self._entries, self._first
        found: list[_Deferral] = []
        while end < len(entries) and len(found) < most:
            if entries[end].line is self:
                found.append(entries[end])
            end += 1
        if end - len(found) > self._first:
            self._first = end - len(found)
            entries[self._first : end] = found
        return [deferral.task for deferral in found]

    def _tidy(self) -> None:
        """One that has left and joined again is in the list twice."""
        present = [entry for entry in self._entries[self._first :] if entry.line is self]
        if not self._is_in_order:
            present = sorted(dict.fromkeys(present), key=_age)
        self._entries, self._first, self._is_in_order = present, 0, True


def _age(deferral: _Deferral) -> int:
    return deferral.task.key
