"""The tasks' values of a user's own: their classes' `extra` keys, and a log's other columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._plumbing.arrays import Array, Columns, Ints
from .._plumbing.errors import InputError, suggestion
from ..scenario import Scenario
from ..scenario.demand import TaskClass
from ..scenario.extras import constants

if TYPE_CHECKING:
    from .tables import Table

_PREFIX = "extra."  # of the columns that hold drawn values


class Extras:
    """All the values of a user's own in one run.

    Each name holds text for all tasks, or a number for all. A task that lacks it has "" or NaN.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._is_text: dict[str, bool] = {}
        self._log: tuple[Table, Ints] | None = None
        self._others: list[str] = []
        self._logged: dict[str, Array | None] = {}
        for name, settings in scenario.task_classes().items():
            for key, extra in (settings.extra or {}).items():
                self._declare(key, extra.is_text, f"{scenario.table_of(name, 'extra')}.extra")
        self._of_classes = [*self._is_text]

    def add_log(self, table: Table, rows: Ints, starts: Ints) -> Columns:
        """Offer a log's unused columns too, and return the columns that point its tasks at them.

        The stages of task i are the log's rows `rows[starts[i] : starts[i + 1]]`.
        """
        self._log, self._others = (table, rows), [c for c in table.header if c not in table.used]
        return {"first_log_row": starts[:-1], "last_log_row": starts[1:] - 1}

    @property
    def names(self) -> list[str]:
        others = [name for name in self._others if name and name.casefold() not in self._is_text]
        return [*self._is_text, *others]

    def draw(
        self, settings: TaskClass, count: int, rng_of: Callable[[str], np.random.Generator]
    ) -> Columns:
        """The columns for `count` tasks of one class. All classes get the same ones."""
        own, columns = settings.extra or {}, {}
        for name in self._of_classes:
            key, is_text = _PREFIX + name, self._is_text[name]
            columns[key] = (
                own[name].draw(rng_of(key), count) if name in own else _none(is_text, count)
            )
        return columns

    def given(self, values: Mapping[str, object]) -> Columns:
        """The columns for one task, of which a process has stated these values."""
        columns = {}
        for key, written in values.items():
            name = str(key).strip().casefold()
            try:
                value = str(written) if self._is_text.get(name) else constants([written])[0]
            except ValueError as error:
                raise InputError(f"submit's extra {key} is {written!r}. {error}") from None
            self._declare(name, isinstance(value, str), "submit's extra")
            columns[_PREFIX + name] = np.array([value], object if self._is_text[name] else float)
        return columns

    def batch(self, columns: Columns) -> Batch:
        """Pick the columns that tasks must keep for their extras to be read later."""
        wanted = (name for name in columns if name.startswith(_PREFIX) or name.endswith("log_row"))
        return Batch(self, {name: columns[name] for name in wanted})

    def read(self, name: str, origins: list[tuple[Batch, int, int]]) -> Array:
        """Return the value of `name` for each task, which is given by its batch, row and stage.

        Raises KeyError if no task has that name.
        """
        name = name.strip().casefold()
        logged = self._from_log(name)
        if name not in self._is_text and logged is None:
            remedy = suggestion(name, self.names) if self.names else "Add it to tasks.extra."
            raise KeyError(f"The tasks have no extra {name!r}. {remedy}")
        is_text = self._is_text[name] if logged is None else logged.dtype == object
        if self._is_text.get(name, is_text) != is_text:
            raise _conflict("tasks.file", name, is_text)
        values = _none(is_text, len(origins))
        for index, ((_, columns), row, stage) in enumerate(origins):
            if logged is not None and "first_log_row" in columns:
                at = min(columns["first_log_row"][row] + stage, columns["last_log_row"][row])
                values[index] = logged[at]
                if values[index] == values[index] != "":  # an empty cell leaves it to the class
                    continue
            if (drawn := columns.get(_PREFIX + name)) is not None:
                values[index] = drawn[row]
        return values

    def _from_log(self, name: str) -> Array | None:
        if self._log is not None and name not in self._logged:
            table, rows = self._log
            column = table.find(name)
            self._logged[name] = None if column is None else table.numbers_or_texts(column)[rows]
        return self._logged.get(name)

    def _declare(self, name: str, is_text: bool, where: str) -> None:
        if self._is_text.setdefault(name, is_text) != is_text:
            raise _conflict(where, name, is_text)


class Batch(NamedTuple):
    """The columns of some tasks, from which a scheduler may later read their extras."""

    extras: Extras
    columns: Columns


def _none(is_text: bool, count: int) -> Array:
    return np.full(count, "", object) if is_text else np.full(count, np.nan)


def _conflict(where: str, name: str, is_text: bool) -> InputError:
    here, elsewhere = ("text", "a number") if is_text else ("a number", "text")
    return InputError(
        f"{where}: {name} is {here} here and {elsewhere} for other tasks. Rename one of the two."
    )
