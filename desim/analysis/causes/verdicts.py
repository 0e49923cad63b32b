"""Gives each late or dropped task one cause. docs/views.md states the rules in words."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from ..._plumbing.arrays import Ints
from ...trace import codes
from ...trace.codes import NONE
from ...trace.run import Run
from ..reading import chunks
from ..spans import ROUNDING_S
from ..table import Groups, Table, concat, filled
from ..tasks import LIFE, best_rates_seen, receivers_of, tasks_numbered
from . import kinds
from .alternatives import Alternatives, Candidates
from .choices import review
from .down import Outages
from .obstacles import ENDS
from .setbacks import with_setbacks
from .time_spent import time_spent

_TASKS_AT_A_TIME = 30_000
_STRETCH = 300_000  # tasks. Late ones that are far apart would have all loads between them read
_COLUMNS = (
    *(*LIFE, *ENDS, "slot", "on_time", "outcome", "size_bits", "cycles", "result_bits"),
    *("on_device", "in_cloud", "uplink_bps", "lost_s"),
)


def verdicts(run: Run, only: Ints | None = None) -> Iterator[Table]:
    """The `task`, `slot`, `kind`, `culprit` and `outage` of late tasks, in order and in pieces.

    The first piece is empty. `only` lists the tasks to look at.
    """
    numbers, names = np.empty(0, np.int64), np.empty(0, object)
    yield Table(task=numbers, slot=numbers, kind=names, culprit=names, outage=numbers)
    plant = cache(lambda: (Candidates(run), Outages(run)))
    for tasks in _late_tasks(run, only):
        # A place that can't be used takes for ever, and a part of no size no time.
        with np.errstate(divide="ignore", invalid="ignore"):
            found = _verdicts(run, *plant(), tasks)
        yield found


def _late_tasks(run: Run, only: Ints | None) -> Iterator[Table]:
    for numbers in _stretches(run, only):
        tasks = tasks_numbered(run, numbers, _COLUMNS)
        tasks = tasks[~tasks.on_time]
        tasks = tasks.assign(receiver=receivers_of(run, tasks))
        if "uplink_bps" not in run.columns("tasks"):
            tasks = tasks.assign(uplink_bps=best_rates_seen(run)[tasks.device])
        for first in range(0, len(tasks), _TASKS_AT_A_TIME):
            yield tasks[first : first + _TASKS_AT_A_TIME]


def _stretches(run: Run, only: Ints | None) -> Iterator[Ints]:
    """The numbers of `only` some tasks or of all late ones, a stretch of the run at a time."""
    if only is not None:
        yield from (only[rows] for rows in Groups(only // _STRETCH).split())
        return
    late = partial(chunks, run, "tasks", ["task"], lambda tasks: ~tasks.on_time)
    last = max(own.task.max(initial=NONE) for own in late())
    for first in range(0, last + 1, _STRETCH):
        numbers = concat(late(task=(first, first + _STRETCH - 1))).task
        yield numbers[(first <= numbers) & (numbers < first + _STRETCH)]


def _verdicts(run: Run, candidates: Candidates, outages: Outages, tasks: Table) -> Table:
    tasks = with_setbacks(run, outages, tasks)
    chains = candidates.work.chains(tasks)
    spent = time_spent(run, candidates.work, tasks, chains)
    deadline_s, is_dropped = tasks.deadline_s + ROUNDING_S, np.isnan(tasks.finish_s)

    # A task that was only rerouted kept its place, and what it lost includes the longer way.
    is_rerouted, detour_s = ~np.isnan(spent.detour_s), filled(spent.detour_s, 0)
    lost_s = filled(filled(tasks.lost_s, tasks.setback_s - tasks.arrival_s), 0) + detour_s
    was_hit = ~np.isnan(tasks.setback_s) | (lost_s > ROUNDING_S)
    was_hit |= (tasks.outcome == codes.REROUTED) | (tasks.outcome == codes.FELL_BACK)
    is_too_slow = spent.alone_s - detour_s > deadline_s
    is_unplaced = np.isnan(spent.placed_s) | (
        ~is_too_slow & (spent.undecided_s > np.maximum(spent.held_s, lost_s))
    )
    is_impossible = is_too_slow | is_dropped
    if len(doubted := np.flatnonzero(is_impossible)):
        best_s = Alternatives(candidates, tasks[doubted], chains).best().time_s
        is_impossible[doubted] = deadline_s[doubted] < best_s
    first_that_applies = [
        (kinds.IMPOSSIBLE, is_impossible),
        (kinds.UNKNOWN, is_dropped & (not run.has("events"))),
        (kinds.OUTAGE, tasks.setback_s == tasks.dropped_s),
        (kinds.SCHEDULER, is_unplaced),
        (kinds.OUTAGE, was_hit & is_too_slow & ~is_rerouted),
        (kinds.PLACEMENT, is_too_slow),
        (kinds.OUTAGE, was_hit & (lost_s >= spent.held_s)),
        (kinds.WAITING, np.ones(len(tasks), bool)),
    ]
    choices, rules = zip(*first_that_applies, strict=True)
    kind = np.array(choices, object)[np.argmax(rules, axis=0)]
    culprit = np.where(kind == kinds.WAITING, spent.resource, "")
    outage = np.where(kind == kinds.OUTAGE, tasks.outage, NONE)
    if (is_chosen := (kind == kinds.SCHEDULER) | (kind == kinds.PLACEMENT)).any():
        cases = tasks.assign(
            kind=kind,
            asked_s=filled(
                np.where(is_unplaced, spent.undecided_at_s, spent.placed_s), tasks.arrival_s
            ),
            deadline_s=deadline_s,
            has_left=spent.has_left > 0,
        )
        found = review(run, candidates, outages, cases[is_chosen], chains)
        kind[is_chosen], culprit[is_chosen] = found.kind, found.culprit
        outage[is_chosen] = found.outage
    culprit = np.where(outage == NONE, culprit, outages.names[outage])
    return tasks.only("task", "slot").assign(kind=kind, culprit=culprit, outage=outage)
