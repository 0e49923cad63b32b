"""Tasks that have ended, as columns or as rows."""

from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from .._plumbing.arrays import Array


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
