"""A scheduler's choice that looks bad may have been all that outages and the load had left it."""

import numpy as np

from ..._plumbing.arrays import Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..outages import had_outages
from ..table import Table
from . import kinds
from .alternatives import Alternatives, Best, Candidates
from .down import Outages


def review(
    run: Run,
    candidates: Candidates,
    outages: Outages,
    tasks: Table,
    chains: Table,
    *,
    is_live: bool = False,
) -> Table:
    """The `kind`, `culprit` and `outage` of tasks, given the places that there were at `asked_s`.

    Routes are as they were built, which is quick. Those that are `is_live` go round the outages.
    """
    asked_s, deadline_s = tasks.asked_s, tasks.deadline_s
    places = Alternatives(candidates, tasks, chains, outages.down_at(asked_s) if is_live else None)
    blocked = places.blocked(outages, asked_s)
    reachable = places.best(blocked == NONE)
    kind, culprit = tasks.kind.copy(), np.full(len(tasks), "", object)
    outage = np.full(len(tasks), NONE)

    is_cut_off = (reachable.time_s > deadline_s) & (is_live | (blocked != NONE).any(axis=1))
    if is_cut_off.any():
        is_shut_in = ((blocked != NONE) | (places.hosts == NONE)).all(axis=1) & ~tasks.has_left
        kind[is_cut_off] = np.where(is_shut_in, kinds.STRANDED, kinds.CUT_OFF)[is_cut_off]
        outage[is_cut_off] = _to_blame(blocked, places.best())[is_cut_off]

    is_misplaced = kind == kinds.PLACEMENT
    if not run.has("events") and had_outages(run):
        kind[is_misplaced] = kinds.UNKNOWN
    elif is_misplaced.any():
        load = candidates.work.loads_at(places.hosts, asked_s[:, None] + places.ways_there_s())
        free = places.best(blocked == NONE, load)
        is_free = free.time_s <= deadline_s
        # A split or a pipeline has no one place to name.
        named = np.flatnonzero(is_misplaced & is_free & places.is_whole)
        names = np.array([*candidates.routes.nodes.hosts, "its device"], object)
        culprit[named] = names[places.hosts[named, free.places[named, 0]]]
        crowded = np.flatnonzero(is_misplaced & ~is_free)
        kind[crowded] = kinds.CROWDED
        culprit[crowded] = places.busiest(crowded, reachable.places[crowded, 0], load)

    # Unless its own gateway was down, a way round the outage may have been good enough.
    is_open = is_cut_off & (places.access_outage(outages, asked_s) == NONE)
    if is_open.any() and not is_live:
        live = review(run, candidates, outages, tasks[is_open], chains, is_live=True)
        had_no_way = (live.kind == kinds.STRANDED) | (live.kind == kinds.CUT_OFF)
        kind[is_open], culprit[is_open] = live.kind, live.culprit
        outage[is_open] = np.where(had_no_way, outage[is_open], NONE)
    return Table(kind=kind, culprit=culprit, outage=outage)


def _to_blame(blocked: Ints, wanted: Best) -> Ints:
    """The outage in the way of the best place, or of the best for some stage, or else any."""
    rows = np.arange(len(blocked))
    in_the_way = np.where(wanted.places == NONE, NONE, blocked[rows[:, None], wanted.places])
    outage: Ints = in_the_way[rows, (in_the_way != NONE).argmax(axis=1)]
    return np.where(outage == NONE, blocked.max(axis=1), outage)
