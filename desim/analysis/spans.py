"""What each task was doing, from when to when."""

from typing import Any

import numpy as np

from ..scenario import Scenario
from ..trace import codes
from ..trace.codes import NONE
from ..trace.run import Run
from .events import attempts, given_up_s, of_kind
from .names import names_of
from .stages import critical_path, stages_of
from .table import Groups, Table, concat, filled, find, is_among, pick
from .tasks import events_of, receivers_of, tasks_numbered

ROUNDING_S = 1e-12  # what is left of a piece that took no time, after sums of others
PIECES = ("wait", "uplink", "hop", "compute", "downlink", "return")
WAIT, UPLINK, HOP, COMPUTE, DOWNLINK, RETURN = range(len(PIECES))
_PIECE_OF = {
    codes.DECISION: WAIT,
    codes.QUEUED: WAIT,
    codes.HELD: WAIT,
    codes.UPLINK: UPLINK,
    codes.HOP: HOP,
    codes.COMPUTE_START: COMPUTE,
    codes.RESULT: RETURN,
    codes.DOWNLINK: DOWNLINK,
}
_PIECE_BY_KIND = np.array([_PIECE_OF.get(kind, NONE) for kind in range(len(codes.KINDS))], np.int8)
_ENDINGS = (
    *(codes.COMPUTE_END, codes.DELIVERY, codes.FALLBACK),
    *(codes.INPUT, codes.CANCEL, codes.MIGRATE),
)
_OF_EVENTS = ("kind", "task", "part", "node", "to_node", "bits", "load")
_OF_TASKS = (
    *("task_class", "device", "gateway", "server", "outcome", "on_device", "reschedules"),
    *("size_bits", "result_bits", "arrival_s", "finish_s"),
    *("wait_s", "lost_s", "uplink_s", "wired_s", "compute_s", "return_s"),
)
_COLUMNS = (
    *(*_OF_EVENTS, "stage", "from_stage", "piece"),
    *("start_s", "end_s", "lost", "returning", "attempt"),
)


def spans_of(run: Run, tasks: Table) -> Table:
    """Those of some tasks, given the columns of their `LIFE`. `views.spans` says what they hold.

    `piece` is an index into `PIECES`, and `stage` a pipeline's stage. With events, a span has the
    `kind` and the `load` of the one that began it.
    """
    return _from_events(run, tasks) if run.has("events") else _from_tasks(run, tasks)


def detection_s(scenario: Scenario) -> float:
    """How long a task that was given up takes to come before the scheduler again."""
    return (scenario.failures and scenario.failures.detection) or 0.0


def _from_events(run: Run, tasks: Table) -> Table:
    events = events_of(run, tasks, ["time_s", *_OF_EVENTS])
    events = events.assign(
        start_s=events.time_s, attempt=attempts(events), event=np.arange(len(events))
    )
    parts = [*_undecided(events, detection_s(run.scenario)), _placed(events)]
    return concat(own.only(*_COLUMNS, "event") for own in parts).sorted_by("event").only(*_COLUMNS)


def _undecided(events: Table, detection_s: float) -> list[Table]:
    """The times before each decision: until a failure is noticed, and from then on."""
    # A stage that was planned, and taken back before it began, has lost nothing.
    is_idle = (events.stage != NONE) & of_kind(events, codes.RESCHEDULE)
    if is_idle.any():
        has_begun = of_kind(events, *_PIECE_OF.keys() - {codes.DECISION})
        is_idle &= ~Groups(events.task, events.stage, events.attempt - is_idle).any(has_begun)
    starts = codes.ARRIVAL, codes.READY, codes.RESCHEDULE
    ends = codes.READY, codes.DECISION, codes.DROP
    events = events[~is_idle & of_kind(events, *starts, *ends)]
    tasks, time_s = Groups(events.task), events.time_s
    is_end, is_arrival = of_kind(events, *ends), of_kind(events, codes.ARRIVAL)
    end_s = pick(time_s, tasks.next(is_end, or_own=True))
    if (is_staged := events.stage != NONE).any():
        next_s = pick(time_s, Groups(events.task, events.stage).next(is_end))
        end_s = np.where(is_staged, filled(next_s, time_s[tasks.lasts][tasks.number]), end_s)
    waits = events.assign(
        piece=np.int8(WAIT),
        returning=False,
        part=np.where(is_arrival, events.part, NONE),
        node=pick(events.node, tasks.previous(is_arrival, or_own=True), NONE),
        end_s=end_s,
    )[of_kind(events, *starts)]
    has_failed = of_kind(waits, codes.RESCHEDULE)
    noticed_s = np.minimum(waits.start_s + detection_s * has_failed, waits.end_s)
    unnoticed = waits.assign(end_s=noticed_s, lost=True)
    # A stage that was taken back waits for the scheduler only once it is ready again.
    on_offer = waits.assign(start_s=noticed_s, lost=False)[~(has_failed & (waits.stage != NONE))]
    return [own[own.end_s > own.start_s] for own in (unnoticed, on_offer)]


def _placed(events: Table) -> Table:
    is_step = of_kind(events, *_PIECE_OF, *_ENDINGS) & (events.part != NONE)
    # A stage that is placed does nothing of its own until its inputs have come.
    is_step &= ~(of_kind(events, codes.DECISION) & (events.stage != NONE))
    steps = events.assign(given_up_s=given_up_s(events))[is_step]
    part = steps.task, steps.stage, steps.attempt, steps.part
    chains = Groups(*part, steps.from_stage)
    following = chains.next()
    is_setback = of_kind(steps, codes.FALLBACK, codes.CANCEL)
    is_in_vain = chains.next(is_setback) != NONE
    # A copy of a stage that is cancelled had its inputs for nothing.
    if (is_cancelled := is_setback & (steps.from_stage == NONE) & (steps.stage != NONE)).any():
        is_in_vain |= Groups(*part).any(is_cancelled)
    # A lost hop ends in a reroute, and the next one doesn't start from where it was going.
    is_cut = of_kind(steps, codes.HOP) & (pick(steps.node, following, NONE) != steps.to_node)
    turn = chains.previous(of_kind(steps, codes.RESULT, codes.FALLBACK), or_own=True)
    table = steps.assign(
        piece=_PIECE_BY_KIND.take(steps.kind),
        end_s=pick(steps.time_s, following, steps.given_up_s),
        lost=is_in_vain | is_cut | ~np.isnan(steps.given_up_s),
        returning=pick(of_kind(steps, codes.RESULT), turn, False),
    )
    # As a rule, the first step of the way follows these two at once.
    is_real = (table.end_s > table.start_s) | ~of_kind(table, codes.DECISION, codes.RESULT)
    return table[is_real & (table.piece != NONE)]


def _from_tasks(run: Run, chosen: Table) -> Table:
    tasks = tasks_numbered(run, chosen.task[~np.isnan(chosen.finish_s)], _OF_TASKS)
    nodes, device, gateway = names_of(run).nodes, tasks.device, tasks.gateway
    came_back = (tasks.outcome == codes.FELL_BACK) | (tasks.outcome == codes.UNREACHABLE)
    is_away = ((tasks.on_device == 0) & ~came_back) | (tasks.uplink_s + tasks.wired_s > 0)
    host = np.where(is_away, np.where(tasks.server == NONE, nodes.cloud, tasks.server), device)
    is_wireless = nodes.is_wireless(device)
    pieces: list[tuple[str, Any, Any, Any, Any]] = [
        ("wait_s", WAIT, device, NONE, np.nan),
        ("lost_s", np.where(is_wireless, UPLINK, HOP), device, gateway, tasks.size_bits),
        ("uplink_s", UPLINK, device, gateway, tasks.size_bits),
        ("wired_s", HOP, np.where(is_wireless, gateway, device), host, tasks.size_bits),
        ("compute_s", COMPUTE, host, NONE, np.nan),
        ("return_s", RETURN, host, receivers_of(run, tasks), tasks.result_bits),
    ]
    clock_s, parts = tasks.arrival_s, []
    for column, piece, node, to_node, bits in pieces:
        length_s = getattr(tasks, column)
        part = _blank(tasks).assign(
            piece=piece,
            node=node,
            to_node=to_node,
            start_s=clock_s,
            end_s=(clock_s := clock_s + length_s),
            bits=bits,
            lost=column == "lost_s",
            returning=column == "return_s",
            attempt=0 if column in ("lost_s", "wait_s") else tasks.reschedules,
        )
        parts.append(part[length_s > ROUNDING_S])
    table = concat(parts)
    return _by_stage(table, stages_of(run, chosen.task)) if run.has("stages") else table


def _by_stage(whole: Table, stages: Table) -> Table:
    """In place of a pipeline's pieces, each stage's wait and computation, and the last way back."""
    is_staged = is_among(whole.task, stages.task)
    back, path = whole[is_staged & whole.returning], critical_path(stages)[::-1]
    last = path[find(back, path, "task")]
    back = back.assign(stage=last.stage, node=last.node, bits=last.output_bits)
    ended = stages[stages.node != NONE]
    rows = _blank(ended).assign(stage=ended.stage, node=ended.node, attempt=ended.runs - 1)
    waits = rows.assign(piece=WAIT, start_s=ended.ready_s, end_s=ended.start_s)
    computing = rows.assign(piece=COMPUTE, start_s=ended.start_s, end_s=ended.finish_s)
    waits, back = waits[waits.end_s > waits.start_s], back.assign(attempt=last.runs - 1)
    return concat([whole[~is_staged], waits, computing, back])


def _blank(rows: Table) -> Table:
    """A span for each row's task, with nothing that only events would tell."""
    names = dict.fromkeys(["kind", "part", "to_node", "stage", "from_stage"], NONE)
    return rows.only("task").assign(**names, bits=np.nan, load=np.nan, lost=False, returning=False)
