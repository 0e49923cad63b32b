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
    """Decides where tasks run. A subclass defines `decide`, and may define `start` and `observe`.

    Its options are its constructor's keywords, which a scenario gives under
    `[scheduler_options.NAME]`. An exception in any of its methods ends the run as a PluginError,
    unless it is an InputError, with which a scheduler refuses its input.
    """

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
        """Reset any state before a run. Draw random numbers from `rng`, so that runs repeat."""

    def decide(self, tasks: Tasks, system: SystemView) -> Placement:
        """Return a place for each task of a batch, which is never empty.

        The batch has the tasks that have just arrived, the stages that have become ready, and any
        that were deferred or rescheduled. A placement that can't be right, such as one that
        `run_on` forbids, ends the run with an InputError.
        """
        raise NotImplementedError(f"{type(self).__name__} must define decide(tasks, system).")

    def observe(self, finished: Finished) -> None:
        """Take note of tasks that have ended. Each comes once, before the next `decide`."""
