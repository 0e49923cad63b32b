"""The search for each task's fractions on its device, on a server and in the cloud."""

import itertools

import numpy as np

import desim
from desim.api.arrays import Bools, Floats, Ints
from desim.api.pricing import PlanPrice, groups_by_home

_TASKS_IN_A_GROUP = 32
_SWEEPS = 5


def _triples(counts: range, total: int) -> Floats:
    triples = itertools.product(counts, repeat=3)
    return np.array([triple for triple in triples if sum(triple) == total], dtype=float)


_GRID = _triples(range(11), 10) / 10
_NUDGES = _triples(range(-2, 3), 0) / 50


def split(
    tasks: desim.Tasks,
    system: desim.SystemView,
    targets: Ints,
    free: Bools,
    outage_cost: list[float],
) -> desim.Placement:
    """Improve on whole tasks at `targets`, one of the `free` tasks at a time."""
    servers = np.where(targets >= 0, targets, tasks.home)
    tiers = [targets == desim.ON_DEVICE, targets >= 0, targets == desim.CLOUD]
    plan = PlanPrice(tasks, system, servers, np.array(tiers, dtype=float))
    groups = groups_by_home(tasks, _TASKS_IN_A_GROUP)
    for _ in range(_SWEEPS):
        moved = False
        for group in groups:
            for task in group[free[group]].tolist():
                options = _options(
                    plan.fractions[:, task], system.reaches_cloud(tasks.home_at(task))
                )
                costs = plan.price(task, options, group, outage_cost[servers[task]])
                if costs.min() < costs[0] - 1e-9:
                    plan.move(task, options[:, costs.argmin()])
                    moved = True
        if not moved:
            break
    return desim.Placement(servers, plan.fractions[0], plan.fractions[2])


def _options(present: Floats, has_cloud: bool) -> Floats:
    """The present split first, then a coarse grid of all splits and a fine one around it."""
    options = np.concatenate([[present], _GRID, (present + _NUDGES).round(9)])
    possible: Floats = options[(options >= 0).all(axis=1) & (has_cloud | (options[:, 2] == 0))]
    return possible.T
