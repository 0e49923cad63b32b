"""The tasks that are not yet in the trace."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from .._plumbing import limits
from .core.census import Census
from .core.rows import Rows, StageRows
from .core.task import OVER, Task, number_of

_TASKS_IN_A_BATCH: Final = 4104  # no power of two, whose columns would compete for the cache
_TASKS_BETWEEN_SWEEPS: Final = 128  # so few that they are still in the cache
_MOST_HELD_BACK: Final = 1 << 15


@final
class TaskWindow:
    """Passes ended tasks to `record` in batches, which are valid during that call.

    They go in order of their numbers, but a task that lasts very long lets the others go first,
    so that they don't pile up behind it.
    """

    def __init__(
        self,
        census: Census,
        record: Callable[[Rows], None],
        stage_rows: StageRows | None,
        to_look_up: i64,
        expected: i64,
    ) -> None:
        self._census: Final = census
        self._record: Final = record
        self._stage_rows: Final = stage_rows
        self._to_look_up: Final = to_look_up
        self._recorded: Final[deque[list[Task]]] = deque()  # the latest sweeps
        self._recorded_tasks: i64 = 0
        self.is_in_order = True
        self.tasks: list[Task] = []  # in order of their numbers
        self._rows = Rows(min(expected, _TASKS_IN_A_BATCH))
        self._last: i64 = -1  # the number of the last task in the rows
        self._until_a_sweep: i64 = _TASKS_BETWEEN_SWEEPS

    def add(self, task: Task) -> None:
        self.tasks.append(task)
        self._until_a_sweep -= 1
        if not self._until_a_sweep:
            self._sweep()
            self._until_a_sweep = max(_TASKS_BETWEEN_SWEEPS, len(self.tasks) >> 4)

    def close(self) -> None:
        """All tasks have ended."""
        self._sweep()
        self._pass_on()
        if self._stage_rows is not None:
            self._stage_rows.flush()

    def _pass_on(self) -> None:
        self._record(self._rows)
        self._rows.count = 0

    def _sweep(self) -> None:
        limits.require_at_most(
            limits.UNFINISHED_TASKS,
            int(self._census.tasks),
            "unfinished tasks",
            "Queues grow without bound: lower the load, or set tasks.drop_late = true.",
        )
        tasks, unfinished = self.tasks, self._census.tasks
        count: i64 = 0
        while count < len(tasks) and tasks[count].state == OVER:
            count += 1
        if len(tasks) - count - unfinished > max(_MOST_HELD_BACK, unfinished):
            ended = [task for task in tasks if task.state == OVER]
            self.is_in_order = False
            self.tasks = [task for task in tasks if task.state != OVER]
        else:
            ended = tasks[:count]
            del tasks[:count]
        for task in ended:
            if self._rows.count == self._rows.capacity or task.id < self._last:
                self._pass_on()
                if self._rows.capacity < _TASKS_IN_A_BATCH:
                    self._rows = Rows(_TASKS_IN_A_BATCH)
            self._rows.add(task)
            self._last = task.id
            task.retire(self._stage_rows)
        if self._to_look_up and ended:
            self._recorded.append(ended)
            self._recorded_tasks += len(ended)
            while self._recorded_tasks - len(self._recorded[0]) >= self._to_look_up:
                self._recorded_tasks -= len(self._recorded.popleft())

    def find(self, number: int) -> Task | None:
        """A task that is here, or among the `to_look_up` that were last recorded."""
        for tasks in [self.tasks, *self._recorded]:
            index = bisect_left(tasks, number, key=number_of)
            if index < len(tasks) and tasks[index].id == number:
                return tasks[index]
        return None

    def clear(self) -> None:
        self.tasks.clear()
        self._recorded.clear()
