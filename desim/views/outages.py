"""Each outage: its cause, its trigger and its victims."""

import warnings

import pandas as pd

from .._plumbing.errors import DesimWarning
from ..trace.run import Run

_COLUMNS = [
    *("start_s", "end_s", "node", "to_node", "cause", "trigger", "load"),
    *("fallbacks", "reroutes", "tasks"),
]


def outages(run: Run) -> pd.DataFrame:
    """A row for each outage of a server, or of the link from `node` to `to_node`.

    `trigger` is the task whose arrival set it off, `load` the server's load at that moment, and
    `tasks` lists those that it hit. `end_s` is missing if the run ended first.
    """
    if not run.has("events"):
        if run.summary["interruptions"]:
            message = "This run has no events table, so its outages can't be listed."
            warnings.warn(message, DesimWarning, stacklevel=2)
        return pd.DataFrame(columns=_COLUMNS)
    starts, ends, hits = (
        ["interruption", "link_down"],
        ["recovery", "link_up"],
        ["fallback", "reroute"],
    )
    columns = ["time_s", "kind", "task", "node", "to_node", "cause", "load"]
    events = run.read("events", columns, kind=starts + ends + hits)
    kind = events["kind"]
    events["outage"] = kind.isin(starts).cumsum() - 1  # its victims are logged right after it
    changes = events[~kind.isin(hits)]
    end_s = changes.groupby(["node", "to_node"], observed=True, dropna=False)["time_s"].shift(-1)
    table = changes.assign(
        start_s=changes["time_s"], end_s=end_s, trigger=changes["task"].astype("Int64")
    )
    table = table[table["kind"].isin(starts)].set_index("outage")

    victims = events[kind.isin(hits)]
    for name, hit in zip(("fallbacks", "reroutes"), hits, strict=True):
        table[name] = (
            victims["outage"][victims["kind"] == hit]
            .value_counts()
            .reindex(table.index, fill_value=0)
        )
    lists: list[dict[int, None]] = [{} for _ in range(len(table))]
    for outage, task in zip(victims["outage"].tolist(), victims["task"].tolist(), strict=True):
        lists[outage][int(task)] = None
    table["tasks"] = pd.Series(map(list, lists), table.index, dtype=object)
    return table[_COLUMNS].reset_index(drop=True)
