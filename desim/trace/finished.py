"""Tasks that have ended, as columns or as rows."""

from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from .._plumbing.arrays import Array
from .._plumbing.errors import suggestion


class Finished:
    """Tasks that have ended, as `Scheduler.observe` and a reward function get them.

    It has the stored columns of the tasks table as NumPy arrays, with indices in place of names.
    Read one as `finished.delay_s` or `finished["delay_s"]`. An unknown name raises an
    `AttributeError`. `len` counts the tasks, and iterating gives a named tuple for each.
    """

    def __init__(
        self, formulas: Mapping[str, Callable[["Finished"], Array]], raw: Callable[[str], Array]
    ) -> None:
        self._formulas = formulas
        self.raw = raw

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in the order of the tasks table."""
        return list(self._formulas)

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._formulas:
            remedy = "" if name.startswith("_") else f" {self._remedy(name)}"
            raise AttributeError(f"Finished tasks have no column {name!r}.{remedy}")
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

    def __reduce__(self) -> tuple[object, object]:
        """A copy has the columns, and nothing of the engine."""
        columns = {name: self[name] for name in self._formulas}
        return Finished, ({name: partial(recorded, name) for name in columns}, columns.__getitem__)

    def _remedy(self, name: str) -> str:
        return suggestion("tasks" if name == "id" else name, self._formulas)


def recorded(name: str, tasks: Finished) -> Array:
    """The formula of a column that is as the engine left it."""
    return tasks.raw(name)


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("FinishedTask", columns)
