"""A scheduler that needs no training: local search on the scenario's expected cost."""

import numpy as np

import desim

from .candidates import Candidates
from .risk import Risk
from .servers import ServerSearch
from .splits import split


class Planner(desim.Scheduler):
    """Minimises each batch's expected cost by local search over servers and splits."""

    def __init__(self, nearest: int = 12) -> None:
        """Each task considers its `nearest` reachable servers."""
        if not isinstance(nearest, int) or nearest < 1:
            raise desim.InputError(f"planner's nearest is {nearest!r}. It must be 1 or more.")
        self._nearest = nearest

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._risk = Risk(system)
        self._candidates = Candidates(system, self._nearest)
        self._servers = ServerSearch(system, self._risk, self._candidates)

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        in_cloud = np.zeros(len(tasks), dtype=bool)
        if self.low_queue_to_cloud and system.cloud_cpu_hz:
            in_cloud = (tasks.queue == desim.LOW_QUEUE) & system.up[tasks.home]
        self._risk.update(system)
        targets = self._servers.search(tasks, system, in_cloud.tolist())
        if not system.scenario.splittable:
            return desim.Placement(targets)
        free = system.up[tasks.home] & tasks.splittable & ~in_cloud
        return split(tasks, system, np.array(targets), free, self._risk.outage_cost)
