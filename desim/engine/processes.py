"""Starts users' SimPy processes, and says so when one fails."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

import simpy
from simpy.events import ProcessGenerator

from .._plumbing.errors import DesimError, InputError, PluginError
from ..api.control import Control, Process
from ..api.submissions import Submissions
from .core.routers import Fault

if TYPE_CHECKING:
    from .simulation import Simulation


def start(simulation: Simulation, processes: Sequence[Process]) -> list[ProcessGenerator]:
    started: list[ProcessGenerator] = []
    submissions, taken_down = Submissions(simulation), dict[Fault, int]()
    for number, process in enumerate(processes):
        name = getattr(process, "__name__", type(process).__name__)
        try:
            steps = process(Control(simulation, submissions, taken_down, number))
        except (Exception, SystemExit) as error:
            raise blame(name, error, 0.0) from error
        if isinstance(steps, Generator):
            simulation.clock.process(steps)
            started.append(steps)
        elif steps is not None:  # one that only starts others, or sets hardware, need not yield
            raise InputError(f"Process {name} returned {steps!r}. It must yield SimPy events.")
    return started


def stop(started: list[ProcessGenerator], now: float) -> None:
    """Let their `finally` and `with` blocks end."""
    for steps in started:
        try:
            steps.close()
        except (Exception, SystemExit) as error:
            raise blame(getattr(steps, "__name__", "of yours"), error, now) from error


def name_of(event: simpy.Event) -> str:
    """Who is behind an event that has failed."""
    return getattr(event, "name", None) or "of yours"


def blame(name: str, error: BaseException, now: float) -> DesimError:
    """An error of desim's own keeps its kind, and says where the process was."""
    what = f"Process {name} raised an exception at {now:.9g} s"
    if isinstance(error, InputError):
        return InputError(f"Process {name}, at {now:.9g} s: {error}")
    return PluginError.wrapping(error, what)
