"""The outage to which each task lost work."""

import math

from ...trace import codes
from ...trace.codes import NONE
from ...trace.run import Run
from ..events import of_kind
from ..outages import HARMS, drop_times_s, with_blame
from ..table import Table, filled, find, is_among, pick
from .down import Outages
from .obstacles import in_the_way


def with_setbacks(run: Run, outages: Outages, tasks: Table) -> Table:
    """The tasks, with when each last lost work, to which `outage`, and when it was dropped."""
    last_s = math.nextafter(filled(tasks.finish_s, math.inf).max(), math.inf)
    events = with_blame(run, tasks.arrival_s.min(), last_s, [*HARMS, codes.CANCEL])
    is_loss = of_kind(events, codes.FALLBACK, codes.RESCHEDULE, codes.LOST)
    harms = events[(is_loss | (events.outage != NONE)) & is_among(events.task, tasks.task)][::-1]
    # A reroute counts only if nothing worse befell the task.
    harms = harms.assign(is_reroute=of_kind(harms, codes.REROUTE)).sorted_by("is_reroute")
    last = find(tasks, harms, "task")
    outage = pick(harms.outage, last, NONE)
    if (is_unblamed := (last != NONE) & (outage == NONE)).any():  # its result found no route
        outage[is_unblamed] = in_the_way(run, outages, harms[last[is_unblamed]], tasks)
    dropped_s = drop_times_s(run, tasks.task)
    return tasks.assign(setback_s=pick(harms.time_s, last), outage=outage, dropped_s=dropped_s)
