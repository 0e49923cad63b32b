"""The outage to which each task lost work."""

import math

import pandas as pd

from ...trace.run import Run
from ..downtimes import HARMS, with_blame
from .detours import in_the_way
from .faults import Faults
from .routes import Routes

_COLUMNS = ["setback_s", "outage", "dropped_s"]


def setbacks(run: Run, routes: Routes, faults: Faults, tasks: pd.DataFrame) -> pd.DataFrame:
    """By task: when it last lost work, to which `outage`, and when it was dropped."""
    if not run.has("events"):
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    last_s = math.nextafter(tasks["finish_s"].fillna(math.inf).max(), math.inf)
    events = with_blame(run, tasks["arrival_s"].min(), last_s, [*HARMS, "cancel"])
    events["outage"] = events["outage"].map(faults.numbers_of(events))
    events = events[events["task"].isin(tasks["task"])].astype({"task": int})
    kind = events["kind"]
    is_harm = events["outage"].notna() | kind.isin(["fallback", "reschedule", "lost"])
    # A reroute counts only if nothing worse befell the task.
    harms = pd.concat(
        [events[is_harm & (kind == "reroute")], events[is_harm & (kind != "reroute")]]
    )
    last = harms.drop_duplicates("task", keep="last").set_index("task")
    if (is_unblamed := last["outage"].isna()).any():  # its result found no route
        ends = tasks.set_index("task")[["device", "gateway", "task_class", "server"]]
        last.loc[is_unblamed, "outage"] = in_the_way(
            run, routes, faults, last[is_unblamed].join(ends)
        )
    drops = events[kind == "drop"].set_index("task")["time_s"].rename("dropped_s")
    return last.assign(setback_s=last["time_s"]).join(drops, how="outer")[_COLUMNS].astype(float)
