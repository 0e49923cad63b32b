"""A scheduler that needs no training: local search on the scenario's expected cost."""

import numpy as np

import desim

from .servers import ServerSearch
from .splits import split


class Planner(desim.Scheduler):
    """Minimises each batch's expected cost by local search over servers and splits.

    Each task considers the `nearest` servers that it may use, of each speedup. With `backups`, a
    whole task gets a second place where servers fail at random and that pays. A value of the wrong
    kind raises InputError.
    """

    def __init__(self, nearest: int = 12, backups: bool = True) -> None:
        if not isinstance(nearest, int) or nearest < 1:
            raise desim.InputError(f"planner's nearest is {nearest!r}. It must be 1 or more.")
        if not isinstance(backups, bool):
            raise desim.InputError(f"planner's backups is {backups!r}. It must be true or false.")
        self._nearest, self._backups = nearest, backups

    def __getstate__(self) -> dict[str, object]:
        """A copy has the options, and nothing of a run."""
        return {name: value for name, value in vars(self).items() if name != "_servers"}

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._servers = ServerSearch(system, self._nearest, self._backups)
        self._splits = system.scenario.splittable

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        targets = self._servers.search(tasks)
        if not (self._splits and tasks.splittable.any()):
            return desim.Placement(targets, backup=self._servers.backups())
        servers, outage_cost = self._servers.servers(), list(self._servers.risk.outage_cost)
        return split(tasks, system, targets, servers, outage_cost)
