"""Gives each late or dropped task one cause. docs/views.md states the rules in words."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array
from ...trace.codes import NONE
from ...trace.run import Run
from ..spans import ROUNDING_S
from ..tasks import late_chunks
from . import kinds
from .alternatives import Alternatives, Offers
from .choices import review
from .faults import Faults
from .holdups import holdups
from .routes import routes_of
from .setbacks import setbacks
from .work import Work

_TASKS_AT_A_TIME = 30_000
_HIT = ["rerouted", "fell_back"]


def verdicts(run: Run, **rows: Any) -> Iterator[pd.DataFrame]:
    """The `task`, `slot`, `kind`, `culprit` and `outage` of the late tasks, a piece at a time."""
    chunks = late_chunks(run, _TASKS_AT_A_TIME, **rows)
    if (first := next(chunks, None)) is None:
        return
    routes = routes_of(run)
    offers, faults = Offers(run, routes, Work(run, routes)), Faults(run)
    for tasks in chain([first], chunks):
        # A place that can't be used takes for ever, and a part of no size no time.
        with np.errstate(divide="ignore", invalid="ignore"):
            found = _verdicts(run, offers, faults, tasks)
        yield found


def _verdicts(run: Run, offers: Offers, faults: Faults, tasks: pd.DataFrame) -> pd.DataFrame:
    tasks = tasks.join(setbacks(run, offers.routes, faults, tasks), "task")
    chains = offers.work.chains(tasks)
    spent = holdups(run, offers.routes, offers.work, tasks, chains)
    deadline_s, is_dropped = tasks["deadline_s"] + ROUNDING_S, tasks["finish_s"].isna()
    best_s = Alternatives(offers, tasks, chains).best().time_s

    # A task that was only rerouted kept its place, and what it lost includes the longer way.
    is_rerouted = (tasks["outcome"] == "rerouted") & spent["detour_s"].notna()
    detour_s = spent["detour_s"].where(is_rerouted, 0)
    alone_s, held_s, undecided_s = (
        spent["alone_s"] - detour_s,
        spent["held_s"],
        spent["undecided_s"],
    )
    lost_s = tasks["lost_s"].fillna(tasks["setback_s"] - tasks["arrival_s"]).fillna(0) + detour_s
    was_hit = tasks["setback_s"].notna() | (lost_s > ROUNDING_S) | tasks["outcome"].isin(_HIT)
    is_too_slow = alone_s > deadline_s
    is_unplaced = spent["placed_s"].isna() | (
        ~is_too_slow & (undecided_s > np.maximum(held_s, lost_s))
    )
    first_that_applies = [
        (kinds.IMPOSSIBLE, (is_too_slow | is_dropped) & (deadline_s < best_s)),
        (kinds.UNKNOWN, is_dropped & (not run.has("events"))),
        (kinds.OUTAGE, tasks["setback_s"] == tasks["dropped_s"]),
        (kinds.SCHEDULER, is_unplaced),
        (kinds.OUTAGE, was_hit & is_too_slow & ~is_rerouted),
        (kinds.PLACEMENT, is_too_slow),
        (kinds.OUTAGE, was_hit & (lost_s >= held_s)),
    ]
    choices, rules = zip(*first_that_applies, strict=True)
    kind: Array = np.select(rules, choices, np.array(kinds.WAITING, object))
    found = tasks[["task", "slot"]].assign(
        kind=kind,
        culprit=spent["resource"].astype(object).where(kind == kinds.WAITING).fillna(""),
        outage=tasks["outage"].where(kind == kinds.OUTAGE).fillna(NONE).astype(int),
    )
    if (is_chosen := found["kind"].isin([kinds.SCHEDULER, kinds.PLACEMENT])).any():
        asked_s = spent["placed_s"].mask(is_unplaced, spent["undecided_at_s"])
        cases = tasks.assign(
            kind=kind,
            asked_s=asked_s.fillna(tasks["arrival_s"]),
            deadline_s=deadline_s,
            has_left=spent["has_left"] > 0,
        )
        reviewed = review(run, offers, faults, cases[is_chosen], chains)
        found.loc[is_chosen, reviewed.columns] = reviewed
    culprits = found["culprit"].mask(found["outage"] != NONE, faults.names[found["outage"]])
    return found.assign(culprit=culprits)
