"""How loaded the CPUs were, and how fast they ran each kind of work."""

import math

import numpy as np

from .._plumbing.arrays import Bools
from ..trace import codes
from ..trace.codes import NONE
from ..trace.run import Run
from ..world.places import speedup_of
from ..world.stage_graphs import Kind
from .events import of_kind
from .names import names_of
from .reading import read
from .table import Table
from .tasks import in_flight

_MOST_TO_LOOK_BACK = 20_000  # tasks. In an overloaded run, the oldest came at its very start


def speedup_on(run: Run, server: str, task_class: str, stage: str | None) -> float:
    scenario = run.scenario
    own = scenario.server_types.get(run.graph.nodes[server].get("type", ""))
    speedup = scenario.servers.speedup if own is None or own.speedup is None else own.speedup
    return speedup_of(speedup or 1.0, Kind(task_class, stage, None))


def load_changes(run: Run, start_s: float, end_s: float) -> Table:
    """The `load` of each server and of the cloud from each `time_s` on, for a window.

    The changes begin early enough to give the load at the window's start.
    """
    present = in_flight(run, start_s, math.nextafter(start_s, math.inf), ["arrival_s"])
    first_s = present.arrival_s[-_MOST_TO_LOOK_BACK:].min(initial=start_s)

    def is_a_change(events: Table) -> Bools:
        is_change = of_kind(events, codes.COMPUTE_START, codes.COMPUTE_END, codes.INTERRUPTION)
        is_change &= (first_s <= events.time_s) & (events.time_s < end_s)
        return is_change & names_of(run).nodes.is_host(events.node)

    columns = ["time_s", "node", "load", "cause"]
    changes = read(run, "events", columns, is_a_change, time_s=(first_s, end_s))
    changes = changes[changes.cause != codes.MAINTENANCE]
    return changes.only("time_s", "node").assign(
        load=np.where(changes.cause == NONE, changes.load, 0)
    )
