"""Takes tasks and events from the engine as they become final, and hands tables to a sink."""

import math
from functools import partial
from typing import Literal, get_args

import pyarrow as pa

from .._plumbing.errors import InputError, suggestion
from ..api.tasks import Finished
from ..scenario import Scenario
from ..world.plant import Plant
from ..world.workload import Workload
from . import codes
from .arrow import Categories, numbers
from .events import EventLog
from .server_rows import ServerRows
from .summary import Summary

Trace = Literal["events", "tasks", "none"]
TABLES: dict[Trace, tuple[str, ...]] = {
    "events": ("tasks", "events", "servers"),
    "tasks": ("tasks",),
    "none": (),
}


class Sink:
    """Keeps the tables of one trace level in memory."""

    def __init__(self, trace: Trace) -> None:
        if trace not in TABLES:
            raise InputError(
                f"There is no trace {trace!r}. {suggestion(str(trace), get_args(Trace))}"
            )
        self.trace = trace
        self.batches: dict[str, list[pa.RecordBatch]] = {table: [] for table in TABLES[trace]}

    def write(self, table: str, batch: pa.RecordBatch) -> None:
        self.batches[table].append(batch)


class Recorder:
    def __init__(self, scenario: Scenario, plant: Plant, workload: Workload, sink: Sink) -> None:
        self._sink = sink
        self.summary = Summary(scenario, plant, workload.slots, workload.class_names)
        self.log = EventLog(plant) if sink.trace == "events" else None
        self.server_rows = self.log and ServerRows(plant, partial(sink.write, "servers"))
        servers, queues = Categories(plant.server_names), Categories(codes.QUEUES)
        self._categories = {
            "task_class": Categories(workload.class_names),
            "device": Categories(plant.device_names),
            "home": servers,
            "server": servers,
            "queue": queues,
            "final_queue": queues,
            "outcome": Categories(codes.OUTCOMES),
        }

    def take(self, tasks: Finished, known_s: float) -> None:
        """Record the next tasks, and the events before `known_s`, which is infinite at the end."""
        if not len(tasks) and known_s < math.inf:
            return
        self.summary.add(tasks)
        if self._sink.trace != "none":
            # Copied, because a view would keep all of the engine's block alive.
            columns = [self._categories.get(c, numbers)(tasks[c].copy()) for c in tasks.columns]
            self._sink.write("tasks", pa.RecordBatch.from_arrays(columns, tasks.columns))
        if self.log:
            self.log.note_arrivals(tasks)
            if self.log.worth_sorting or known_s == math.inf:
                self._sink.write("events", self.log.take(known_s))
        if self.server_rows and known_s == math.inf:
            self.server_rows.flush()
