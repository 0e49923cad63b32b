"""Tasks as a scheduler sees them: read-only columns, or rows for those who prefer loops."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from .._plumbing.arrays import Array, Bools, Floats, Ints
from ..engine.core.columns import column
from ..engine.core.task import Task


@final
@mypyc_attr(acyclic=True)
class TaskRow:
    """One task of a batch. Its fields are the columns of `Tasks`, as plain numbers."""

    def __init__(self, task: Task) -> None:
        self.id: Final = task.id
        self.device: Final = task.device
        self.home: Final = task.home
        self.arrival_s: Final = task.arrival_s
        self.size_bits: Final = task.size_bits
        self.cycles: Final = task.cycles
        self.deadline_s: Final = task.deadline_s
        self.uplink_bps: Final = task.uplink_bps
        self.splittable: Final = task.splittable
        self.priority: Final = task.priority
        self.queue: Final = task.queue
        self.task_class: Final = task.task_class

    def __reduce__(self) -> tuple[object, object, object]:
        """A copy has the same fields, so that a scheduler which keeps rows can be copied."""
        fields = {name: getattr(self, name) for name in dir(self) if not name.startswith("_")}
        return SimpleNamespace, (), fields

    def __repr__(self) -> str:
        return (
            f"<Task {self.id} from device {self.device} at {self.arrival_s:.9g} s: "
            f"{self.size_bits:g} bits, {self.cycles:g} cycles, due in {self.deadline_s:g} s>"
        )


@final
class Tasks:
    """The tasks that await one decision, oldest first.

    Each column is a read-only array, which is made when it is first read. `tasks[i]` and
    `for task in tasks` give rows with the same names.
    """

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks: Final = tasks
        self._columns: dict[str, Array] | None = None

    def __len__(self) -> int:
        return len(self._tasks)

    def __getitem__(self, index: i64) -> TaskRow:
        return TaskRow(self._tasks[index])

    def __iter__(self) -> Iterator[TaskRow]:
        return iter(self.rows())

    def __repr__(self) -> str:
        return f"<Tasks: {len(self._tasks)}, from task {self._tasks[0].id}>"

    def rows(self) -> list[TaskRow]:
        """A new list of the rows."""
        return [TaskRow(task) for task in self._tasks]

    @property
    def id(self) -> Ints:
        return self._column("task")

    @property
    def device(self) -> Ints:
        return self._column("device")

    @property
    def home(self) -> Ints:
        return self._column("home")

    @property
    def task_class(self) -> Ints:
        return self._column("task_class")

    @property
    def arrival_s(self) -> Floats:
        return self._column("arrival_s")

    @property
    def size_bits(self) -> Floats:
        return self._column("size_bits")

    @property
    def cycles(self) -> Floats:
        return self._column("cycles")

    @property
    def deadline_s(self) -> Floats:
        return self._column("deadline_s")

    @property
    def uplink_bps(self) -> Floats:
        return self._column("uplink_bps")

    @property
    def splittable(self) -> Bools:
        return self._column("splittable")

    @property
    def priority(self) -> Floats:
        return self._column("final_priority")

    @property
    def queue(self) -> Ints:
        return self._column("final_queue")

    def _column(self, name: str) -> Array:
        if self._columns is None:
            self._columns = {}
        array = self._columns.get(name)
        if array is None:
            array = self._columns[name] = column(self._tasks, name)
        return array
