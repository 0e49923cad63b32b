"""When each node and link was down, and which harm to tasks each outage did as it began."""

import math
from collections.abc import Collection
from weakref import WeakKeyDictionary

import pandas as pd

from ..trace.run import Run
from .chains import stage_columns
from .readings import link_name

Thing = str | tuple[str, str]  # a node, or the link between two

STARTS, _ENDS = ["interruption", "link_down"], ["recovery", "link_up"]
# The column that counts each kind of harm. A `lost` part's `drop` isn't counted again.
HARMS = {
    "fallback": "fallbacks",
    "reroute": "reroutes",
    "reschedule": "reschedules",
    "lost": "drops",
    "drop": "drops",
}
DOWNTIME_COLUMNS = ["start_s", "end_s", "node", "to_node", "cause", "trigger", "load"]
SETBACKS = [*HARMS, "cancel", "rerun"]
_INCIDENTS = WeakKeyDictionary[Run, pd.DataFrame]()
_SIGNS = ("interruptions", "empty_batteries", "unmade")


def thing_of(node: str, to_node: object) -> Thing:
    return (min(node, to_node), max(node, to_node)) if isinstance(to_node, str) else node


def name_of(thing: Thing, cause: str = "") -> str:
    if isinstance(thing, tuple):
        return f"the {link_name(*thing)}"
    return f"the battery of {thing}" if cause == "battery" else thing


def had_outages(run: Run) -> bool:
    """By its summary, which is all that a run without events has to go by."""
    shares = (share for name, share in run.summary.items() if name.endswith("availability"))
    return any(map(run.summary.get, _SIGNS)) or any(share < 1 for share in shares)


def downtimes(run: Run) -> pd.DataFrame:
    """The rows of `outages` without their victims, which is far quicker."""
    if not run.has("events"):
        return pd.DataFrame(columns=DOWNTIME_COLUMNS)
    return paired(_incidents(run)).reset_index(drop=True)


def _incidents(run: Run) -> pd.DataFrame:
    """The events of outages and of setbacks. They are few, but finding them takes a whole scan."""
    if run not in _INCIDENTS:
        columns = ["time_s", "kind", "task", "node", "to_node", "cause", "load"]
        kinds = [*STARTS, *_ENDS, *SETBACKS, "unreachable"]
        _INCIDENTS[run] = run.read("events", columns + stage_columns(run), kind=kinds)
    return _INCIDENTS[run]


def paired(events: pd.DataFrame) -> pd.DataFrame:
    """Each event that begins an outage, with the time of the one that ends it."""
    changes = events[events["kind"].isin(STARTS + _ENDS)]
    end_s = changes.groupby(["node", "to_node"], observed=True, dropna=False)["time_s"].shift(-1)
    table = changes.assign(
        start_s=changes["time_s"], end_s=end_s, trigger=changes["task"].astype("Int64")
    )
    return table.loc[table["kind"].isin(STARTS), DOWNTIME_COLUMNS]


def with_blame(
    run: Run, start_s: float = -math.inf, end_s: float = math.inf, harms: Collection[str] = HARMS
) -> pd.DataFrame:
    """The events of outages and of harm to tasks. `outage` is the row that did the harm, if any."""
    events = _incidents(run)
    events = events.iloc[slice(*events["time_s"].searchsorted([start_s, end_s]))]
    events = events[events["kind"].isin([*STARTS, *_ENDS, *harms, "unreachable"])]
    events = events.reset_index(drop=True)
    kind, time_s = events["kind"], events["time_s"]
    is_failure = kind.isin(STARTS) & (events["cause"] != "maintenance")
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
