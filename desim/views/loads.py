"""The load on servers over time."""

import math

import numpy as np
import pandas as pd

from .._plumbing.errors import InputError
from ..scenario.topology import nodes_of
from ..trace.run import Run


def server_load(
    run: Run, slots: int = 1, start_s: float = 0.0, end_s: float = math.inf
) -> pd.DataFrame:
    """A row for each server and each period of `slots` slots, idle ones included.

    `utilisation` and `up` are means over the period, and `peak_load` and `tasks` the highest in
    any of its slots. Without a servers table, a task's cycles count in the slot that it came in.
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
    columns = ["slot", "server", "arrival_s", "cycles", "on_device", "in_cloud"]
    tasks = run.read(
        "tasks", columns, start_s=start_s, end_s=end_s, outcome=["completed", "rerouted"]
    )
    cpu_hz = tasks["server"].astype(object).map(dict(run.graph.nodes(data="cpu_hz"))).astype(float)
    busy = (
        tasks["cycles"]
        * (1 - tasks["on_device"] - tasks["in_cloud"])
        / cpu_hz
        / run.scenario.time.slot
    )
    rows = tasks.assign(busy=busy).groupby(["slot", "server"], observed=True)
    table = rows.agg(
        start_s=("arrival_s", "min"), utilisation=("busy", "sum"), tasks=("busy", "size")
    ).reset_index()
    if run.scenario.time.carry_over:
        table["start_s"] = run.scenario.time.start_of(table["slot"])
    return table.assign(up=1, interrupted=0, peak_load=0.0)
