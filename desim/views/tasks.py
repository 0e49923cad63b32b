"""Reads the tasks table for the other views, from a run of any release."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from ..analysis.tasks import IMPLIED
from ..trace.run import Run


def read_tasks(run: Run, columns: Sequence[str] | None = None, **rows: Any) -> pd.DataFrame:
    """Like `run.read`, but an older run has today's columns too."""
    stored = run.columns("tasks")
    lacking = {name: IMPLIED[name] for name in IMPLIED if name not in stored}
    if not lacking:
        return run.read("tasks", columns, **rows)
    wanted = [*stored, *lacking] if columns is None else list(columns)
    sources = dict.fromkeys(lacking[name][0] if name in lacking else name for name in wanted)
    tasks = run.read("tasks", list(sources), **rows)
    implied = {name: rule(tasks[old]) for name, (old, rule) in lacking.items() if name in wanted}
    return tasks.assign(**implied)[wanted]


def measured(run: Run, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The tasks that the summary covers, which are those after the warm-up."""
    warmup_slots = run.scenario.time.warmup_slots
    where = pc.field("slot") >= warmup_slots if warmup_slots else None
    return read_tasks(run, columns, where=where)
