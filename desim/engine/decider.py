"""Calls a scheduler, and says so when it fails."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, final

from .._plumbing.errors import DesimError, PluginError
from ..api.system import SystemView
from ..api.tasks import Tasks
from .bindings import binding_of
from .core.census import Census
from .core.task import Task
from .orders import Orders, PlacementChecker

if TYPE_CHECKING:
    from ..api.scheduler import Scheduler
    from ..trace.finished import Finished


@final
class Decider:
    """Starts a scheduler for one run, and checks its answers. Its exceptions become PluginError.

    `as_finished` turns tasks that have ended into what the scheduler observes.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        name: str,
        system: SystemView,
        census: Census,
        as_finished: Callable[[list[Task]], Finished],
        rng: object,
    ) -> None:
        self._who: Final = f"Scheduler {name}"
        self._system: Final = system
        self._census: Final = census
        self._as_finished: Final = as_finished
        self._call("start", scheduler.start, system, rng)
        self._decide: Final[Callable[[Tasks, SystemView], object]] = scheduler.decide
        self._observe: Final[Callable[[Finished], object]] = scheduler.observe
        self._checker: Final = PlacementChecker(self._who, system, binding_of(scheduler))

    def decide(self, tasks: Tasks) -> Orders:
        self.report_ended()
        try:
            placement = self._decide(tasks, self._system)
        except (Exception, SystemExit) as error:
            raise self._blame("decide", error) from _cause(error)
        return self._checker.orders(placement, tasks)

    def report_ended(self) -> None:
        if self._census.ended:
            ended, self._census.ended = self._census.ended, []
            self._call("observe", self._observe, self._as_finished(ended))

    def _call(self, name: str, method: Callable[..., Any], *arguments: object) -> None:
        try:
            method(*arguments)
        except (Exception, SystemExit) as error:
            raise self._blame(name, error) from _cause(error)

    def _blame(self, method: str, error: BaseException) -> BaseException:
        if isinstance(error, DesimError):
            return error
        what = f"{self._who} raised an exception in {method}() at {self._system.now_s:.9g} s"
        blamed: BaseException = PluginError.wrapping(error, what)
        return blamed


def _cause(error: BaseException) -> BaseException | None:
    return error.__cause__ if isinstance(error, DesimError) else error
