"""Why tasks were late or dropped: each one's cause, and how many had each."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .._plumbing.wording import percent, plural
from ..trace.codes import NONE
from ..trace.run import Run
from .causes.kinds import KINDS, cause_in_words
from .causes.verdicts import verdicts
from .chains import distinct

_KEY = ["kind", "culprit"]
_STEPS_BESIDES_HOPS = 6
_STANDS_OUT = 0.1  # a culprit with less of its kind's tasks is only one of many
_TYPES = {"task": int, "slot": int, "kind": object, "culprit": object, "outage": int}


class Estimate(NamedTuple):
    tasks: pd.DataFrame  # the rows of `Run.late_tasks` that were looked at
    causes: pd.DataFrame
    weight: float  # how many late tasks each of them stands for

    @property
    def caveat(self) -> str:
        sampled = f"The counts are estimated from a random {len(self.tasks):,} of the late tasks."
        return sampled if self.weight > 1 else ""


def lateness(run: Run) -> pd.DataFrame:
    """A row for each `cause`, the commonest first, with its `tasks` and their `share`.

    They sum to the tasks that were late or dropped after the warm-up. `kind` groups the causes,
    and `culprit` names what was at fault: a resource, what was down, or the better place.
    """
    # Counting piece by piece keeps a long run out of memory.
    return _tally(run, [run.late_tasks] if "late_tasks" in vars(run) else _pieces(run))


def estimate(run: Run, most_steps: int) -> Estimate:
    """The late tasks and their `lateness`, exact if they took at most so many steps in all.

    Otherwise it is that of a random sample, whose counts are scaled to sum to the late tasks.
    """
    measured = pc.field("slot") >= run.scenario.time.warmup_slots
    chunks = partial(run.chunks, "tasks", ["task", "hops"], on_time=False, where=measured)
    late, hops = np.sum([(len(own), own["hops"].sum()) for own in chunks()], axis=0)
    if (steps := late * _STEPS_BESIDES_HOPS + hops) <= most_steps:
        return Estimate(run.late_tasks, _tally(run, [run.late_tasks]), 1.0)
    chosen = pd.concat(
        own["task"].sample(frac=most_steps / steps, random_state=0) for own in chunks()
    )
    sample = late_tasks(run, task=chosen.tolist())
    causes = _tally(run, [sample])
    causes["tasks"] = np.diff((late * causes["share"].cumsum()).round().astype(int), prepend=0)
    return Estimate(sample, causes, int(late) / len(sample))


def late_tasks(run: Run, **rows: Any) -> pd.DataFrame:
    """What `Run.late_tasks` holds, or only some of its `rows`."""
    table = pd.concat(_pieces(run, **rows), ignore_index=True).sort_values(
        "task", ignore_index=True
    )
    codes, keys = distinct(table[_KEY])
    causes = pd.Series([cause_in_words(*key) for key in keys], dtype=str)
    return table.assign(
        late_cause=causes.array.take(codes),
        kind=pd.Categorical(table["kind"], list(KINDS)),
        culprit=table["culprit"].mask(table["culprit"] == "").astype("category"),
        outage=table["outage"].astype("Int64").mask(table["outage"] == NONE),
    )


def _tally(run: Run, pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    counts = [
        own[own["slot"] >= run.scenario.time.warmup_slots][_KEY]
        .astype(object)
        .fillna("")
        .value_counts()
        for own in pieces
    ]
    table = pd.concat(counts).groupby(_KEY).sum().rename("tasks").reset_index()
    table = table.sort_values("tasks", ascending=False, kind="stable", ignore_index=True)
    causes = map(cause_in_words, table["kind"], table["culprit"])
    return table.assign(
        cause=pd.Series(causes, dtype=str),
        share=table["tasks"] / table["tasks"].sum(),
        culprit=table["culprit"].mask(table["culprit"] == ""),
    )[["cause", "tasks", "share", *_KEY]]


def by_kind(causes: pd.DataFrame) -> pd.DataFrame:
    """From `lateness`, each kind's `tasks` and `share`, and what to say of them in `words`."""
    table = causes.groupby("kind", sort=False)[["tasks", "share"]].sum()
    table["words"] = [KINDS[kind].of_many for kind in table.index]
    return table.sort_values("tasks", ascending=False, kind="stable")


def finding(run: Run, found: Estimate) -> str:
    """One or two sentences on how many tasks were late, and the main reason."""
    causes = found.causes
    tasks, late = run.summary["tasks"], int(causes["tasks"].sum())
    if not late:
        return "Every task was on time." if tasks else "No task came."
    what = "late or dropped" if run.summary["dropped"] else "late"
    lead = f"{late:,} of {plural(tasks, 'task')} {'was' if late == 1 else 'were'} {what}."
    if late == 1:
        return f"{lead} It {causes['cause'].iloc[0]}."
    main = by_kind(causes).iloc[0]
    own, kind = causes[causes["kind"] == main.name], KINDS[str(main.name)]
    words, culprit = kind.of_many, own["culprit"].iloc[0]
    if pd.notna(culprit) and len(own) == 1:
        words = kind.of_one.format(culprit).replace("its device", "their devices")
    elif pd.notna(culprit) and own["tasks"].iloc[0] >= _STANDS_OUT * main["tasks"]:
        words += f", most often {kind.most_often.format(culprit)}"
    every, about = ("All or nearly all", "About ") if found.weight > 1 else ("All", "")
    many = every if main["tasks"] == late else about + percent(main["share"], 0)
    return f"{lead} {many} of them {words}."


def _pieces(run: Run, **rows: Any) -> Iterable[pd.DataFrame]:
    yield pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)
    yield from verdicts(run, **rows)
