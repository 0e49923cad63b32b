"""How many tasks had each cause of lateness, and what to say of that."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._plumbing.wording import percent, plural
from ..trace.run import Run
from .causes.kinds import KINDS, cause_in_words
from .causes.verdicts import verdicts
from .reading import chunks
from .table import Table, concat

_STEPS_BESIDES_HOPS = 6
_STANDS_OUT = 0.1  # a culprit with less of its kind's tasks is only one of many


class Cause(NamedTuple):
    """A row of `views.lateness`. A culprit that has no name is ""."""

    cause: str
    tasks: int
    share: float
    kind: str
    culprit: str


class KindOfCause(NamedTuple):
    kind: str
    tasks: int
    share: float
    words: str  # what to say of those tasks


class Estimate(NamedTuple):
    tasks: Table  # the `verdicts` on the tasks that were looked at
    causes: list[Cause]
    weight: float  # how many late tasks each of them stands for

    @property
    def caveat(self) -> str:
        sampled = f"The counts are estimated from a random {len(self.tasks):,} of the late tasks."
        return sampled if self.weight > 1 else ""


def count_causes(run: Run, pieces: Iterable[Table]) -> list[Cause]:
    """The causes of some `verdicts` after the warm-up, the commonest first."""
    counts: Counter[tuple[str, str]] = Counter()
    for own in pieces:
        counts.update(
            own.only("kind", "culprit")[own.slot >= run.scenario.time.warmup_slots].rows()
        )
    late = counts.total()
    return [
        Cause(cause_in_words(*key), tasks, tasks / late, *key)
        for key, tasks in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]


def estimate(run: Run, most_steps: int) -> Estimate:
    """The late tasks and their causes, exact if they took at most so many steps in all.

    Otherwise they are a random sample, whose counts are scaled to sum to the late tasks.
    """
    warmup_slots = run.scenario.time.warmup_slots
    late_tasks = partial(
        chunks, run, "tasks", where=lambda tasks: ~tasks.on_time & (tasks.slot >= warmup_slots)
    )
    sizes = [(len(own), own.hops.sum()) for own in late_tasks(["hops"])]
    late, hops = np.sum(sizes, axis=0).tolist()
    if (steps := late * _STEPS_BESIDES_HOPS + hops) <= most_steps:
        every = concat(verdicts(run))
        return Estimate(every, count_causes(run, [every]), 1.0)
    ranks = np.random.default_rng(0).choice(late, max(round(late * most_steps / steps), 1), False)
    ranks.sort()
    chosen, seen = [], 0
    for own in late_tasks(["task"]):
        chosen.append(own.task[ranks[slice(*ranks.searchsorted([seen, seen + len(own)]))] - seen])
        seen += len(own)
    sample = concat(verdicts(run, np.concatenate(chosen)))
    causes = count_causes(run, [sample])
    counts = np.diff(np.rint(late * np.cumsum([own.share for own in causes])), prepend=0)
    scaled = [own._replace(tasks=int(count)) for own, count in zip(causes, counts, strict=True)]
    return Estimate(sample, scaled, late / len(sample))


def by_kind(causes: list[Cause]) -> list[KindOfCause]:
    """The commonest first."""
    counts: Counter[str] = Counter()
    for own in causes:
        counts[own.kind] += own.tasks
    return [
        KindOfCause(kind, tasks, tasks / counts.total(), KINDS[kind].of_many)
        for kind, tasks in counts.most_common()
    ]


def finding(run: Run, found: Estimate) -> str:
    """One or two sentences on how many tasks were late, and the main reason."""
    tasks, late = run.summary["tasks"], sum(own.tasks for own in found.causes)
    if not late:
        return "Every task was on time." if tasks else "No task came."
    what = "late or dropped" if run.summary["dropped"] else "late"
    lead = f"{late:,} of {plural(tasks, 'task')} {'was' if late == 1 else 'were'} {what}."
    if late == 1:
        return f"{lead} It {found.causes[0].cause}."
    main = by_kind(found.causes)[0]
    commonest, *others = (own for own in found.causes if own.kind == main.kind)
    kind, words = KINDS[main.kind], main.words
    if commonest.culprit and not others:
        words = kind.of_one.format(commonest.culprit).replace("its device", "their devices")
    elif commonest.culprit and commonest.tasks >= _STANDS_OUT * main.tasks:
        words += f", most often {kind.most_often.format(commonest.culprit)}"
    every, about = ("All or nearly all", "About ") if found.weight > 1 else ("All", "")
    many = every if main.tasks == late else about + percent(main.share, 0)
    return f"{lead} {many} of them {words}."
