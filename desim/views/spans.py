"""What each task was doing, from when to when."""

import math

import numpy as np
import pandas as pd

from ..analysis.spans import PIECES, spans_of
from ..analysis.tasks import LIFE, in_flight, tasks_numbered
from ..trace.run import Run
from .frames import frame_of

_COLUMNS = [
    *("task", "part", "stage", "node", "to_node", "start_s", "end_s", "bits", "lost"),
    *("returning", "attempt"),
]


def spans(
    run: Run, start_s: float = 0.0, end_s: float = math.inf, tasks: list[int] | None = None
) -> pd.DataFrame:
    """Return a row for each wait, transfer and computation in a window, in order of their starts.

    The window is in seconds, and `tasks` keeps only the spans of the tasks with those numbers.
    `stage` says which piece of the delay a span is, and a pipeline's stage is in `pipeline_stage`.
    `lost` marks work that was thrown away, and `returning` a result's way back. `attempt` counts
    how often the task, or that stage, had been given up before.

    Without an events table, the pieces of each task's slowest part are laid end to end, and all
    its hops are one, as is its way back. A run with the trace "none" raises an `InputError`.
    """
    chosen = (
        in_flight(run, start_s, end_s, LIFE) if tasks is None else tasks_numbered(run, tasks, LIFE)
    )
    table = spans_of(run, chosen)
    table = table[(table.end_s >= start_s) & (table.start_s < end_s)].sorted_by("start_s", "task")
    frame = frame_of(run, table).rename(columns={"stage": "pipeline_stage"})
    frame["stage"] = pd.Series(PIECES, dtype=str).array.take(table.piece.astype(np.intp))
    return frame[_COLUMNS + ["pipeline_stage", "from_stage"] * run.has("stages")]
