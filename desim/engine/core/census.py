"""How much work is in the system, and who wants to know when some of it ends."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from .agenda import Agenda

if TYPE_CHECKING:
    from .task import Task


@final
class Census:
    def __init__(self, agenda: Agenda, lists_ended: bool) -> None:
        self._agenda: Final = agenda
        self._lists_ended: Final = lists_ended
        self.ended: list[Task] = []  # until whoever observes the run takes them
        self.tasks: i64 = 0  # that have arrived and not ended
        self.stages: i64 = 0  # that are placed and unfinished
        self.offloaded: i64 = 0  # those of them that are not on their device
        self.has_freed = False  # whether anything has been freed since the last decision
        self.pauses_when_freed = False

    def note_end(self, task: Task) -> None:
        self.tasks -= 1
        if self._lists_ended:
            self.ended.append(task)

    def note_freed(self) -> None:
        """Work has ended, or there is more capacity for some other reason."""
        self.has_freed = True
        if self.pauses_when_freed:
            self._agenda.pause()
