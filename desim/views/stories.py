"""One task's story, event by event."""

import math
import re
from typing import Any

import pandas as pd

from .._plumbing.errors import InputError
from .._plumbing.wording import seconds, value_with_unit
from ..trace.run import Run
from .delays import STAGES
from .spans import events_of, spans

_SENTENCES = {
    "arrival": "It arrives at {node}, in the cell of {to_node}.",
    "decision": "The scheduler places {it} on {to_node}.",
    "defer": "The scheduler puts off its decision.",
    "uplink": "{It} goes on the air from {node} to {to_node}.",
    "hop": "{It} sets out from {node} to {to_node}.",
    "queued": "{It} waits for a place at {node}.",
    "compute_start": "{It} starts to run on {node}, whose load is then {load:.0%}.",
    "compute_end": "{It} is done on {node}.",
    "reroute": "{outage}, so {it} takes another way from {node}.",
    "fallback": "{outage}, so {it} can't finish on {node} and starts again on its device.",
    "unreachable": "{node} can't be reached, so {it} runs on its device.",
    "drop": "It is dropped.",
    "priority": "Its priority becomes {priority:.3f}.",
    "promotion": "It moves up to the high queue.",
    "demotion": "It moves down to the low queue.",
    "interruption": "That load interrupts {node}.",
}
_STAGE_KINDS = {"wait": "queued", "compute": "compute_start", "uplink": "uplink", "hop": "hop"}


def story(run: Run, task: int) -> pd.DataFrame:
    """The task's events, with `age_s` since its arrival and a sentence for each in `text`."""
    return _story(run, _row(run, task))


def explain(run: Run, task: int) -> str:
    """The story in plain words, with what the task needed and where its time went."""
    row = _row(run, task)
    facts: Any = next(row.itertuples())
    size, cycles = value_with_unit(facts.size_bits, "bit"), f"{facts.cycles:.3g}"
    lines = [
        f"Task {task} came from {facts.device} at {facts.arrival_s:.9g} s. It has {size} and "
        f"{cycles} cycles, and is due within {seconds(facts.deadline_s)}.\n"
    ]
    events = _story(run, row)
    lines += [
        f"{seconds(age_s):>12}  {text}"
        for age_s, text in zip(events["age_s"], events["text"], strict=True)
    ]
    if facts.outcome == "dropped":
        return "\n".join([*lines, "\nIt was dropped, and counts as late."])
    margin = seconds(abs(facts.deadline_s - facts.delay_s))
    verdict = f"on time, with {margin} to spare" if facts.on_time else f"{margin} late"
    spent = ", ".join(
        f"{name.lower()} {seconds(row[c].item())}"
        for c, name in STAGES.items()
        if row[c].item() > 0
    )
    return "\n".join(
        [
            *lines,
            f"\nIt took {seconds(facts.delay_s)} and was {verdict}.",
            f"Where the time went: {spent or 'nowhere'}.",
        ]
    )


def _row(run: Run, task: int) -> pd.DataFrame:
    row = run.read("tasks", task=task) if 0 <= task < 2**62 else pd.DataFrame()
    if row.empty:
        raise InputError(f"This run has no task {task}. Its tasks are numbered from 0.")
    return row


def _story(run: Run, row: pd.DataFrame) -> pd.DataFrame:
    if run.has("events"):
        events = events_of(run, row)
    else:
        stages = spans(run, tasks=row["task"].tolist())
        events = stages.assign(time_s=stages["start_s"], kind=stages["stage"].map(_STAGE_KINDS))
    is_split = events["part"].nunique() > 1
    texts = [_sentence(run, event, is_split) for event in events.to_dict("records")]
    return events.assign(age_s=events["time_s"] - row["arrival_s"].item(), text=texts)


def _sentence(run: Run, event: dict[Any, Any], is_split: bool) -> str:
    it = f"its {event['part']} part" if is_split else "it"
    words = {"it": it, "It": it.capitalize(), "outage": "An outage begins"}
    sentence = _SENTENCES[event["kind"]]
    if "load" not in event:  # all that is known is how long each stage took
        sentence = sentence.partition(", whose")[0].rstrip(".")
        sentence += ", and an outage wastes the attempt." if event["lost"] else "."
    elif "{outage}" in sentence:
        time_s = event["time_s"]
        down = run.read(
            "events",
            start_s=time_s,
            end_s=math.nextafter(time_s, math.inf),
            kind=["interruption", "link_down"],
        )
        names = [
            a if pd.isna(b) else f"the link {a} - {b}"
            for a, b in zip(down["node"], down["to_node"], strict=True)
        ]
        words["outage"] = f"{' and '.join(names)} {'goes' if len(names) == 1 else 'go'} down"
        words["outage"] = re.sub("^the link ", "The link ", words["outage"])
    return sentence.format(**event, **words)
