"""`simulate`: runs the engine under a scheduler, and returns the run."""

import contextlib
import os
import platform
import warnings
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any

import networkx
import numpy
import pyarrow
import simpy

from .. import __version__
from .._plumbing import limits
from .._plumbing.errors import DesimError, InputError, OverloadWarning, PluginError
from .._plumbing.garbage import fewer_collections
from ..api.placement import PlacementChecker
from ..api.scheduler import Scheduler
from ..scenario import Scenario, as_scenario
from ..scenario.topology import Graph
from ..trace.recorder import Sink, Trace
from ..trace.run import FORMAT_VERSION, Run, layout_of
from .scheduler_specs import SchedulerSpec, create, name_of
from .simulation import Simulation

Progress = Callable[[int, int], None]


def simulate(
    scenario: Scenario | str | os.PathLike[str],
    scheduler: SchedulerSpec | None = None,
    *,
    seed: int | None = None,
    trace: Trace = "events",
    out: str | os.PathLike[str] | None = None,
    graph: Graph | None = None,
    progress: Progress | None = None,
) -> Run:
    """Simulate a scenario. The scheduler and the seed default to the scenario's own.

    With `out`, the tables stream to that folder and load lazily. `graph` replaces the scenario's
    topology. `progress` is called now and then with the slots done and the slots in all.
    """
    scenario = as_scenario(scenario)
    spec = scenario.scheduler if scheduler is None else scheduler
    policy, name = create(spec, scenario), name_of(spec)
    seed = checked_seed(scenario.seed if seed is None else seed)
    observed = type(policy).observe is not Scheduler.observe
    with contextlib.ExitStack() as stack:
        if out is None:
            sink = Sink(trace)
        else:
            from ..trace.folder import RunFolder

            sink = folder = stack.enter_context(RunFolder(Path(out), trace))
        simulation = Simulation(scenario, seed, sink, graph, observed=observed)
        if out is None and trace != "none":
            limits.require_at_most(
                limits.TASKS_IN_MEMORY,
                simulation.workload.expected_tasks,
                "tasks in memory",
                'Pass out="folder" to stream them to disk, or trace="none".',
            )
        stack.callback(simulation.close)
        simulation.on_progress = progress
        stack.enter_context(fewer_collections())
        _drive(simulation, policy, f"Scheduler {name}", observed)
        run = finished_run(simulation, sink, name)
        if out is not None:
            folder.commit(run.record, layout_of(run.graph))
            plant = simulation.plant
            run = Run(run.record, folder.path.absolute(), lambda: plant.graph)
    if run.summary["overloaded"]:
        warnings.warn(_OVERLOADED, OverloadWarning, stacklevel=2)
    return run


_OVERLOADED = (
    "Queues grew throughout this run: work arrives faster than it is done, so delays depend on "
    "time.slots. Add capacity, lower the load, or set tasks.drop_late = true."
)


def checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"The seed is {seed!r}. It must be a whole number, 0 or more.")
    return int(seed)


def finished_run(simulation: Simulation, sink: Sink, scheduler: str) -> Run:
    """The run that a drained simulation has left in memory."""
    libraries: list[Any] = [networkx, numpy, pyarrow, simpy]
    record = {
        "format_version": FORMAT_VERSION,
        "name": simulation.scenario.name,
        "scheduler": scheduler,
        "seed": simulation.streams.seed,
        "trace": sink.trace,
        "slots": simulation.workload.slots,
        "summary": simulation.recorder.summary.figures(),
        "scenario": simulation.scenario.to_dict(),
        "versions": {"desim": __version__, "python": platform.python_version()}
        | {library.__name__: library.__version__ for library in libraries},
    }
    plant = simulation.plant
    return Run(record, sink.batches, lambda: plant.graph)


def _drive(simulation: Simulation, scheduler: Scheduler, who: str, observed: bool) -> None:
    system = simulation.system

    def guarded(method: Callable[..., Any], *arguments: object) -> Any:
        try:
            return method(*arguments)
        except DesimError:
            raise
        except Exception as error:
            what = f"{who} raised an exception in {method.__name__}() at {system.now_s:.9g} s"
            raise PluginError.wrapping(error, what) from error

    guarded(scheduler.start, system, simulation.streams.rng("scheduler"))
    has_cloud = system.scenario.cloud is not None
    checker = PlacementChecker(who, len(system.cpu_hz), has_cloud, scheduler.low_queue_to_cloud)
    while True:
        tasks = simulation.next_batch()
        if observed and (finished := simulation.take_finished()) is not None:
            guarded(scheduler.observe, finished)
        if tasks is None:
            return
        simulation.place(checker.orders(guarded(scheduler.decide, tasks, system), tasks))
