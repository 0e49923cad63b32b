"""The search for each task's fractions on its device, on a server and in the cloud."""

import itertools

import numpy as np

import desim
from desim.api.arrays import Floats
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
    places: list[int],
    hosts: list[int],
    outage_cost: list[float],
) -> desim.Placement:
    """Improve on whole tasks at their `places`, one at a time. `hosts` are their servers."""
    targets, servers = np.array(places), np.array(hosts)
    allowed = np.array(
        [
            [system.allows(tasks, task, place) for place in (desim.ON_DEVICE, host, desim.CLOUD)]
            for task, host in enumerate(hosts)
        ]
    )
    free = tasks.splittable & (allowed.sum(axis=1) > 1)
    free &= [system.bound_to(tasks, task) is None for task in range(len(tasks))]
    tiers = [targets == desim.ON_DEVICE, targets >= 0, targets == desim.CLOUD]
    plan = PlanPrice(tasks, system, servers, np.array(tiers, dtype=float))
    groups, most = groups_by_home(tasks, _TASKS_IN_A_GROUP), np.where(allowed, np.inf, 0)
    for _ in range(_SWEEPS):
        moved = False
        for group in groups:
            for task in group[free[group]].tolist():
                options = _options(plan.fractions[:, task], most[task])
                costs = plan.price(task, options, group, outage_cost[servers[task]])
                if costs.min() < costs[0] - 1e-9:
                    plan.move(task, options[:, costs.argmin()])
                    moved = True
        if not moved:
            break
    servers = np.where(targets == desim.DEFER, targets, servers)
    return desim.Placement(servers, plan.fractions[0], plan.fractions[2])


def _options(present: Floats, most: Floats) -> Floats:
    """The present split first, then a coarse grid of all splits and a fine one around it."""
    options = np.concatenate([[present], _GRID, (present + _NUDGES).round(9)])
    possible: Floats = options[((options >= 0) & (options <= most)).all(axis=1)]
    return possible.T
