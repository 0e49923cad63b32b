"""Tasks as a scheduler sees them: read-only columns, or rows for those who prefer loops."""

from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from .._plumbing.arrays import Array, Bools, Columns, Floats, Ints

HIGH_QUEUE = 0
LOW_QUEUE = 1

_Values = TypeVar("_Values")


class Task(NamedTuple):
    id: int
    device: int
    home: int
    arrival_s: float
    size_bits: float
    cycles: float
    deadline_s: float
    uplink_bps: float
    splittable: bool
    priority: float
    queue: int
    task_class: int


class _Column(Generic[_Values]):
    """Cut from the run's table when it is read, so that an unread column costs nothing."""

    def __init__(self, source: str) -> None:
        self._source = source

    def __get__(self, tasks: "Tasks", owner: object) -> _Values:
        return self if tasks is None else tasks._columns[self._source][tasks._rows]  # type: ignore[return-value]

    def __set__(self, tasks: "Tasks", value: object) -> None:
        raise AttributeError("The columns of Tasks are read-only.")


class Tasks:
    """The tasks that await one decision."""

    __slots__ = ("_columns", "_count", "_rows")

    id = _Column[Ints]("task")
    device = _Column[Ints]("device")
    home = _Column[Ints]("home")
    arrival_s = _Column[Floats]("arrival_s")
    size_bits = _Column[Floats]("size_bits")
    cycles = _Column[Floats]("cycles")
    deadline_s = _Column[Floats]("deadline_s")
    uplink_bps = _Column[Floats]("uplink_bps")
    splittable = _Column[Bools]("splittable")
    priority = _Column[Floats]("final_priority")
    queue = _Column[Ints]("final_queue")
    task_class = _Column[Ints]("task_class")

    def __init__(self, columns: Columns, rows: slice | Ints, count: int) -> None:
        self._columns = columns
        self._rows = rows
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Task]:
        columns = [getattr(self, name).tolist() for name in Task._fields]
        return map(Task._make, zip(*columns, strict=True))

    def __repr__(self) -> str:
        return f"<Tasks: {self._count}, from task {self.id[0]}>"


class Finished:
    """Tasks that have ended, with the columns of the tasks table and indices in place of names.

    Read a column as `finished.delay_s` or `finished["delay_s"]`.
    """

    def __init__(
        self, formulas: Mapping[str, Callable[["Finished"], Array]], raw: Callable[[str], Array]
    ) -> None:
        self._formulas = formulas
        self.raw = raw

    @property
    def columns(self) -> list[str]:
        return list(self._formulas)

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._formulas:
            raise AttributeError(f"Finished tasks have no column {name!r}.")
        column = self.__dict__[name] = self._formulas[name](self)
        return column

    def __getitem__(self, name: str) -> Array:
        column: Array = getattr(self, name)
        return column

    def __len__(self) -> int:
        return len(self.task)

    def __iter__(self) -> Iterator[Any]:
        row = _row_type(tuple(self._formulas))
        return map(row._make, zip(*(self[name].tolist() for name in self._formulas), strict=True))


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("FinishedTask", columns)
