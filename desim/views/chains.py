"""Which events follow one another. Each part, and each input of a stage, is a chain of its own."""

from typing import Any

import numpy as np
import pandas as pd

from .._plumbing.arrays import Ints
from ..trace.run import Run


def stage_columns(run: Run) -> list[str]:
    """Those that the events table has only if the run has pipelines."""
    return ["stage", "from_stage"] if run.has("stages") else []


def numbered(table: pd.DataFrame, *columns: str) -> pd.Series:
    """A number for each combination of those of the columns that the table has."""
    keys = [column for column in columns if column in table]
    if keys == ["task"]:
        return table["task"]
    return pd.Series(_numbers(table[keys]), table.index)


def distinct(table: pd.DataFrame) -> tuple[Ints, list[list[Any]]]:
    """Each row's index into a list of the rows that differ, and that list."""
    numbers = _numbers(table)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    return numbers, table.iloc[first].to_numpy(object).tolist()


def _numbers(table: pd.DataFrame) -> Ints:
    """Equal rows share one, and they count up from 0. It is far quicker than `ngroup`."""
    numbers, count = np.zeros(len(table), np.int64), 1
    for _, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, size = column.cat.codes.to_numpy(), len(column.cat.categories)
        else:
            codes = column.factorize()[0]
            size = int(codes.max(initial=0)) + 1
        digits = size + 1  # a missing value has the code -1
        if count * digits > np.iinfo(np.int64).max:
            numbers, count = pd.factorize(numbers)[0], len(table)
        numbers, count = numbers * digits + codes, count * digits
    return pd.factorize(numbers)[0]


def is_of_a_stage(events: pd.DataFrame) -> pd.Series:
    return events["stage"].notna() if "stage" in events else pd.Series(False, events.index)


def is_taken_back(events: pd.DataFrame) -> pd.Series:
    """Whether each event ends an attempt: that of its stage, or if it has none, of its task."""
    kind = events["kind"]
    return (kind == "reschedule") | ((kind == "fallback") & is_of_a_stage(events))


def attempts(events: pd.DataFrame) -> pd.Series:
    return is_taken_back(events).groupby(numbered(events, "task", "stage")).cumsum()


def given_up_s(events: pd.DataFrame) -> pd.Series:
    """For each event, the next time that its attempt ends or its task is dropped, if either is."""
    time_s, is_drop = events["time_s"], events["kind"] == "drop"
    ends_s = time_s.where(is_drop | is_taken_back(events))
    ends_s = ends_s.groupby(numbered(events, "task", "stage")).bfill()
    if "stage" in events:
        return ends_s.fillna(time_s.where(is_drop).groupby(events["task"]).bfill())
    return ends_s
