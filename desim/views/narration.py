"""A sentence for each event of one task."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._plumbing.wording import seconds, value_with_unit
from ..trace.run import Run
from .outages import HARMS, with_blame
from .spans import detection_s

Event = dict[Any, Any]

# By an event's kind, and after a colon by the case that `Narrator` finds.
_SENTENCES = {
    "arrival": "It arrives at {node}, in the cell of {to_node}.",
    "arrival:cabled": "It arrives at {node}, which is cabled to {to_node}.",
    "decision": "The scheduler places {work} on {to_node}.",
    "defer": "The scheduler puts off its decision.",
    "defer:unreachable": "It is held, to be offered to the scheduler again.",
    "no_place": "It has no place to run or no way for its result, and waits for a repair.",
    "uplink": "{It} goes on the air from {node} to {to_node}.",
    "downlink": "{It} goes on the air from {node} to {to_node}.",
    "hop": "{It} sets out from {node} to {to_node}.",
    "queued": "{It} waits for a place at {node}.",
    "queued:radio": "{It} waits at {node} for its turn on the air.",
    "compute_start": "{Work} starts to run on {node}, whose load is then {load:.0%}.",
    "compute_end": "{Work} is done on {node}.",
    "result": "{It} has {size} to send from {node} to {to_node}.",
    "result:signal": "{It} has no size, and takes only the latency from {node} to {to_node}.",
    "delivery": "{It} arrives at {node}.",
    "reroute": "{outage}, so {it} takes another way from {node}.",
    "fallback": "{outage}, so {setback} and starts again on its device.",
    "fallback:result": "{outage}, so {setback}. {Work} starts again on its device.",
    "fallback:alone": "{Work} starts again on its device.",
    "reschedule": "{outage}, so {setback}. The task goes back to the scheduler{soon}.",
    "reschedule:alone": "The task goes back to the scheduler{soon}.",
    "lost": "{outage}, so {setback}.",
    "lost:alone": "Its work on {node} is lost.",
    "unreachable": "{node} can't be reached, so {work} runs on its device.",
    "unreachable:result": "{It} has no route to {node}.",
    "unreachable:held": "The scheduler chooses {node}, which can't be reached.",
    "drop": "{outage}, so it is dropped.",
    "drop:alone": "It is dropped.",
    "priority": "Its priority becomes {priority:.3f}.",
    "promotion": "It moves up to the high queue.",
    "demotion": "It moves down to the low queue.",
    "interruption": "That load interrupts {node}.",
}
_OF_STAGES = {
    "wait": "It waits for {duration} in all.",
    "lost": "It loses {duration} to outages.",
    "uplink": _SENTENCES["uplink"],
    "hop": _SENTENCES["hop"],
    "compute": "It starts to run on {node}.",
    "return": "Its result sets out from {node} to {to_node}.",
}


def of_span(span: Event) -> str:
    """For a run without events, of which all that is known is how long each stage took."""
    sentence = _OF_STAGES["lost" if span["lost"] else span["stage"]]
    return sentence.format(**span, It="It", duration=seconds(span["end_s"] - span["start_s"]))


class Narrator:
    """What an event means depends on how far its part has come, which this follows."""

    def __init__(self, run: Run, events: pd.DataFrame) -> None:
        self._run, self._events = run, events
        self._hosts: dict[str, str] = {}  # where each part is to be computed
        self._computed: set[str] = set()
        self._outages = self._find_outages()

    def sentences(self) -> Iterator[str]:
        kind, wait_s, before = self._events["kind"], detection_s(self._run.scenario), None
        attempt = (kind == "reschedule").shift(fill_value=False).cumsum()
        is_split = (kind == "decision").groupby(attempt).transform("sum") > 1
        events: list[Event] = self._events.to_dict("records")
        for event, split in zip(events, is_split, strict=True):
            part, outage = event["part"], next(self._outages) if event["kind"] in HARMS else None
            if event["kind"] == "decision":
                self._hosts[part] = event["to_node"]
                self._computed.discard(part)
            work = f"its {part} part" if split and pd.notna(part) else "it"
            it, setback = work, f"{work} can't finish on {event['node']}"
            if part in self._computed:
                it = f"the result of {work}" if split else "its result"
                setback = f"{it} can't be delivered"
            case = f"{event['kind']}:{self._case(event, before, outage)}"
            yield _SENTENCES.get(case, _SENTENCES[event["kind"]]).format(
                **event,
                it=it,
                It=it.capitalize(),
                work=work,
                Work=work.capitalize(),
                size=value_with_unit(event["bits"], "bit"),
                soon=f" in {seconds(wait_s)}" if wait_s else "",
                setback=setback,
                outage=outage,
            )
            self._follow(before := event)

    def _case(self, event: Event, before: Event | None, outage: str | None) -> str:
        kind, part = event["kind"], event["part"]
        is_result = part in self._computed
        if kind in HARMS and outage is None:
            return "alone"
        match kind:
            case "arrival" if self._run.graph.has_edge(event["node"], event["to_node"]):
                return "cabled"
            case "queued" if is_result or event["node"] != self._hosts[part]:
                return "radio"
            case "result" if not event["bits"]:
                return "signal"
            case "unreachable" if pd.isna(part):
                return "held"
            case "defer" if before and before["kind"] == "unreachable":
                return "unreachable"
        return "result" if is_result else ""

    def _follow(self, event: Event) -> None:
        kind, part = event["kind"], event["part"]
        if kind == "compute_end":
            self._computed.add(part)
        elif kind == "fallback" or (kind == "unreachable" and part not in self._computed):
            self._hosts[part] = self._events["node"].iloc[0]
            self._computed.discard(part)

    def _find_outages(self) -> Iterator[str | None]:
        """For each harm that the task came to, in order, the outage that did it."""
        harms = self._events[self._events["kind"].isin(HARMS)]
        for time_s in harms["time_s"].unique():
            then = with_blame(self._run, time_s, math.nextafter(time_s, math.inf))
            is_own = then["kind"].isin(HARMS) & (then["task"] == harms["task"].iloc[0])
            for row in then["outage"][is_own]:
                yield None if pd.isna(row) else _outage(then.iloc[int(row)])


def _outage(start: pd.Series) -> str:
    if start["cause"] == "battery":
        return f"The battery of {start['node']} runs empty"
    if pd.notna(start["to_node"]):
        return f"The link {start['node']} - {start['to_node']} goes down"
    return f"{start['node']} goes down"
