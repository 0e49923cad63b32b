"""The data that the report's replay plays: a window of the run, small enough for a browser."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .. import views
from .._plumbing.errors import InputError
from ..trace.run import Run
from ..views.chains import numbered
from ..views.floorplan import floorplan
from ..views.outages import COUNTS
from ..views.stages import stage_counts
from ..views.tasks import in_flight

_TASKS = 6_000
_SPANS = 100_000
_LOAD_CHANGES = 100_000
_OUTAGES = 5_000
_SLOTS = 300
_PIECES = ["wait", "uplink", "hop", "compute", "downlink", "return"]
FATES = ["planned", "rerouted", "fell", "rescheduled"]


class Window(NamedTuple):
    start_s: float
    end_s: float
    tasks: list[int]
    sampled: bool
    description: str


def choose_window(run: Run, outages: pd.DataFrame | None, start_s: float | None) -> Window:
    slot_s = run.scenario.time.slot
    ends = [
        np.nanmax(chunk.to_numpy(float), initial=0)
        for chunk in run.chunks("tasks", ["arrival_s", "finish_s"])
    ]
    run_s = float(max(*ends, run.scenario.time.start_of(run.record["slots"])))
    stages = sum(map(len, run.chunks("stages", ["task"]))) if run.has("stages") else 0
    tasks_each_s = max(run.summary["tasks"], stages, 1) / run_s
    length_s = float(np.clip(_TASKS / tasks_each_s // slot_s, 1, _SLOTS) * slot_s)
    if start_s is None:
        first_s = outages["start_s"].min() if outages is not None and len(outages) else 0.0
        start_s = 0.0 if first_s < length_s * 0.8 else (first_s - length_s / 10) // slot_s * slot_s
    elif not 0 <= start_s < run_s:
        raise InputError(
            f"The replay can't start at {start_s:g} s. The run covers 0 to {run_s:g} s."
        )
    end_s = min(start_s + length_s + slot_s * (length_s == slot_s), run_s)
    tasks = in_flight(run, start_s, end_s, ["task", "hops", "result_bits", "return_s"])
    way_back = (tasks["return_s"] > 0) + (tasks["result_bits"] > 0) * tasks["hops"]
    spans = tasks["hops"] + 3 * stage_counts(run, tasks["task"]) + way_back
    step = max(1, min(math.ceil(spans.sum() / _SPANS), len(tasks)))
    if start_s == 0 and end_s == run_s:
        description = f"The replay covers the whole run of {run_s:,.6g} s"
    else:
        description = (
            f"The replay covers {start_s:,.6g} s to {end_s:,.6g} s of the run's {run_s:,.6g} s"
        )
    description += f", and draws one task in {step}." if step > 1 else "."
    if not run.has("events"):
        description += " This run has no events table, so routes, loads and outages are not shown."
    return Window(start_s, end_s, tasks["task"].tolist()[::step], step > 1, description)


def replay_data(run: Run, window: Window, outages: pd.DataFrame | None) -> dict[str, Any]:
    """Columns of numbers, in which a node is its index, and times count from the window's start."""
    graph, (start_s, end_s, tasks, sampled, _) = run.graph, window
    plan = floorplan(graph, cloud=bool(run.scenario.cloud))
    points = plan.points
    index = {name: number for number, name in enumerate(points)}
    kinds = dict(graph.nodes(data="kind"))

    def nodes(names: pd.Series) -> list[int]:
        return names.astype(object).map(index).fillna(-1).astype(int).tolist()

    def times(seconds: pd.Series) -> list[float]:
        return (seconds.astype(float).fillna(2 * end_s + 1) - start_s).round(6).tolist()

    spans = views.spans(run, start_s, end_s, tasks)
    data: dict[str, Any] = {
        "start": start_s,
        "length": end_s - start_s,
        "slot": run.scenario.time.slot,
        "sampled": sampled,
        "spacing": plan.spacing,
        "room": plan.room,
        "names": list(points),
        "kinds": [kinds.get(name, "cloud") for name in points],
        "x": [round(point.real, 4) for point in points.values()],
        "y": [round(point.imag, 4) for point in points.values()],
        "links": [
            (index[a], index[b], *(() if bend is None else (bend.real, bend.imag)))
            for a, b, bend in plan.links
        ],
        "above": sorted(index[name] for name in plan.above),
        "spans": {
            "piece": [_PIECES.index(piece) for piece in spans["stage"]],
            "node": nodes(spans["node"]),
            "to": nodes(spans["to_node"]),
            "start": times(spans["start_s"]),
            "end": times(spans["end_s"]),
            "reach": _reach(spans),
            "fate": _fates(spans, spans["node"].astype(object).map(kinds) == "device"),
            "result": spans["returning"].astype(int).tolist(),
        },
        "loads": {"node": [], "time": [], "load": []},
        "outages": [],
    }
    if "from_stage" in spans:
        data["spans"]["between"] = spans["from_stage"].notna().astype(int).tolist()
    if outages is not None:
        on_servers = pc.field("node").isin([name for name in points if kinds.get(name) != "device"])
        since_s = (
            max(min(spans["start_s"].min(), start_s), start_s - (end_s - start_s))
            if len(spans)
            else start_s
        )
        changes = ["compute_start", "compute_end"]
        loads = run.read(
            "events",
            ["time_s", "node", "load"],
            start_s=since_s,
            end_s=end_s,
            kind=changes,
            where=on_servers,
        )
        # In a very large plant, each server's last change in each brief interval is enough.
        ticks = (
            (loads["time_s"] - start_s)
            / (end_s - since_s)
            * _LOAD_CHANGES
            / max(loads["node"].nunique(), 1)
        ) // 1
        loads = loads[
            ~loads.assign(tick=ticks).duplicated(["node", "tick"], keep="last")
            | (len(loads) < _LOAD_CHANGES)
        ]
        data["loads"] = {
            "node": nodes(loads["node"]),
            "time": times(loads["time_s"]),
            "load": loads["load"].round(3).tolist(),
        }
        shown = outages[(outages["start_s"] < end_s) & ~(outages["end_s"] <= start_s)].head(
            _OUTAGES
        )
        columns = {
            "node": nodes(shown["node"]),
            "to": nodes(shown["to_node"]),
            "start": times(shown["start_s"]),
            "end": times(shown["end_s"]),
            "cause": shown["cause"].tolist(),
            "trigger": shown["trigger"].fillna(-1).tolist(),
            "load": shown["load"].fillna(0).tolist(),
        } | {name: shown[name].tolist() for name in COUNTS}
        data["outages"] = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
    return data


def _fates(spans: pd.DataFrame, on_device: pd.Series) -> list[int]:
    """What had last befallen each span's task or stage, as an index into `FATES`."""
    # The loss of one copy is no setback to the other.
    spans = spans.assign(is_backup=spans["part"] == "backup")
    work = numbered(spans, "task", "pipeline_stage", "attempt", "is_backup")
    thrown_away = spans["lost"] & (spans["stage"] != "wait")
    is_after = spans["start_s"] >= spans["end_s"].where(thrown_away).groupby(work).transform("max")
    is_again = spans["attempt"] > 0
    # A stage that falls back begins a new attempt, which a plain task doesn't.
    may_fall = (
        is_after | (is_again & spans["pipeline_stage"].notna())
        if "pipeline_stage" in spans
        else is_after
    )
    computes = may_fall & on_device & (spans["stage"] == "compute")
    fell = may_fall & computes.groupby(work).transform("any")
    return np.select([fell, is_after, is_again], [2, 1, 3], 0).tolist()  # type: ignore[no-any-return]


def _reach(spans: pd.DataFrame) -> list[float]:
    """How far along its link each transfer got. One that was cut short didn't arrive."""
    part = ["task", "pipeline_stage", "attempt", "part"]
    node = spans["node"].astype(object)
    following = node.groupby(numbered(spans, *part, "from_stage")).shift(-1)
    if "from_stage" in spans:  # an input's last step leads to where its stage then works
        hosts = node.where(spans["stage"] == "compute").groupby(numbered(spans, *part))
        following = following.fillna(hosts.transform("first").where(spans["from_stage"].notna()))
    cut = spans["lost"] & (following != spans["to_node"].astype(object))
    return np.where(cut, 0.6, 1).tolist()  # type: ignore[no-any-return]
