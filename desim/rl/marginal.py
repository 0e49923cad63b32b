"""What each task costs the others, so that a reward can charge its marginal effect on the team."""

import numpy as np

from .._plumbing.arrays import Floats, Ints
from ..api.pricing import PlanPrice, groups_by_home
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..trace.finished import Finished

_TASKS_IN_A_GROUP = 64


class Harm:
    """The delay that a task causes now, and its part in the risk of a whole outage."""

    def __init__(self) -> None:
        self._cost = self._tasks = 0.0

    def observe(self, finished: Finished) -> None:
        self._cost += finished.cost.sum()
        self._tasks += len(finished)

    def of(self, tasks: Tasks, system: SystemView, servers: Ints, fractions: Floats) -> Floats:
        plan = PlanPrice(tasks, system, servers, fractions)
        # While a server is down, its cell's tasks cost what they do on their devices, not the mean.
        usual = self._cost / self._tasks if self._tasks else plan.restart.mean() / 2
        count = len(system.cpu_hz)
        each_slot = np.bincount(tasks.gateway, plan.restart - usual, count)[:count].clip(min=0)
        outage_cost = each_slot * system.scenario.interruptions.duration_slots
        harm = np.empty(len(tasks))
        for group in groups_by_home(tasks, _TASKS_IN_A_GROUP):
            harm[group] = plan.harm(group, outage_cost)
        return harm
