"""HEFT, of Topcuoglu, Hariri and Wu (IEEE TPDS 13(3), 2002), for tasks that keep arriving.

`ranks` and `selection` are the paper's two phases. `calendars` has its insertion, `places` its
costs and `jobs` its graph. `orders` turns the plan into a placement.
"""

import numpy as np

import desim

from .calendars import Calendars
from .jobs import read_batch
from .orders import Orders
from .places import Places
from .ranks import by_rank
from .selection import Selection


class Heft(desim.Scheduler):
    """Plans all stages at a task's arrival: by upward rank, each where it would end first.

    Each stage considers the `nearest` servers that it may use, and anything but a whole number
    from 1 up raises InputError.
    """

    plans_ahead = True

    def __init__(self, nearest: int = 100) -> None:
        if not isinstance(nearest, int) or isinstance(nearest, bool) or nearest < 1:
            raise desim.InputError(f"heft's nearest is {nearest!r}. It must be 1 or more.")
        self._nearest = nearest

    def __getstate__(self) -> dict[str, object]:
        """A copy has the options, and nothing of a run."""
        return {k: v for k, v in vars(self).items() if k not in ("_calendars", "_orders")}

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._calendars = Calendars(system)
        self._orders = Orders(system)

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        places: Places = system.remember(
            ("heft", self._nearest), lambda: Places(system, self._nearest)
        )
        graphs = read_batch(tasks, system, places, self._calendars)
        jobs = by_rank(graphs, places)
        Selection(tasks, system, places, self._calendars).place_all(jobs)
        return self._orders.placement(jobs, len(tasks))

    def observe(self, finished: desim.Finished) -> None:
        self._calendars.forget(finished.task.tolist())
