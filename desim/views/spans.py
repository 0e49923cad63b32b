"""What each task was doing, from when to when."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..scenario import Scenario
from ..trace.run import Run
from .chains import attempts, given_up_s, is_of_a_stage, numbered
from .stages import critical_path, stages_of
from .tasks import events_of, in_flight, read_tasks, sinks_of

COLUMNS = [
    *("task", "part", "stage", "node", "to_node", "start_s", "end_s", "bits", "lost"),
    *("returning", "attempt"),
]
ROUNDING_S = 1e-12  # what is left of a piece that took no time, after sums of others
_PIECE_OF = {
    "decision": "wait",
    "queued": "wait",
    "held": "wait",
    "uplink": "uplink",
    "hop": "hop",
    "compute_start": "compute",
    "result": "return",
    "downlink": "downlink",
}
_ENDINGS = ["compute_end", "delivery", "fallback", "input", "cancel", "migrate"]
_PART = ["task", "stage", "attempt", "part"]


def spans(
    run: Run, start_s: float = 0.0, end_s: float = math.inf, tasks: list[int] | None = None
) -> pd.DataFrame:
    """A row for each wait, transfer and computation of the tasks in a window, or of `tasks`.

    `stage` says which of these it is, and a pipeline's stage is in `pipeline_stage`. `lost` marks
    work that was thrown away, and `returning` a result's way back. `attempt` counts how often the
    task, or that stage, had been given up before. Without an events table, the pieces of each
    task's slowest part are laid end to end, and all its hops are one, as is its way back.
    """
    columns = COLUMNS + ["pipeline_stage", "from_stage"] * run.has("stages")
    times = ["task", "arrival_s", "finish_s", "deadline_s"]
    chosen = (
        in_flight(run, start_s, end_s, times)
        if tasks is None
        else run.read("tasks", times, task=tasks)
    )
    if chosen.empty:
        types = dict.fromkeys(["start_s", "end_s", "bits"], float) | {"attempt": int}
        return pd.DataFrame(columns=columns).astype(types | {"lost": bool, "returning": bool})
    table = spans_of(run, chosen)
    table = table[(table["end_s"] >= start_s) & (table["start_s"] < end_s)]
    return table[columns].sort_values(["start_s", "task"], kind="stable", ignore_index=True)


def spans_of(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    """For rows of the tasks table. With events, each span keeps those of the one that began it."""
    return _from_events(run, tasks) if run.has("events") else _from_tasks(run, tasks)


def detection_s(scenario: Scenario) -> float:
    """How long a task that was given up takes to come before the scheduler again."""
    return (scenario.failures and scenario.failures.detection) or 0.0


def _from_events(run: Run, tasks: pd.DataFrame) -> pd.DataFrame:
    events = events_of(run, tasks)
    events = events.assign(start_s=events["time_s"], attempt=attempts(events))
    table = pd.concat([*_undecided(events, detection_s(run.scenario)), _placed(events)])
    return table.rename(columns={"stage": "pipeline_stage", "piece": "stage"}).sort_index(
        kind="stable"
    )


def _undecided(events: pd.DataFrame, detection_s: float) -> list[pd.DataFrame]:
    """The times before each decision: until a failure is noticed, and from then on."""
    # A stage that was planned, and taken back before it began, has lost nothing.
    is_idle = is_of_a_stage(events) & (events["kind"] == "reschedule")
    if is_idle.any():
        ended = events.assign(attempt=events["attempt"] - is_idle)
        has_begun = events["kind"].isin(_PIECE_OF.keys() - {"decision"})
        is_idle &= ~has_begun.groupby(numbered(ended, "task", "stage", "attempt")).transform("any")
    events = events[~is_idle]
    events = events[events["kind"].isin(["arrival", "ready", "decision", "reschedule", "drop"])]
    task, kind, time_s = events["task"], events["kind"], events["time_s"]
    is_staged = is_of_a_stage(events)
    ends_s = time_s.where(kind.isin(["ready", "decision", "drop"]))
    end_s = ends_s.groupby(task).bfill()
    if is_staged.any():
        own = numbered(events, "task", "stage")
        next_s = ends_s.groupby(own).shift(-1).groupby(own).bfill()
        end_s = end_s.mask(is_staged, next_s.fillna(time_s.groupby(task).transform("last")))
    waits = events.assign(
        piece="wait",
        returning=False,
        part=events["part"].where(kind == "arrival"),
        node=events["node"].where(kind == "arrival").groupby(task).ffill(),
        end_s=end_s,
    )[kind.isin(["arrival", "ready", "reschedule"])]
    has_failed = waits["kind"] == "reschedule"
    noticed_s = np.minimum(waits["start_s"] + detection_s * has_failed, waits["end_s"])
    unnoticed = waits.assign(end_s=noticed_s, lost=True)
    # A stage that was taken back waits for the scheduler only once it is ready again.
    on_offer = waits.assign(start_s=noticed_s, lost=False)[~(has_failed & is_of_a_stage(waits))]
    return [own[own["end_s"] > own["start_s"]] for own in (unnoticed, on_offer)]


def _placed(events: pd.DataFrame) -> pd.DataFrame:
    steps = events.assign(given_up_s=given_up_s(events))
    steps = steps[steps["kind"].isin([*_PIECE_OF, *_ENDINGS]) & steps["part"].notna()]
    # A stage that is placed does nothing of its own until its inputs have come.
    steps = steps[~((steps["kind"] == "decision") & is_of_a_stage(steps))]
    kind, chain = steps["kind"], numbered(steps, *_PART, "from_stage")
    following = steps[["node", "time_s"]].groupby(chain).shift(-1)
    is_setback = steps["kind"].isin(["fallback", "cancel"])
    setbacks = is_setback.groupby(chain)
    is_in_vain = setbacks.cumsum() < setbacks.transform("sum")
    if "from_stage" in steps:  # a copy that is cancelled had its inputs for nothing
        is_cancelled = is_setback & steps["from_stage"].isna() & steps["stage"].notna()
        is_in_vain |= is_cancelled.groupby(numbered(steps, *_PART)).transform("any")
    # A lost hop ends in a reroute, and the next one doesn't start from where it was going.
    lost_hop = (kind == "hop") & (following["node"] != steps["to_node"])
    turns = kind.map({"result": 1.0, "fallback": 0.0}).astype(float)
    table = steps.assign(
        piece=kind.map(_PIECE_OF),
        end_s=following["time_s"].fillna(steps["given_up_s"]),
        lost=is_in_vain | lost_hop | steps["given_up_s"].notna(),
        returning=turns.groupby(chain).ffill() == 1,
    ).dropna(subset="piece")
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
    sink = classes.map(sinks_of(run, classes.unique())).astype(object)
    pieces: list[tuple[str, Any, pd.Series, pd.Series | None]] = [
        ("wait_s", "wait", device, None),
        ("lost_s", np.where(is_cabled, "hop", "uplink"), device, gateway),
        ("uplink_s", "uplink", device, gateway),
        ("wired_s", "hop", device.where(is_cabled, gateway), host),
        ("compute_s", "compute", host, None),
        ("return_s", "return", host, sink.where(sink.notna(), device)),
    ]
    clock, parts = tasks["arrival_s"], []
    for column, piece, node, to_node in pieces:
        is_lost, is_result = column == "lost_s", column == "return_s"
        part = tasks[["task"]].assign(
            part=None,
            stage=piece,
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
    table = pd.concat(parts)
    return _by_stage(table, stages_of(run, chosen["task"].tolist())) if run.has("stages") else table


def _by_stage(whole: pd.DataFrame, stages: pd.DataFrame) -> pd.DataFrame:
    """In place of a pipeline's pieces, each stage's wait and computation, and the last way back."""
    is_staged = whole["task"].isin(stages["task"])
    last = critical_path(stages).drop_duplicates("task", keep="last").set_index("task")
    back = whole[is_staged & whole["returning"]]
    back = back.assign(
        pipeline_stage=back["task"].map(last["stage"].astype(object)),
        node=back["task"].map(last["node"].astype(object)),
        bits=back["task"].map(last["output_bits"]),
        attempt=back["task"].map(last["runs"]) - 1,
    )
    ended = stages.dropna(subset="node")
    rows = ended[["task", "start_s"]].assign(
        pipeline_stage=ended["stage"].astype(object),
        node=ended["node"].astype(object),
        lost=False,
        returning=False,
        attempt=ended["runs"] - 1,
    )
    waits = rows.assign(stage="wait", start_s=ended["ready_s"], end_s=ended["start_s"])
    waits = waits[waits["end_s"] > waits["start_s"]]
    computing = rows.assign(stage="compute", end_s=ended["finish_s"])
    return pd.concat([whole[~is_staged], waits, computing, back]).assign(from_stage=None)
