"""Each outage: its cause, its trigger and its victims."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .._plumbing.arrays import Bools
from .._plumbing.errors import warn
from ..analysis import outages as analysis
from ..analysis.causes.obstacles import met_later
from ..analysis.events import is_taken_back, of_kind
from ..analysis.table import Groups, Table, concat
from ..trace import codes
from ..trace.codes import NONE
from ..trace.run import Run
from .frames import frame_of

# The kinds of event that each column counts. The `drop` of a part that was `lost` has no blame.
COUNTS = {
    "fallbacks": [codes.FALLBACK],
    "reroutes": [codes.REROUTE],
    "reschedules": [codes.RESCHEDULE],
    "drops": [codes.LOST, codes.DROP],
}


def outages(run: Run) -> pd.DataFrame:
    """Return a row for each outage of a node, or of the link from `node` to `to_node`.

    It lasts from `start_s` to `end_s`, which is missing if the run ended first. `trigger` is the
    task whose arrival set it off, and `load` the node's load at that moment. `fallbacks`,
    `reroutes`, `reschedules` and `drops` count what it caused as it began, and `tasks` lists those
    that it hit then. `later_tasks` found it in their way, and `late` counts the tasks that it made
    late. Without an events table there are no rows, and a warning if the run had outages.
    """
    if not run.has("events") and analysis.had_outages(run):
        message = "This run has no events table, so its outages can't be listed."
        warn(message)
    return outages_behind(run, lambda: run.late_tasks)


def downtimes(run: Run) -> pd.DataFrame:
    """The rows of `outages` without their victims, which is far quicker."""
    table = frame_of(run, analysis.downtimes(run))
    return table.assign(trigger=table["trigger"].astype("Int64").mask(table["trigger"] == NONE))


def outages_behind(run: Run, late_tasks: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """`outages`, as far as they made these tasks late."""
    if (table := downtimes(run)).empty:
        return table.assign(**dict.fromkeys(COUNTS, 0), tasks=None, later_tasks=None, late=0)
    events = analysis.with_blame(run)
    victims = events[_is_counted(events) & (events.outage != NONE)]
    for name, kinds in COUNTS.items():
        table[name] = np.bincount(victims.outage[of_kind(victims, *kinds)], minlength=len(table))
    rows = late_tasks().dropna(subset="outage")
    late = Table(**{name: rows[name].to_numpy(np.int64) for name in ("outage", "task")})
    pairs = concat([victims.only("outage", "task"), met_later(run, events), late])
    pairs = pairs.assign(is_later=np.arange(len(pairs)) >= len(victims))
    pairs = pairs[np.sort(Groups(pairs.outage, pairs.task).firsts)]
    pairs = pairs[pairs.outage != NONE].sorted_by("outage")
    for name, own in (("tasks", pairs[~pairs.is_later]), ("later_tasks", pairs[pairs.is_later])):
        cuts = own.outage.searchsorted(table.index[1:])
        table[name] = [part.tolist() for part in np.split(own.task, cuts)]
    return table.assign(late=np.bincount(late.outage, minlength=len(table)))


def _is_counted(events: Table) -> Bools:
    """The stages that one failure takes back count once: as the last, since fallbacks come last."""
    is_step = is_taken_back(events) & (events.stage != NONE)
    goes_on = is_step[1:] & (np.diff(events.task) == 0) & (np.diff(events.time_s) == 0)
    is_counted: Bools = ~(is_step & np.append(goes_on, False))
    return is_counted
