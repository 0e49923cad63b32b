"""The outages that tasks found in their way, after those had begun."""

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..chains import distinct
from ..downtimes import Thing, thing_of
from ..tasks import read_tasks, sinks_of
from .faults import Faults
from .routes import Routes, routes_of


def met_later(run: Run, events: pd.DataFrame) -> pd.DataFrame:
    """Pairs of an `outage` and a `task` that came while its gateway or its cable was down, or
    whose chosen place or result had no route. `events` has those of the kind `unreachable`.
    """
    faults, pairs = Faults(run), []
    stored = "gateway" if "gateway" in run.columns("tasks") else "home"
    for tasks in run.chunks("tasks", ["task", "arrival_s", "device", stored]):
        device, gateway = tasks["device"].cat, tasks[stored].cat
        cables = [[thing_of(n, end) for end in run.graph[n]] for n in device.categories]
        time_s = tasks["arrival_s"].to_numpy()
        outage = faults.first_on(
            [[n] for n in gateway.categories], gateway.codes.to_numpy(), time_s
        )
        on_cable = faults.first_on(cables, device.codes.to_numpy(), time_s)
        found = tasks[["task"]].assign(outage=np.where(outage == NONE, on_cable, outage))
        pairs.append(found[found["outage"] != NONE])
    stuck = events[events["kind"] == "unreachable"]
    stuck = stuck[~stuck["task"].isin(pd.concat(pairs)["task"])].astype({"task": int})
    if len(stuck):
        columns = ["task", "device", "gateway", "task_class", "server"]
        stuck = stuck.merge(read_tasks(run, columns, task=stuck["task"].tolist()))
        pairs.append(stuck[["task"]].assign(outage=in_the_way(run, routes_of(run), faults, stuck)))
    return pd.concat(pairs)


def in_the_way(run: Run, routes: Routes, faults: Faults, rows: pd.DataFrame) -> Ints:
    """The outage that lay between each row's `gateway`, its `node` or `server` and its result's
    receiver, at its `time_s`.
    """
    sinks = sinks_of(run, rows["task_class"].unique())

    def things(device: str, gateway: str, task_class: str, host: str) -> list[Thing]:
        sink = sinks[task_class] or device
        end = gateway if sink == device else routes.gateway_of(sink)
        ways = [routes.between(host, stop) for stop in (gateway, end)]
        ways += [routes.access(device, gateway), routes.access(sink, end)]
        return [*(thing for way in ways for thing in way.things), sink]

    node = rows["node"].astype(object)
    host = node.mask(node.isin(routes.devices)).fillna(rows["server"].astype(object))
    ends = rows[["device", "gateway", "task_class"]].assign(
        host=host.fillna(rows["gateway"].astype(object))
    )
    codes, keys = distinct(ends)
    return faults.first_on([things(*key) for key in keys], codes, rows["time_s"].to_numpy())
