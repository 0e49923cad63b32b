"""Reads events, and tells which follow one another. Each part and each input is a chain."""

from collections.abc import Sequence

import numpy as np

from .._plumbing.arrays import Bools, Floats, Ints
from ..trace import codes
from ..trace.codes import NONE
from ..trace.events import kind_flags
from ..trace.run import Run
from .reading import Ranges, Where, read
from .table import Groups, Table, filled, pick


def stage_columns(run: Run) -> list[str]:
    """Those that the events table has only if the run has pipelines."""
    return ["stage", "from_stage"] if run.has("stages") else []


def read_events(run: Run, columns: Sequence[str], where: Where, **ranges: Ranges) -> Table:
    """As `read`, and always with `stage` and `from_stage`."""
    return with_stages(read(run, "events", [*columns, *stage_columns(run)], where, **ranges))


def with_stages(events: Table) -> Table:
    none = np.int8(NONE)
    return events if "stage" in vars(events) else events.assign(stage=none, from_stage=none)


def of_kind(events: Table, *kinds: int) -> Bools:
    return kind_flags(*kinds).take(events.kind)


def is_taken_back(events: Table) -> Bools:
    """Whether each event ends an attempt: that of its stage, or if it has none, of its task."""
    is_stage_fallback = of_kind(events, codes.FALLBACK) & (events.stage != NONE)
    taken_back: Bools = of_kind(events, codes.RESCHEDULE) | is_stage_fallback
    return taken_back


def attempts(events: Table) -> Ints:
    """For each event, how often its task or its stage has been taken back by then."""
    return Groups(events.task, events.stage).count_so_far(is_taken_back(events))


def given_up_s(events: Table) -> Floats:
    """For each event, the next time that its attempt ends or its task is dropped, if either is."""
    is_drop = of_kind(events, codes.DROP)
    ending = Groups(events.task, events.stage).next(is_drop | is_taken_back(events), or_own=True)
    ends_s = pick(events.time_s, ending)
    if not is_drop.any():
        return ends_s
    return filled(ends_s, pick(events.time_s, Groups(events.task).next(is_drop, or_own=True)))
