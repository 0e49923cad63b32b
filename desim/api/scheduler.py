"""The interface of a scheduler."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from ..trace.finished import Finished
    from .placement import Placement
    from .system import SystemView
    from .tasks import Tasks


class Scheduler:
    """Decides where tasks run. Its options are its constructor's keywords."""

    low_queue_to_cloud = False
    """An option of every scheduler: send the low queue whole to the cloud, whatever it decides."""

    decide_on_finish = False
    """Whether deferred tasks are offered again whenever work ends or capacity comes back."""

    deferred_per_batch: int | None = None
    """The most deferred tasks that one batch holds, oldest first. None means all of them.

    If the scheduler defers nothing in a batch, the next ones are offered at the same instant.
    """

    plans_ahead = False
    """Whether all stages of a pipeline are offered at its arrival, and not as each is ready."""

    one_at_a_time = False
    """Whether each batch has one task, so that the system shows all choices that came before."""

    def start(self, system: SystemView, rng: np.random.Generator) -> None:
        """Called before each run. Draw random numbers from `rng`, so that runs repeat."""

    def decide(self, tasks: Tasks, system: SystemView) -> Placement:
        """Place the tasks that arrived at this instant, and any that were deferred."""
        raise NotImplementedError(f"{type(self).__name__} must define decide(tasks, system).")

    def observe(self, finished: Finished) -> None:
        """Gets every task exactly once, after it ends and before the next `decide`."""
