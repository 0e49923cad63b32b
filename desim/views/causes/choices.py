"""A scheduler's choice that looks bad may have been all that outages and the load had left it."""

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array, Bools, Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..downtimes import had_outages
from . import kinds
from .alternatives import Alternatives, Best, Offers
from .faults import Faults


def review(
    run: Run,
    offers: Offers,
    faults: Faults,
    tasks: pd.DataFrame,
    chains: pd.DataFrame,
    *,
    is_live: bool = False,
) -> pd.DataFrame:
    """The `kind`, `culprit` and `outage` of tasks, given the places that there were at `asked_s`.

    Routes are as they were built, which is quick. Those that are `is_live` go round the outages.
    """
    asked_s, deadline_s = tasks["asked_s"].to_numpy(), tasks["deadline_s"].to_numpy()
    places = Alternatives(offers, tasks, chains, faults.down_at(asked_s) if is_live else None)
    blocked = places.blocked(faults, asked_s)
    reachable = places.best(blocked == NONE)
    kind, culprit = tasks["kind"].to_numpy(object, copy=True), np.full(len(tasks), "", object)

    is_cut_off = (reachable.time_s > deadline_s) & (is_live | (blocked != NONE).any(axis=1))
    is_shut_in = ((blocked != NONE) | (places.hosts == NONE)).all(axis=1) & ~tasks["has_left"]
    kind[is_cut_off] = np.where(is_shut_in, kinds.STRANDED, kinds.CUT_OFF)[is_cut_off]
    outage = np.where(is_cut_off, _to_blame(blocked, places.best()), NONE)

    is_misplaced = kind == kinds.PLACEMENT
    if not run.has("events") and had_outages(run):
        kind[is_misplaced] = kinds.UNKNOWN
    elif is_misplaced.any():
        load = offers.work.loads_at(places.hosts, asked_s[:, None] + places.ways_there_s())
        free = places.best(blocked == NONE, load)
        is_free = free.time_s <= deadline_s
        kind[is_misplaced & ~is_free] = kinds.CROWDED
        culprit = _better_places(places, free, is_misplaced & is_free)
        for row in np.flatnonzero(kind == kinds.CROWDED).tolist():
            culprit[row] = places.busiest(row, reachable.places[row, 0], load)
    found = pd.DataFrame({"kind": kind, "culprit": culprit, "outage": outage}, tasks.index)

    # Unless its own gateway was down, a way round the outage may have been good enough.
    is_open = is_cut_off & (places.at_the_door(faults, asked_s) == NONE)
    if is_open.any() and not is_live:
        live = review(run, offers, faults, tasks[is_open], chains, is_live=True)
        had_no_way = live["kind"].isin([kinds.STRANDED, kinds.CUT_OFF])
        found.loc[is_open] = live.assign(outage=found["outage"][is_open].where(had_no_way, NONE))
    return found


def _to_blame(blocked: Ints, wanted: Best) -> Ints:
    """The outage in the way of the best place, or of the best for some stage, or else any."""
    rows = np.arange(len(blocked))
    in_the_way = np.where(wanted.places == NONE, NONE, blocked[rows[:, None], wanted.places])
    outage: Ints = in_the_way[rows, (in_the_way != NONE).argmax(axis=1)]
    return np.where(outage == NONE, blocked.max(axis=1), outage)


def _better_places(places: Alternatives, best: Best, chosen: Bools) -> Array:
    """A split or a pipeline has no one place to name."""
    hosts = places.hosts[np.arange(len(chosen)), best.places[:, 0]]
    names = np.array([*places.work.hosts, "its device"], object)
    return np.where(chosen & places.is_whole, names[hosts], "")
