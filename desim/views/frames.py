"""Turns the tables of `desim.analysis` into DataFrames, and back."""

import numpy as np
import pandas as pd

from .._plumbing.arrays import Array
from ..analysis.events import with_stages
from ..analysis.names import Vocabulary, names_of, once_per_run
from ..analysis.table import Groups, Table
from ..trace.codes import NONE
from ..trace.run import Run


def frame_of(run: Run, table: Table) -> pd.DataFrame:
    """Its numbers for names become categoricals."""
    vocabularies = names_of(run).by_column
    columns = {
        name: _categorical(run, vocabularies[name], own) if name in vocabularies else own
        for name, own in vars(table).items()
    }
    return pd.DataFrame(columns)


def _categorical(run: Run, vocabulary: Vocabulary, numbers: Array) -> pd.Categorical:
    types, key = _types(run), (vocabulary, len(vocabulary.names))
    if key not in types:
        types[key] = pd.CategoricalDtype(pd.Index(vocabulary.names, dtype=str))
    return pd.Categorical.from_codes(numbers, dtype=types[key])


@once_per_run
def _types(_: Run) -> dict[tuple[Vocabulary, int], pd.CategoricalDtype]:
    """That of a large plant's nodes is slow to make."""
    return {}


def events_table(run: Run, events: pd.DataFrame) -> Table:
    """The columns that tell which attempt each event is part of."""
    columns = {
        "time_s": events["time_s"].to_numpy(),
        "task": events["task"].fillna(NONE).to_numpy(np.int64),
    }
    for name in {"kind", "stage"} & {*events}:
        rows, names = events[name].factorize()
        columns[name] = names_of(run).by_column[name].numbers([*names, None])[rows]
    return with_stages(Table(**columns))


def group_numbers(table: pd.DataFrame, *columns: str) -> pd.Series:
    """A number for each combination of those of the columns that the table has."""
    groups = Groups(*(table[name].factorize()[0] for name in columns if name in table))
    return pd.Series(groups.number, table.index)
