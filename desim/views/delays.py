"""Where the delay went, and which tasks fared worst."""

import math
from collections.abc import Sequence

import pandas as pd

from ..trace.run import Run
from .tasks import measured, read_tasks

PIECES = {
    "wait_s": "Waiting",
    "uplink_s": "Uplink",
    "wired_s": "Wired",
    "compute_s": "Computing",
    "return_s": "Way back",
    "lost_s": "Lost time",
}


def delay_breakdown(run: Run, by: str | Sequence[str] | None = "outcome") -> pd.DataFrame:
    """Return the mean of each piece of the delay, in seconds, for each group of tasks.

    `by` names one or more columns of the tasks table, and None makes one group of all. Each row
    also counts its `tasks` and those that were `dropped`, and has their `delay_s` and
    `on_time_ratio`. The warm-up is left out, and a dropped task has no delay. An unknown column
    raises an `InputError`.
    """
    keys = [by] if isinstance(by, str) else list(by or ())
    tasks = measured(run, list(dict.fromkeys([*keys, *PIECES, "delay_s", "on_time"])))
    grouping = [tasks[key] for key in keys] or [pd.Series("all", tasks.index, name="group")]
    groups = tasks.groupby(grouping, observed=True, dropna=False)
    table = (
        groups[[*PIECES, "delay_s", "on_time"]].mean().rename(columns={"on_time": "on_time_ratio"})
    )
    table.insert(0, "tasks", groups.size())
    table.insert(1, "dropped", groups.size() - groups["delay_s"].count())
    return table


def worst_tasks(run: Run, count: int = 10) -> pd.DataFrame:
    """Return the `count` tasks that were furthest past their deadlines, the worst first.

    `late_s` says by how much, and is negative for a task that was on time. Dropped tasks come
    first: they never finish, so their `late_s` is infinite. The warm-up is left out.
    """
    tasks = measured(run, ["task", "delay_s", "deadline_s"]).set_index("task")
    late_s = (
        (tasks["delay_s"] - tasks["deadline_s"]).fillna(math.inf).nlargest(count).rename("late_s")
    )
    rows = read_tasks(run, task=late_s.index.tolist()).join(late_s, on="task")
    return rows.sort_values(["late_s", "task"], ascending=[False, True], ignore_index=True)
