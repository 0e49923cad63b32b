"""Each outage: its cause, its trigger and its victims."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from .._plumbing.errors import DesimWarning
from ..trace.codes import NONE
from ..trace.run import Run
from .causes.detours import met_later
from .chains import is_of_a_stage, is_taken_back
from .downtimes import DOWNTIME_COLUMNS, HARMS, had_outages, paired, with_blame

COUNTS = list(dict.fromkeys(HARMS.values()))
_COLUMNS = [*DOWNTIME_COLUMNS, *COUNTS, "tasks", "later_tasks", "late"]


def outages(run: Run) -> pd.DataFrame:
    """A row for each outage of a node, or of the link from `node` to `to_node`.

    `trigger` is the task whose arrival set it off, and `load` the node's load at that moment.
    `tasks` lists those that it hit as it began, and `later_tasks` those that found it in their
    way. `late` counts the tasks that it made late. `end_s` is missing if the run ended first.
    """
    if not run.has("events") and had_outages(run):
        message = "This run has no events table, so its outages can't be listed."
        warnings.warn(message, DesimWarning, stacklevel=2)
    return outages_behind(run, lambda: run.late_tasks)


def outages_behind(run: Run, late_tasks: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """`outages`, as far as they made these tasks late."""
    if not run.has("events"):
        return pd.DataFrame(columns=_COLUMNS)
    events = with_blame(run)
    table = paired(events)
    victims = events[_counts(events)].dropna(subset="outage")
    victims = victims.assign(outage=table.index.get_indexer(pd.Index(victims["outage"])))
    table = table.reset_index(drop=True)
    harm = victims["kind"].map(HARMS)
    for name in COUNTS:
        table[name] = np.bincount(victims["outage"][harm == name], minlength=len(table))
    if table.empty:
        return table.reindex(columns=_COLUMNS)

    late = late_tasks().dropna(subset="outage")
    pairs = [victims, met_later(run, events), late]
    pairs = [own[["outage", "task"]].astype(int) for own in pairs]
    every = pd.concat(pairs, keys=["tasks", "later_tasks", "later_tasks"]).drop_duplicates()
    every = every[every["outage"] != NONE].sort_values("outage", kind="stable")
    for name in ("tasks", "later_tasks"):
        own = every[every.index.get_level_values(0) == name]
        cuts = own["outage"].searchsorted(table.index[1:])
        table[name] = [part.tolist() for part in np.split(own["task"].to_numpy(), cuts)]
    table["late"] = np.bincount(pairs[-1]["outage"], minlength=len(table))
    return table[_COLUMNS]


def _counts(events: pd.DataFrame) -> pd.Series:
    """The stages that one failure takes back count once: as the last, since fallbacks come last."""
    is_step = is_taken_back(events) & is_of_a_stage(events)
    goes_on = is_step.shift(-1, fill_value=False) & (events["task"].shift(-1) == events["task"])
    return ~(is_step & goes_on & (events["time_s"].shift(-1) == events["time_s"]))
