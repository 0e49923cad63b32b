"""Each outage: its cause, its trigger and its victims."""

import math
import warnings
from collections.abc import Collection

import pandas as pd

from .._plumbing.errors import DesimWarning
from ..trace.run import Run
from .chains import is_of_a_stage, is_taken_back, stage_columns

_STARTS, _ENDS = ["interruption", "link_down"], ["recovery", "link_up"]
# The column that counts each kind of harm. A `lost` part's `drop` isn't counted again.
HARMS = {
    "fallback": "fallbacks",
    "reroute": "reroutes",
    "reschedule": "reschedules",
    "lost": "drops",
    "drop": "drops",
}
COUNTS = list(dict.fromkeys(HARMS.values()))
_COLUMNS = ["start_s", "end_s", "node", "to_node", "cause", "trigger", "load", *COUNTS, "tasks"]
_SIGNS = ("interruptions", "empty_batteries", "unmade")


def outages(run: Run) -> pd.DataFrame:
    """A row for each outage of a node, or of the link from `node` to `to_node`.

    `trigger` is the task whose arrival set it off, `load` the node's load at that moment, and
    `tasks` lists those that it hit as it began. `end_s` is missing if the run ended first.
    """
    if not run.has("events"):
        shares = (share for name, share in run.summary.items() if name.endswith("availability"))
        if any(map(run.summary.get, _SIGNS)) or any(share < 1 for share in shares):
            message = "This run has no events table, so its outages can't be listed."
            warnings.warn(message, DesimWarning, stacklevel=2)
        return pd.DataFrame(columns=_COLUMNS)
    events = with_blame(run)
    table = _paired(events)

    victims = events[_counts(events)].dropna(subset="outage").astype({"outage": int, "task": int})
    harm = victims["kind"].astype(str).map(HARMS)
    for name in COUNTS:
        table[name] = victims["outage"][harm == name].value_counts().reindex(table.index).fillna(0)
    lists: dict[int, dict[int, None]] = {outage: {} for outage in table.index}
    for outage, task in zip(victims["outage"].tolist(), victims["task"].tolist(), strict=True):
        lists[outage][task] = None
    table["tasks"] = pd.Series(map(list, lists.values()), table.index, dtype=object)
    return table[_COLUMNS].astype(dict.fromkeys(COUNTS, int)).reset_index(drop=True)


def downtimes(run: Run) -> pd.DataFrame:
    """The rows of `outages` without their victims, which is far quicker."""
    columns = ["time_s", "kind", "task", "node", "to_node", "cause", "load"]
    table = _paired(run.read("events", columns, kind=_STARTS + _ENDS))
    return table[_COLUMNS[:7]].reset_index(drop=True)


def _paired(events: pd.DataFrame) -> pd.DataFrame:
    changes = events[events["kind"].isin(_STARTS + _ENDS)]
    end_s = changes.groupby(["node", "to_node"], observed=True, dropna=False)["time_s"].shift(-1)
    table = changes.assign(
        start_s=changes["time_s"], end_s=end_s, trigger=changes["task"].astype("Int64")
    )
    return table[table["kind"].isin(_STARTS)].copy()


def _counts(events: pd.DataFrame) -> pd.Series:
    """The stages that one failure takes back count once: as the last, since fallbacks come last."""
    is_step = is_taken_back(events) & is_of_a_stage(events)
    goes_on = is_step.shift(-1, fill_value=False) & (events["task"].shift(-1) == events["task"])
    return ~(is_step & goes_on & (events["time_s"].shift(-1) == events["time_s"]))


def with_blame(
    run: Run, start_s: float = -math.inf, end_s: float = math.inf, harms: Collection[str] = HARMS
) -> pd.DataFrame:
    """The events of outages and of harm to tasks. `outage` is the row that did the harm, if any."""
    columns = ["time_s", "kind", "task", "node", "to_node", "cause", "load", *stage_columns(run)]
    kinds = [*_STARTS, *_ENDS, *harms, "unreachable"]
    events = run.read("events", columns, start_s=start_s, end_s=end_s, kind=kinds)
    kind, time_s = events["kind"], events["time_s"]
    is_failure = kind.isin(_STARTS) & (events["cause"] != "maintenance")
    row = events.index.to_series().where(is_failure)

    # What befalls one task at once is logged in a row.
    task = events["task"]
    episode = ((task != task.shift()) | (time_s != time_s.shift()) | is_failure).cumsum()

    def comes_after(earlier: str) -> pd.Series:
        return episode.where(kind == earlier).ffill() == episode

    # A failure's victims are logged right after it. Data that finds no route says so first.
    has_no_route = comes_after("unreachable") & (kind != "reroute")
    is_hit = kind.isin({*harms} - {"drop"}) & ~has_no_route
    outage = row.ffill().where(is_hit & (time_s.where(is_failure).ffill() == time_s))

    # A device's undecided tasks are dropped later in the instant in which it goes down.
    falls = events.assign(row=row)[is_failure & (kind == "interruption")]
    drops = events[(kind == "drop") & ~comes_after("lost") & time_s.isin(falls["time_s"])]
    if len(drops):
        devices = run.read("tasks", ["task", "device"], task=drops["task"].astype(int).tolist())
        pairs = drops[["time_s", "task"]].reset_index(names="drop").merge(devices)
        pairs = pairs.merge(falls[["time_s", "node", "row"]].rename(columns={"node": "device"}))
        outage = outage.fillna(pairs[pairs["row"] < pairs["drop"]].groupby("drop")["row"].max())
    return events.assign(outage=outage)
