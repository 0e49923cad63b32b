"""`simulate`: runs the engine under a scheduler, and returns the run."""

import contextlib
import os
import platform
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import networkx
import numpy
import pyarrow
import simpy

from .. import __version__
from .._plumbing import limits
from .._plumbing.errors import InputError, OverloadWarning, warn
from .._plumbing.garbage import fewer_collections
from .._plumbing.user_code import one_run
from ..api.control import Process
from ..api.scheduler import Scheduler
from ..scenario import Scenario, as_scenario
from ..scenario.allocators import Given
from ..scenario.topology import Graph
from ..trace.exposure import warn_if_too_short
from ..trace.recorder import Sink, Trace
from ..trace.run import FORMAT_VERSION, Run, layout_of
from . import compiled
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
    allocator: str | Given | None = None,
    processes: Sequence[Process | str] = (),
    progress: Progress | None = None,
) -> Run:
    """Simulate a scenario. The scheduler and the seed default to the scenario's own.

    With `out`, the tables stream to that folder and load lazily. `graph` replaces the scenario's
    topology, and `allocator`, a name, a class or an instance, its `sharing.allocator`.
    `processes` run beside the scenario's own: each is a generator function of a `Control`.
    `progress` is called now and then with the slots done and the slots in all.
    """
    scenario = as_scenario(scenario).with_processes(processes)
    if allocator is not None:
        scenario = scenario.with_overrides({"sharing.allocator": allocator})
    spec = scenario.scheduler if scheduler is None else scheduler
    seed = checked_seed(scenario.seed if seed is None else seed)
    with one_run(spec), contextlib.ExitStack() as stack:
        policy, name = create(spec, scenario), name_of(spec)
        observed = type(policy).observe is not Scheduler.observe
        if out is None:
            sink = Sink(trace)
        else:
            from ..trace.folder import RunFolder

            sink = folder = stack.enter_context(RunFolder(Path(out), trace))
        with fewer_collections(limits.DEVICES):  # a large plant is many objects, and no garbage
            simulation = Simulation(
                scenario, seed, sink, graph, observed=observed, progress=progress
            )
        if out is None and trace != "none":
            limits.require_at_most(
                limits.TASKS_IN_MEMORY,
                simulation.workload.expected_tasks,
                "tasks in memory",
                'Pass out="folder" to stream them to disk, or trace="none".',
            )
        stack.callback(simulation.close)
        stack.enter_context(
            fewer_collections(simulation.workload.expected_tasks / simulation.workload.slots)
        )
        simulation.run(policy, name)
        run = finished_run(simulation, sink, name)
        if out is not None:
            folder.commit(run.record, layout_of(run))
            run = Run(run.record, folder.path.absolute(), *_plant_and_meters(simulation))
    if run.summary["overloaded"]:
        warnings.warn(_OVERLOADED, OverloadWarning, stacklevel=2)
    if unmade := run.summary["unmade"]:
        warn(_UNMADE.format(unmade))
    warn_if_too_short(run)
    compiled.warn_if_slow(run.summary["tasks"])
    return run


_OVERLOADED = (
    "Queues grew throughout this run: work arrives faster than it is done, so delays depend on "
    "time.slots. Add capacity, lower the load, or set tasks.drop_late = true."
)
_UNMADE = (
    "{:,} tasks were never made, since their devices were down or had empty batteries. "
    "The other figures leave them out."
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
        "tables": list(sink.batches),
        "slots": simulation.workload.slots,
        "tasks_in_order": simulation.window.is_in_order,
        "summary": simulation.recorder.summary.figures(),
        "scenario": simulation.scenario.to_dict(),
        "processes": simulation.scenario.process_names(),
        "engine": compiled.status(),
        "versions": {"desim": __version__, "python": platform.python_version()}
        | {library.__name__: library.__version__ for library in libraries},
    }
    return Run(record, sink.batches, *_plant_and_meters(simulation))


def _plant_and_meters(simulation: Simulation) -> tuple[Callable[[], Graph], Callable[[], Any]]:
    """For a run to call when it needs them, without keeping the engine alive."""
    plant = simulation.plant
    return lambda: plant.graph, simulation.recorder.summary.energy.by_node
