"""A time window in the Trace Event format, which Perfetto and Chrome's tracing page open."""

import math
from heapq import heappop, heappush
from typing import Any

import pandas as pd

from .._plumbing import limits
from ..analysis.tasks import in_flight
from ..trace.run import Run
from .outages import downtimes
from .spans import spans
from .stages import stage_counts

_MICROSECONDS = 1e6
_STATES = {"maintenance": "in maintenance", "battery": "battery empty"}


def trace_events(run: Run, start_s: float = 0.0, end_s: float = math.inf) -> dict[str, Any]:
    """Return the spans and outages from `start_s` to `end_s` in the Trace Event format.

    The dict is ready for `json.dump`, and Perfetto opens that file. Each node is a process, whose
    threads are lanes of slices that don't overlap. A window with more tasks than an export may hold
    raises an `InputError`.
    """
    count = int(stage_counts(run, pd.Series(in_flight(run, start_s, end_s, ["task"]).task)).sum())
    what = "tasks and stages" if run.has("stages") else "tasks"
    limits.require_at_most(
        limits.TASKS_IN_AN_EXPORT, count, f"{what} in an export", "Narrow its window."
    )
    table = spans(run, start_s, end_s)
    processes = {name: number for number, name in enumerate(run.graph, 1)}
    events: list[dict[str, Any]] = []
    threads: dict[tuple[str, str, int], int] = {}

    def add(
        node: str, lane: tuple[str, int], name: str, begin: float, end: float, **args: object
    ) -> None:
        pid = processes.setdefault(node, len(processes) + 1)
        if (node, *lane) not in threads:
            tid = threads[node, *lane] = len(threads) + 1
            events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": node}})
            title = {"name": f"{lane[0]} {lane[1] + 1}"}
            events.append({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": title})
        first, last = round(begin * _MICROSECONDS), round(end * _MICROSECONDS)
        where = {"pid": pid, "tid": threads[node, *lane], "ts": first, "dur": last - first}
        events.append({"ph": "X", "name": name, "cat": lane[0], **where, "args": args})

    for (node, piece), own in table.groupby(["node", "stage"], observed=True):
        span: Any
        for span, lane in zip(own.itertuples(), lanes(own), strict=True):
            target = "" if pd.isna(span.to_node) or piece == "wait" else f" to {span.to_node}"
            stages = _stages_of(span) if run.has("stages") else {}
            work = f"task {span.task} {' → '.join(stages.values())}".rstrip()
            lead = "result of " * span.returning + "backup of " * (span.part == "backup")
            name = f"{lead}{work}{target}{' (lost)' * span.lost}"
            args = {"task": span.task, **stages}
            add(str(node), (str(piece), lane), name, span.start_s, span.end_s, **args)
    if run.has("events"):
        last_s = max(table["end_s"].max(), start_s) if len(table) else start_s
        outage: Any
        for outage in downtimes(run).fillna({"end_s": last_s}).itertuples():
            if outage.start_s < end_s and outage.end_s >= max(start_s, outage.start_s):
                name = _STATES.get(outage.cause, "down")
                name = name if pd.isna(outage.to_node) else f"link to {outage.to_node} {name}"
                add(outage.node, (name, 0), name, outage.start_s, outage.end_s, cause=outage.cause)
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _stages_of(span: Any) -> dict[str, str]:
    both = {"from_stage": span.from_stage, "stage": span.pipeline_stage}
    return {role: name for role, name in both.items() if isinstance(name, str)}


def lanes(table: pd.DataFrame) -> list[int]:
    """For spans in order of their starts, the lowest lane that is free for each."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    chosen = []
    for start_s, end_s in zip(table["start_s"], table["end_s"], strict=True):
        while busy and busy[0][0] <= start_s:
            heappush(free, heappop(busy)[1])
        chosen.append(heappop(free) if free else len(busy))
        heappush(busy, (end_s, chosen[-1]))
    return chosen
