"""One task's story, event by event."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._plumbing.errors import InputError
from .._plumbing.wording import seconds, value_with_unit
from ..analysis.events import is_taken_back
from ..analysis.spans import ROUNDING_S
from ..analysis.table import Table
from ..analysis.tasks import LIFE, events_of
from ..trace.run import Run
from .delays import PIECES
from .frames import events_table, frame_of
from .lateness import late_tasks
from .narration import BEATEN, SETBACKS, Story, of_span
from .spans import spans
from .stages import critical_path, stages_of
from .tasks import read_tasks

_KIND_OF = {
    "wait": "queued",
    "uplink": "uplink",
    "hop": "hop",
    "compute": "compute_start",
    "return": "result",
}
_MOST_LINES = 80  # a pipeline with more is told in short
_MOST_IN_SHORT = 20


def story(run: Run, task: int) -> pd.DataFrame:
    """Return the events of the task with this number, each with a sentence in `text`.

    `age_s` is the time since its arrival. Without an events table, the rows are the task's spans. A
    number that the run doesn't have raises an `InputError`.
    """
    return _story(run, _row(run, task, LIFE))


def explain(run: Run, task: int) -> str:
    """Return a task's story as text, with where its time went and, if it was late, why.

    Of a large pipeline it tells only the setbacks and the critical path. A number that the run
    doesn't have raises an `InputError`.
    """
    row = _row(run, task)
    facts: Any = next(row.itertuples())
    size, cycles = value_with_unit(facts.size_bits, "bit"), f"{facts.cycles:.3g}"
    stages = stages_of(run, [task])
    in_stages = f" in {len(stages):,} stage{'s' * (len(stages) > 1)}" if len(stages) else ""
    lines = [
        f"Task {task} came from {facts.device} at {facts.arrival_s:.9g} s. It has {size} and "
        f"{cycles} cycles{in_stages}, and is due within {seconds(facts.deadline_s)}.\n"
    ]
    events, critical = _story(run, row), critical_path(stages)
    if len(stages) and len(events) > _MOST_LINES:
        lines += _in_short(run, events, critical, facts.arrival_s)
        path = " on its critical path"
    else:
        lines += _timed(events)
        names = ", ".join(map(str, critical["stage"]))
        path = f" on its critical path ({names})" if names else ""
    why = [] if facts.on_time else [f"Why: it {late_tasks(run, [task])['late_cause'].item()}."]
    if facts.outcome == "dropped":
        return "\n".join([*lines, "\nIt was dropped, and counts as late.", *why])
    margin = seconds(abs(facts.deadline_s - facts.delay_s))
    verdict = f"on time, with {margin} to spare" if facts.on_time else f"{margin} late"
    spent = ", ".join(
        f"{name.lower()} {seconds(row[c].item())}"
        for c, name in PIECES.items()
        if row[c].item() > ROUNDING_S
    )
    return "\n".join(
        [
            *lines,
            f"\nIt took {seconds(facts.delay_s)} and was {verdict}.",
            *why,
            f"Where the time went{path}: {spent or 'nowhere'}.",
        ]
    )


def _timed(events: pd.DataFrame) -> list[str]:
    pairs = zip(events["age_s"], events["text"], strict=True)
    return [f"{seconds(age_s):>12}  {text}" for age_s, text in pairs]


def _in_short(run: Run, events: pd.DataFrame, path: pd.DataFrame, arrival_s: float) -> list[str]:
    # A backup that loses its race is no setback, and a large workflow may have thousands.
    is_beaten = events["text"].str.endswith(BEATEN)
    setbacks = events[events["kind"].isin([*SETBACKS, "no_place", "unreachable"]) & ~is_beaten]
    setbacks = _one_for_each_instant(run, setbacks)
    texts = [
        f"Stage {stage['stage']} is ready, starts on {stage['node']} "
        f"{_after(stage['start_s'] - stage['ready_s'])}, "
        f"and runs for {seconds(stage['finish_s'] - stage['start_s'])}."
        for stage in path.to_dict("records")
    ]
    steps = path.assign(age_s=path["ready_s"] - arrival_s, text=texts)
    lines = []
    for title, own in (("What went wrong:", setbacks), ("Its critical path:", steps)):
        half, told = _MOST_IN_SHORT // 2, _timed(own)
        if len(told) > _MOST_IN_SHORT + 1:
            told[half:-half] = [f"{'':12}  ({len(told) - 2 * half:,} more)"]
        lines += [title, *told, ""] if told else []
    return [*lines, f"desim.views.story has all {len(events):,} steps."]


def _one_for_each_instant(run: Run, setbacks: pd.DataFrame) -> pd.DataFrame:
    """The first setback names the failure, and counts stand for the rest."""
    kind, time_s = setbacks["kind"], setbacks["time_s"]
    first = setbacks.drop_duplicates("time_s")
    taken, ended = (
        pd.Series(is_taken_back(events_table(run, setbacks)), kind.index).groupby(time_s).sum(),
        (kind == "rerun").groupby(time_s).sum(),
    )
    totals = [
        f" In all, {count:,} stages are taken back, of which {again:,} had ended." * (count > 1)
        for count, again in zip(taken.tolist(), ended.tolist(), strict=True)
    ]
    return first.assign(
        text=[text + total for text, total in zip(first["text"], totals, strict=True)]
    )


def _after(wait_s: float) -> str:
    return f"after {seconds(wait_s)}" if wait_s > ROUNDING_S else "at once"


def _row(run: Run, task: int, columns: Sequence[str] | None = None) -> pd.DataFrame:
    row = read_tasks(run, columns, task=task) if 0 <= task < 2**62 else pd.DataFrame()
    if row.empty:
        raise InputError(f"This run has no task {task}. Its tasks are numbered from 0.")
    return row


def _story(run: Run, row: pd.DataFrame) -> pd.DataFrame:
    if run.has("events"):
        task, columns = (
            Table(**{name: row[name].to_numpy() for name in LIFE}),
            run.columns("events"),
        )
        events = frame_of(run, events_of(run, task, columns).only(*columns))
        texts = list(Story(run, events).sentences())
    else:
        pieces = spans(run, tasks=row["task"].tolist())
        events = pieces.assign(time_s=pieces["start_s"], kind=pieces["stage"].map(_KIND_OF))
        texts = [of_span(span) for span in pieces.to_dict("records")]
    return events.assign(age_s=events["time_s"] - row["arrival_s"].item(), text=texts)
