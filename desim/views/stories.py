"""One task's story, event by event."""

from typing import Any

import pandas as pd

from .._plumbing.errors import InputError
from .._plumbing.wording import seconds, value_with_unit
from ..trace.run import Run
from .delays import STAGES
from .narration import Narrator, of_span
from .spans import ROUNDING_S, spans
from .tasks import events_of, read_tasks

_STAGE_KINDS = {
    "wait": "queued",
    "uplink": "uplink",
    "hop": "hop",
    "compute": "compute_start",
    "return": "result",
}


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
        if row[c].item() > ROUNDING_S
    )
    return "\n".join(
        [
            *lines,
            f"\nIt took {seconds(facts.delay_s)} and was {verdict}.",
            f"Where the time went: {spent or 'nowhere'}.",
        ]
    )


def _row(run: Run, task: int) -> pd.DataFrame:
    row = read_tasks(run, task=task) if 0 <= task < 2**62 else pd.DataFrame()
    if row.empty:
        raise InputError(f"This run has no task {task}. Its tasks are numbered from 0.")
    return row


def _story(run: Run, row: pd.DataFrame) -> pd.DataFrame:
    if run.has("events"):
        events = events_of(run, row)
        texts = list(Narrator(run, events).sentences())
    else:
        stages = spans(run, tasks=row["task"].tolist())
        events = stages.assign(time_s=stages["start_s"], kind=stages["stage"].map(_STAGE_KINDS))
        texts = [of_span(span) for span in stages.to_dict("records")]
    return events.assign(age_s=events["time_s"] - row["arrival_s"].item(), text=texts)
