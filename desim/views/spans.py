"""What each task was doing, from when to when."""

import math

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..trace.run import Run

COLUMNS = ["task", "part", "stage", "node", "to_node", "start_s", "end_s", "bits", "lost"]
_STAGE_OF = {"uplink": "uplink", "hop": "hop", "queued": "wait", "compute_start": "compute"}
_ENDINGS = ["compute_end", "fallback", "drop"]


def in_flight(run: Run, start_s: float, end_s: float, columns: list[str]) -> pd.DataFrame:
    """The tasks that were in the system at some time in a window."""
    gone_s = pc.field("arrival_s") + pc.field("deadline_s")
    dropped = pc.field("finish_s").is_nan() & (gone_s >= start_s)
    return run.read(
        "tasks", columns, end_s=end_s, where=(pc.field("finish_s") >= start_s) | dropped
    )


def spans(
    run: Run, start_s: float = 0.0, end_s: float = math.inf, tasks: list[int] | None = None
) -> pd.DataFrame:
    """A row for each wait, uplink, hop and computation of the tasks in a window, or of `tasks`.

    `lost` marks work that was thrown away. Without an events table, the stages of each task's
    slowest part are laid end to end, and all its hops are one.
    """
    times = ["task", "arrival_s", "finish_s", "deadline_s"]
    chosen = (
        in_flight(run, start_s, end_s, times)
        if tasks is None
        else run.read("tasks", times, task=tasks)
    )
    if chosen.empty:
        return pd.DataFrame(columns=COLUMNS).astype(
            {"start_s": float, "end_s": float, "bits": float, "lost": bool}
        )
    table = _from_events(run, chosen) if run.has("events") else _from_tasks(run, chosen)
    table = table[(table["end_s"] >= start_s) & (table["start_s"] < end_s)]
    return table[COLUMNS].sort_values(["start_s", "task"], kind="stable", ignore_index=True)


def events_of(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    """Giving the time window too lets Parquet skip the rest of the file."""
    last_s = tasks["finish_s"].fillna(tasks["arrival_s"] + tasks["deadline_s"]).max()
    end_s = last_s * (1 + 1e-9) + run.scenario.time.slot
    events = run.read(
        "events", start_s=tasks["arrival_s"].min(), end_s=end_s, task=tasks["task"].tolist()
    )
    return events.astype({"task": "int64"})


def _from_events(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    events = events_of(run, tasks)
    kind = events["kind"]
    steps = events[kind.isin([*_STAGE_OF, *_ENDINGS]) & events["part"].notna()]
    by_part = steps.groupby(["task", "part"], observed=True)
    dropped_s = steps["task"].map(events[kind == "drop"].set_index("task")["time_s"])
    end_s = by_part["time_s"].shift(-1).fillna(dropped_s)
    falls = (steps["kind"] == "fallback").groupby([steps["task"], steps["part"]], observed=True)
    before_a_fall = falls.cumsum() < falls.transform("sum")
    # A lost hop ends in a reroute, and the next one doesn't start from where it was going.
    lost_hop = (steps["kind"] == "hop") & (by_part["node"].shift(-1) != steps["to_node"])
    done = steps.assign(
        stage=steps["kind"].astype(str).map(_STAGE_OF),
        start_s=steps["time_s"],
        end_s=end_s,
        lost=before_a_fall | lost_hop | dropped_s.notna(),
    ).dropna(subset="stage")

    arrivals = events[kind == "arrival"]
    decided_s = events[kind.isin(["decision", "drop"])].groupby("task")["time_s"].first()
    waits = arrivals.assign(
        stage="wait", start_s=arrivals["time_s"], end_s=arrivals["task"].map(decided_s), lost=False
    )
    return pd.concat([waits[waits["end_s"] > waits["start_s"]], done])


def _from_tasks(run: Run, chosen: pd.DataFrame) -> pd.DataFrame:
    window = {
        "start_s": chosen["arrival_s"].min(),
        "end_s": np.nextafter(chosen["arrival_s"].max(), np.inf),
    }
    tasks = run.read("tasks", task=chosen["task"].tolist(), **window).dropna(subset="finish_s")
    device, home, server = (tasks[name].astype(object) for name in ("device", "home", "server"))
    host = server.fillna("cloud").where(tasks["uplink_s"] + tasks["wired_s"] > 0, device)
    stages = [
        ("wait_s", "wait", device, None),
        ("lost_s", "uplink", device, home),
        ("uplink_s", "uplink", device, home),
        ("wired_s", "hop", home, host),
        ("compute_s", "compute", host, None),
    ]
    clock, parts = tasks["arrival_s"], []
    for column, stage, node, to_node in stages:
        part = tasks[["task"]].assign(
            part=None, stage=stage, node=node, to_node=to_node, start_s=clock
        )
        clock = clock + tasks[column]
        bits = np.nan if to_node is None else tasks["size_bits"]
        parts.append(
            part.assign(end_s=clock, bits=bits, lost=column == "lost_s")[tasks[column] > 0]
        )
    return pd.concat(parts)
