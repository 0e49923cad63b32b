"""Why tasks were late or dropped: each one's cause, and how many had each."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from ..analysis.causes.kinds import KINDS, cause_in_words
from ..analysis.causes.verdicts import verdicts
from ..analysis.lateness import Cause, count_causes
from ..analysis.table import Table, concat
from ..trace.codes import NONE
from ..trace.run import Run


def lateness(run: Run) -> pd.DataFrame:
    """Return a row for each `cause` of lateness, with its `tasks` and their `share`.

    The commonest comes first, and they sum to the tasks that were late or dropped after the
    warm-up. `kind` groups the causes, and `culprit` names what was at fault, if anything can be
    named: a resource, what was down, or the better place. A run with the trace "none" raises an
    `InputError`.
    """
    if "late_tasks" not in vars(run):  # counting piece by piece keeps a long run out of memory
        return causes_frame(count_causes(run, verdicts(run)))
    known = run.late_tasks.astype({"kind": object, "culprit": object}).fillna({"culprit": ""})
    columns = {name: known[name].to_numpy() for name in ("slot", "kind", "culprit")}
    return causes_frame(count_causes(run, [Table(**columns)]))


def causes_frame(causes: list[Cause]) -> pd.DataFrame:
    table = pd.DataFrame(causes, columns=Cause._fields)
    table = table.astype({"cause": str, "tasks": int, "share": float})
    return table.assign(culprit=table["culprit"].mask(table["culprit"] == ""))


def late_tasks(run: Run, only: Sequence[int] | None = None) -> pd.DataFrame:
    """What `Run.late_tasks` holds, or its rows for `only` some tasks."""
    return verdicts_frame(concat(verdicts(run, None if only is None else np.array(only, np.int64))))


def verdicts_frame(found: Table) -> pd.DataFrame:
    columns = {
        "kind": pd.Categorical(found.kind, list(KINDS)),
        "culprit": pd.Categorical(pd.Series(found.culprit).mask(found.culprit == "")),
        "outage": pd.arrays.IntegerArray(found.outage, found.outage == NONE),
        "late_cause": pd.Series(map(cache(cause_in_words), found.kind, found.culprit), dtype=str),
    }
    return pd.DataFrame({"task": found.task, "slot": found.slot, **columns})
