"""How much work is in the system, and who wants to know when some of it ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from .agenda import Agenda

if TYPE_CHECKING:
    from .pipeline import Pipeline
    from .task import Task


@final
class Census:
    """Counts the work in the system, and lists the tasks that other parts have yet to look at."""

    def __init__(self, agenda: Agenda, lists_ended: bool) -> None:
        self._agenda: Final = agenda
        self._lists_ended: Final = lists_ended
        self.ended: list[Task] = []  # until whoever observes the run takes them
        self.lists_changed = False
        self.changed: Final[list[Task]] = []  # that were offered, have moved or have ended
        self.tasks: i64 = 0  # that have arrived and not ended
        self.parts: i64 = 0  # that are placed and unfinished
        self.offloaded: i64 = 0  # those of them that have yet to leave a server or the cloud
        self.rescheduled: list[Task] = []  # until they are offered again
        self.ready: list[Task] = []  # stages, until they are offered
        self.pipelines: Final[dict[int, Pipeline]] = {}  # that are under way
        self.has_freed = False  # whether anything has been freed since the last decision
        self.has_repaired = False  # and whether anything has come back
        self.pauses_when_freed = False
        self.when_empty: Callable[[], None] | None = None

    def note_change(self, task: Task) -> None:
        if self.lists_changed:
            self.changed.append(task.whole())

    def note_end(self, task: Task) -> None:
        self.note_change(task)
        self.tasks -= 1
        if self._lists_ended:
            self.ended.append(task)
        if not self.tasks and self.when_empty is not None:
            self.when_empty()

    def note_part_end(self) -> None:
        self.parts -= 1
        if self.pauses_when_freed and not self.parts:
            self._agenda.pause()

    def note_rescheduled(self, task: Task) -> None:
        self.rescheduled.append(task)
        self._agenda.pause()

    def note_ready(self, stage: Task) -> None:
        self.ready.append(stage)
        self._agenda.pause()

    def note_repair(self) -> None:
        self.has_repaired = True
        self.note_freed()

    def note_freed(self) -> None:
        """Work has ended, or there is more capacity for some other reason."""
        self.has_freed = True
        if self.pauses_when_freed:
            self._agenda.pause()
