"""What each task was doing, from when to when."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..scenario import Scenario
from ..trace.run import Run
from .tasks import events_of, in_flight, read_tasks

COLUMNS = [
    *("task", "part", "stage", "node", "to_node", "start_s", "end_s", "bits", "lost"),
    *("returning", "attempt"),
]
ROUNDING_S = 1e-12  # what is left of a stage that took no time, after sums of others
_STAGE_OF = {
    "decision": "wait",
    "queued": "wait",
    "uplink": "uplink",
    "hop": "hop",
    "compute_start": "compute",
    "result": "return",
    "downlink": "downlink",
}
_ENDINGS = ["compute_end", "delivery", "fallback"]
_PART = ["task", "attempt", "part"]


def spans(
    run: Run, start_s: float = 0.0, end_s: float = math.inf, tasks: list[int] | None = None
) -> pd.DataFrame:
    """A row for each wait, transfer and computation of the tasks in a window, or of `tasks`.

    `lost` marks work that was thrown away, and `returning` a result's way back. `attempt` counts
    how often the task had been given up before. Without an events table, the stages of each
    task's slowest part are laid end to end, and all its hops are one, as is its way back.
    """
    times = ["task", "arrival_s", "finish_s", "deadline_s"]
    chosen = (
        in_flight(run, start_s, end_s, times)
        if tasks is None
        else run.read("tasks", times, task=tasks)
    )
    if chosen.empty:
        types = dict.fromkeys(["start_s", "end_s", "bits"], float) | {"attempt": int}
        return pd.DataFrame(columns=COLUMNS).astype(types | {"lost": bool, "returning": bool})
    table = _from_events(run, chosen) if run.has("events") else _from_tasks(run, chosen)
    table = table[(table["end_s"] >= start_s) & (table["start_s"] < end_s)]
    return table[COLUMNS].sort_values(["start_s", "task"], kind="stable", ignore_index=True)


def detection_s(scenario: Scenario) -> float:
    """How long a task that was given up takes to come before the scheduler again."""
    return (scenario.failures and scenario.failures.detection) or 0.0


def given_up_s(events: pd.DataFrame) -> pd.Series:
    """For each event, the next time that its whole task is dropped or rescheduled, if it is."""
    times_s = events["time_s"].where(events["kind"].isin(["drop", "reschedule"]))
    return times_s.groupby(events["task"]).bfill()


def _from_events(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    events = events_of(run, tasks)
    events = events.assign(
        start_s=events["time_s"],
        attempt=(events["kind"] == "reschedule").groupby(events["task"]).cumsum(),
    )
    table = pd.concat([*_undecided(events, detection_s(run.scenario)), _placed(events)])
    return table.sort_index(kind="stable")


def _undecided(events: pd.DataFrame, detection_s: float) -> list[pd.DataFrame]:
    """The times before each decision: until a failure is noticed, and from then on."""
    task, kind = events["task"], events["kind"]
    waits = events.assign(
        stage="wait",
        returning=False,
        part=events["part"].where(kind == "arrival"),
        node=events["node"].where(kind == "arrival").groupby(task).ffill(),
        end_s=events["time_s"].where(kind.isin(["decision", "drop"])).groupby(task).bfill(),
    )[kind.isin(["arrival", "reschedule"])]
    unnoticed_s = detection_s * (waits["kind"] == "reschedule")
    noticed_s = np.minimum(waits["start_s"] + unnoticed_s, waits["end_s"])
    both = waits.assign(end_s=noticed_s, lost=True), waits.assign(start_s=noticed_s, lost=False)
    return [own[own["end_s"] > own["start_s"]] for own in both]


def _placed(events: pd.DataFrame) -> pd.DataFrame:
    steps = events.assign(given_up_s=given_up_s(events))
    steps = steps[steps["kind"].isin([*_STAGE_OF, *_ENDINGS]) & steps["part"].notna()]
    kind, part = steps["kind"].astype(str), steps.groupby(_PART, observed=True).ngroup()
    falls = (kind == "fallback").groupby(part)
    before_a_fall = falls.cumsum() < falls.transform("sum")
    # A lost hop ends in a reroute, and the next one doesn't start from where it was going.
    lost_hop = (kind == "hop") & (steps["node"].groupby(part).shift(-1) != steps["to_node"])
    table = steps.assign(
        stage=kind.map(_STAGE_OF),
        end_s=steps["time_s"].groupby(part).shift(-1).fillna(steps["given_up_s"]),
        lost=before_a_fall | lost_hop | steps["given_up_s"].notna(),
        returning=kind.map({"result": 1.0, "fallback": 0.0}).groupby(part).ffill() == 1,
    ).dropna(subset="stage")
    # As a rule, the first step of the way follows these two at once.
    return table[(table["end_s"] > table["start_s"]) | ~table["kind"].isin(["decision", "result"])]


def _from_tasks(run: Run, chosen: pd.DataFrame) -> pd.DataFrame:
    window = {
        "start_s": chosen["arrival_s"].min(),
        "end_s": np.nextafter(chosen["arrival_s"].max(), np.inf),
    }
    tasks = read_tasks(run, task=chosen["task"].tolist(), **window).dropna(subset="finish_s")
    device, gateway, server = (tasks[c].astype(object) for c in ("device", "gateway", "server"))
    stayed_away = (tasks["on_device"] == 0) & ~tasks["outcome"].isin(["fell_back", "unreachable"])
    is_away = stayed_away | (tasks["uplink_s"] + tasks["wired_s"] > 0)
    host = server.fillna("cloud").where(is_away, device)
    is_cabled = device.isin([name for name, links in run.graph.adjacency() if links])
    classes = tasks["task_class"].astype(object)
    sink = classes.map(_sinks(run, classes.unique())).astype(object)
    stages: list[tuple[str, Any, pd.Series, pd.Series | None]] = [
        ("wait_s", "wait", device, None),
        ("lost_s", np.where(is_cabled, "hop", "uplink"), device, gateway),
        ("uplink_s", "uplink", device, gateway),
        ("wired_s", "hop", device.where(is_cabled, gateway), host),
        ("compute_s", "compute", host, None),
        ("return_s", "return", host, sink.where(sink.notna(), device)),
    ]
    clock, parts = tasks["arrival_s"], []
    for column, stage, node, to_node in stages:
        is_lost, is_result = column == "lost_s", column == "return_s"
        part = tasks[["task"]].assign(
            part=None,
            stage=stage,
            node=node,
            to_node=to_node,
            start_s=clock,
            end_s=(clock := clock + tasks[column]),
            bits=np.nan if to_node is None else tasks["result_bits" if is_result else "size_bits"],
            lost=is_lost,
            returning=is_result,
            attempt=0 if is_lost or column == "wait_s" else tasks["reschedules"],
        )
        parts.append(part[tasks[column] > ROUNDING_S])
    return pd.concat(parts)


def _sinks(run: Run, classes: Iterable[str]) -> dict[str, str | None]:
    """The node that each class's results go to, or None for the task's own device."""
    named = {own["group"]: name for name, own in run.graph.nodes(data=True) if own.get("group")}
    named |= {name: name for name in (*run.graph, *["cloud"] * bool(run.scenario.cloud))}
    scenario = run.scenario
    sinks = dict.fromkeys(classes, scenario.tasks.result_to)  # a log may have classes of its own
    sinks |= {name: own.result_to for name, own in scenario.task_classes().items()}
    return {name: named.get(sink) for name, sink in sinks.items()}
