"""A sentence for each event of one task."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._plumbing.wording import seconds, value_with_unit
from ..analysis import outages
from ..analysis.events import attempts, is_taken_back, of_kind
from ..analysis.spans import detection_s
from ..trace.codes import KINDS, NONE
from ..trace.run import Run
from .frames import events_table, group_numbers
from .outages import downtimes

Event = dict[Any, Any]
Copy = tuple[str | None, str | None]  # a stage and a part

HARMS, SETBACKS = ([KINDS[kind] for kind in own] for own in (outages.HARMS, outages.SETBACKS))
BEATEN = "because the other copy was first."
# By an event's kind, and after a colon by the case that `Story` finds.
_SENTENCES = {
    "arrival": "It arrives at {node}, in the cell of {to_node}.",
    "arrival:cabled": "It arrives at {node}, which is cabled to {to_node}.",
    "decision": "The scheduler places {work} on {to_node}.",
    "decision:fallen": "{Work} is placed on {to_node}.",
    "defer": "The scheduler puts off its decision.",
    "defer:stage": "The scheduler puts off its decision on {work}.",
    "defer:unreachable": "{Whole} is held, to be offered to the scheduler again.",
    "no_place": "{Whole} has no place to run or no way for its result, and waits for a repair.",
    "uplink": "{It} goes on the air from {node} to {to_node}.",
    "downlink": "{It} goes on the air from {node} to {to_node}.",
    "hop": "{It} sets out from {node} to {to_node}.",
    "queued": "{Work} waits for a place at {node}.",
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
    "lost:pipeline": "{news}It can't go on.",
    "unreachable": "{node} can't be reached, so {work} runs on its device.",
    "unreachable:result": "{It} has no route to {node}.",
    "unreachable:held": "The scheduler chooses {node}, which can't be reached.",
    "drop": "{outage}, so it is dropped.",
    "drop:alone": "It is dropped.",
    "priority": "Its priority becomes {priority:.3f}.",
    "promotion": "It moves up to the high queue.",
    "demotion": "It moves down to the low queue.",
    "interruption": "That load interrupts {node}.",
    "held": "{Work} waits at {node} for its time to start.",
    "migrate": "{Work} leaves {node} for {to_node}, and takes {size} along.",
    "ready": "{Work} is offered to the scheduler.",
    "input": "{It} arrives at {node}.",
    "cancel": "{news}{Work} is given up on {node}.",
    "cancel:beaten": "{Work} is cancelled on {node}, " + BEATEN,
    "cancel:input": "{news}{It} is given up on its way to {node}.",
    "rerun": "{news}{Work} has to run again, because its output is needed and no longer on {node}.",
    "reschedule:stage": "{news}{Work} is taken back from {node}, to be offered again.",
    "reschedule:rerun": "{news}{Work} is to be offered again.",
    "fallback:stage": "{news}{Work} is taken back from {node}, to run on the task's device.",
    "fallback:rerun": "{news}{Work} falls back to the task's device.",
}
_OF_PIECES = {
    "wait": "It waits for {duration} in all.",
    "lost": "It loses {duration} to outages.",
    "uplink": _SENTENCES["uplink"],
    "hop": _SENTENCES["hop"],
    "compute": "It starts to run on {node}.",
    "return": "Its result sets out from {node} to {to_node}.",
}
_OF_STAGES = {
    "wait": "Stage {pipeline_stage} is ready, and waits {duration} for its inputs and its turn.",
    "compute": "Stage {pipeline_stage} runs on {node} for {duration}.",
    "return": "The result of stage {pipeline_stage} sets out from {node} to {to_node}.",
}
_RESULTS_WAY = ("result", "queued", "uplink", "hop", "downlink", "reroute")


def of_span(span: Event) -> str:
    """For a run without events, of which all that is known is how long each piece took."""
    sentences = _OF_PIECES if pd.isna(span.get("pipeline_stage")) else _OF_STAGES
    sentence = sentences["lost" if span["lost"] else span["stage"]]
    return sentence.format(**span, It="It", duration=seconds(span["end_s"] - span["start_s"]))


class Story:
    """One task's events in words. What an event means depends on how far its part has come."""

    def __init__(self, run: Run, events: pd.DataFrame) -> None:
        table = events_table(run, events)
        self._run = run
        self._events = events.assign(attempt=attempts(table), is_taken_back=is_taken_back(table))
        self._device = events["node"].iloc[0]
        self._hosts: dict[Copy, str] = {}  # where each is to be computed
        self._computed: set[Copy] = set()
        self._racing: set[Copy] = set()
        self._latest: dict[str | None, Event] = {}  # of each stage
        self._outages = self._find_outages()

    def sentences(self) -> Iterator[str]:
        wait_s, told = detection_s(self._run.scenario), None
        for event in self._records():
            outage = next(self._outages) if event["kind"] in SETBACKS else None
            if event["kind"] == "decision":
                self._place(event)
            work, it, setback = self._subjects(event)
            case = f"{event['kind']}:{self._case(event, outage)}"
            # A failure may befall many stages, and is told once.
            is_news = outage is not None and told != (outage, event["time_s"])
            told = (outage, event["time_s"]) if outage else told
            yield _SENTENCES.get(case, _SENTENCES[event["kind"]]).format(
                **event,
                it=it,
                It=_capital(it),
                work=work,
                Work=_capital(work),
                Whole=_capital(work) if event["stage"] else "It",
                size="" if pd.isna(event["bits"]) else value_with_unit(event["bits"], "bit"),
                soon=f" in {seconds(wait_s)}" if wait_s else "",
                setback=setback,
                outage=outage,
                news=f"{outage}{self._lost_results(event)}. " if is_news else "",
            )
            self._follow(event)

    def _records(self) -> list[Event]:
        events = self._events.copy()
        attempt = group_numbers(events, "task", "stage", "attempt")
        events["parts"] = (events["kind"] == "decision").groupby(attempt).transform("sum")
        events["races"] = (events["part"] == "backup").groupby(attempt).transform("any")
        for column in ("part", "stage", "from_stage"):
            names = events.get(column, pd.Series(None, events.index, object)).astype(object)
            events[column] = names.where(names.notna(), None)
        return events.to_dict("records")

    def _subjects(self, event: Event) -> tuple[str, str, str]:
        """The words for what computes, for what travels, and for what a failure does to it."""
        stage, part = copy = _copy(event)
        if stage:
            work = f"{'the backup of ' * (part == 'backup')}stage {stage}"
        elif part and event["races"]:
            work = "its backup" if part == "backup" else "its first copy"
        else:
            work = f"its {part} part" if part and event["parts"] > 1 else "it"
        if event["from_stage"]:
            return work, f"the data from {event['from_stage']} for {work}", ""
        if copy in self._computed:
            it = "its result" if work == "it" else f"the result of {work}"
            return work, it, f"{it} can't be delivered"
        it = f"the data for {work}" if stage else work
        return work, it, f"{work} can't finish on {event['node']}"

    def _case(self, event: Event, outage: str | None) -> str:
        kind, (stage, part) = event["kind"], (copy := _copy(event))
        latest, is_result = self._latest.get(stage, {}), copy in self._computed
        before = latest["kind"] if latest.get("time_s") == event["time_s"] else None
        match kind:
            case "arrival" if self._run.graph.has_edge(event["node"], event["to_node"]):
                return "cabled"
            case "decision" if before == "fallback":
                return "fallen"
            case "queued" if is_result or event["from_stage"] or event["node"] != self._hosts[copy]:
                return "radio"
            case "result" if not event["bits"]:
                return "signal"
            case "unreachable" if not part:
                return "held"
            case "unreachable" if stage and (before != "decision" or event["node"] == self._device):
                return "result"  # an input that has no route reads the same
            case "defer" if before == "unreachable":
                return "unreachable"
            case "cancel" if event["from_stage"]:
                return "input"
            case "cancel" if copy in self._racing:
                has_won = before in ("compute_end", "delivery") and latest["part"] != part
                return "beaten" if has_won else ""
            case "cancel":
                return "input" if stage and latest["kind"] != "compute_start" else ""
            case "defer" | "reschedule" | "fallback" if stage:
                return "rerun" if before == "rerun" else "stage"
            case "lost" if not part:
                return "pipeline"
        if kind in HARMS and outage is None:
            return "alone"
        return "result" if is_result else ""

    def _lost_results(self, event: Event) -> str:
        """A lost result is the reason why its stage and those before it run again."""
        now = self._events[self._events["time_s"] == event["time_s"]]
        taken_back = now["stage"][now["is_taken_back"]].tolist() if event["stage"] else []
        lost = [
            stage
            for stage in taken_back
            if self._latest.get(stage, {}).get("kind") in _RESULTS_WAY
            and _copy(self._latest[stage]) in self._computed
        ]
        return f", so the result of stage {' and '.join(lost)} is lost" if lost else ""

    def _place(self, decision: Event) -> None:
        self._hosts[copy := _copy(decision)] = decision["to_node"]
        self._computed.discard(copy)
        (self._racing.add if decision["races"] else self._racing.discard)(copy)

    def _follow(self, event: Event) -> None:
        kind, copy = event["kind"], _copy(event)
        self._latest[event["stage"]] = event
        if event["from_stage"]:
            return
        if kind == "compute_end":
            self._computed.add(copy)
        elif kind == "migrate":
            self._hosts[copy] = event["to_node"]
        elif kind == "cancel":
            self._racing.discard(copy)
        elif kind == "fallback" or (kind == "unreachable" and copy not in self._computed):
            self._hosts[copy] = self._device
            self._computed.discard(copy)

    def _find_outages(self) -> Iterator[str | None]:
        """For each setback that the task had, in order, the outage that caused it."""
        setbacks = self._events[self._events["kind"].isin(SETBACKS)]
        if setbacks.empty:
            return
        times_s = setbacks["time_s"]
        last_s = math.nextafter(times_s.max(), math.inf)
        then = outages.with_blame(self._run, times_s.min(), last_s, outages.SETBACKS)
        is_own = of_kind(then, *outages.SETBACKS) & (then.task == setbacks["task"].iloc[0])
        starts = downtimes(self._run)
        for outage in then.outage[is_own]:
            yield None if outage == NONE else _outage(starts.iloc[outage])


def _copy(event: Event) -> Copy:
    return event["stage"], event["part"]


def _capital(words: str) -> str:
    """Unlike `capitalize`, it leaves the names in them as they are."""
    return words[0].upper() + words[1:]


def _outage(start: pd.Series) -> str:
    if start["cause"] == "battery":
        return f"The battery of {start['node']} runs empty"
    if pd.notna(start["to_node"]):
        return f"The link {start['node']} - {start['to_node']} goes down"
    return f"{start['node']} goes down"
