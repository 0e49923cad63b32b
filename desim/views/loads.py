"""The load on servers over time."""

import math

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .._plumbing.errors import InputError
from ..analysis.loads import speedup_on
from ..scenario.topology import nodes_of
from ..trace.run import Run


def server_load(
    run: Run, slots: int = 1, start_s: float = 0.0, end_s: float = math.inf
) -> pd.DataFrame:
    """Return a row for each server and each period of `slots` slots, idle ones included.

    The rows cover the slots that begin from `start_s` until `end_s`. `utilisation` and `up` are
    means over the period, `interruptions` counts its slots that had one, and `peak_load` and
    `tasks` are the highest in any of its slots. Fewer than 1 slot raises an `InputError`.

    Without a servers table, a task's cycles count in the slot that it came in, and a stage's in the
    slot in which it began to compute. `up`, `interruptions` and `peak_load` are then NaN.
    """
    if slots < 1:
        raise InputError(f"slots is {slots}. It must be 1 or more.")
    time, graph = run.scenario.time, run.graph
    names = nodes_of(graph, "server")
    rows = (
        run.read("servers", start_s=start_s, end_s=end_s)
        if run.has("servers")
        else _estimate(run, start_s, end_s)
    )
    first, end = 0, max(run.record["slots"], int(rows["slot"].max()) + 1 if len(rows) else 0)
    if (start_s, end_s) != (0, math.inf):
        first, end = (rows["slot"].min(), rows["slot"].max() + 1) if len(rows) else (0, 0)
    period = (rows["slot"] - first) // slots
    groups = rows.assign(period=period, down=1 - rows["up"]).groupby(
        ["period", "server"], observed=True
    )
    table = groups.agg(
        {
            "utilisation": "sum",
            "down": "sum",
            "interrupted": "sum",
            "peak_load": "max",
            "tasks": "max",
        }
    )
    periods = range(-((first - end) // slots))
    table = table.reindex(
        pd.MultiIndex.from_product([periods, names], names=table.index.names), fill_value=0
    )
    table = table.reset_index().rename(columns={"interrupted": "interruptions"})
    slot = first + table.pop("period") * slots
    length = np.minimum(slots, end - slot)
    # Slots that lasted longer than usual have pushed back all that follow.
    drift = rows.groupby("slot")["start_s"].first().pipe(lambda s: s - time.start_of(s.index))
    drift_s = np.interp(slot, drift.index, drift) if len(drift) else 0.0
    table.insert(0, "start_s", time.start_of(slot) + drift_s)
    table.insert(0, "slot", slot)
    table["utilisation"] /= length
    table["up"] = 1 - table.pop("down") / length
    return (
        table
        if run.has("servers")
        else table.assign(up=np.nan, interruptions=np.nan, peak_load=np.nan)
    )


def _estimate(run: Run, start_s: float, end_s: float) -> pd.DataFrame:
    columns = ["task", "slot", "server", "task_class", "arrival_s", "cycles"]
    ran_there = ["completed", "rerouted", "rescheduled"]
    window = {"start_s": start_s, "end_s": end_s}
    tasks = run.read("tasks", [*columns, "on_device", "in_cloud"], **window, outcome=ran_there)
    tasks["cycles"] *= 1 - tasks["on_device"] - tasks["in_cloud"]
    work = _with_busy(run, tasks, ["server", "task_class"])
    if run.has("stages"):
        is_plain = ~work["task"].isin(run.read("stages", ["task"])["task"].unique())
        stages = _with_busy(run, _stages(run, **window), ["server", "task_class", "stage"])
        work = pd.concat([work[is_plain], stages])
    rows = work.groupby(["slot", "server"], observed=True)
    table = rows.agg(
        start_s=("arrival_s", "min"), utilisation=("busy", "sum"), tasks=("busy", "size")
    ).reset_index()
    if run.scenario.time.carry_over:
        table["start_s"] = run.scenario.time.start_of(table["slot"])
    return table.assign(up=1, interrupted=0, peak_load=0.0)


def _stages(run: Run, start_s: float, end_s: float) -> pd.DataFrame:
    """Those that began on a server in a window, each as if it were a task."""
    time, began_s = run.scenario.time, pc.field("start_s")
    stages = run.read(
        "stages",
        ["task", "stage", "node", "cycles", "start_s"],
        where=(began_s >= start_s) & (began_s < end_s),
        node=nodes_of(run.graph, "server"),
    )
    stages = stages.merge(run.read("tasks", ["task", "slot", "task_class", "arrival_s"]))
    if time.carry_over:  # otherwise a slot lasts until its tasks have ended
        stages["slot"] = time.slot_at(stages["start_s"].to_numpy())
    return stages.rename(columns={"node": "server"})


def _with_busy(run: Run, work: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """`busy` is the share of a slot for which each row would fill its server."""
    groups = work.groupby(keys, observed=True)
    speeds_hz = {n: _speed_hz(run, *key) for n, key in enumerate(groups.size().index)}
    busy_s = work["cycles"] / groups.ngroup().map(speeds_hz).astype(float)
    return work.assign(busy=busy_s / run.scenario.time.slot)


def _speed_hz(run: Run, server: str, task_class: str, stage: str | None = None) -> float:
    """The cycles of such work that a server gets through in a second. NaN if built with 0 Hz."""
    cpu_hz = run.graph.nodes[server]["cpu_hz"]
    return float(cpu_hz * speedup_on(run, server, task_class, stage)) or math.nan
