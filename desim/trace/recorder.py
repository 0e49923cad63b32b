"""Takes tasks and events from the engine as they become final, and hands tables to a sink."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Columns
from .._plumbing.errors import InputError, suggestion
from ..scenario import Scenario
from ..world.plant import Plant
from ..world.workload import Workload
from . import codes
from .arrow import Categories, numbers
from .energy import Usage
from .events import EventTable
from .finished import Finished
from .server_rows import ServerRows
from .summary import Summary, Uptime

Trace = Literal["events", "tasks", "none"]
TABLES: dict[Trace, tuple[str, ...]] = {
    "events": ("tasks", "events", "servers"),
    "tasks": ("tasks",),
    "none": (),
}

STAGE_COLUMNS = (
    *("task", "stage", "node", "cycles", "input_bits", "output_bits"),
    *("ready_s", "start_s", "finish_s", "runs", "energy_j", "critical"),
)


class Sink:
    """Keeps the tables of one trace level in memory."""

    def __init__(self, trace: Trace) -> None:
        if trace not in TABLES:
            raise InputError(
                f"There is no trace {trace!r}. {suggestion(str(trace), get_args(Trace))}"
            )
        self.trace = trace
        self.batches: dict[str, list[pa.RecordBatch]] = {table: [] for table in TABLES[trace]}

    def has(self, table: str) -> bool:
        return table in self.batches

    def add_table(self, table: str) -> None:
        self.batches[table] = []

    def write(self, table: str, batch: pa.RecordBatch) -> None:
        self.batches[table].append(batch)


class Recorder:
    """Keeps the summary, and turns the engine's columns into the batches of the sink's tables."""

    def __init__(self, scenario: Scenario, plant: Plant, workload: Workload, sink: Sink) -> None:
        self._sink = sink
        self.summary = Summary(scenario, plant, workload.slots, workload.class_names)
        self._events = EventTable(plant, workload.stage_names) if sink.trace == "events" else None
        self.server_rows = (
            ServerRows(plant, partial(sink.write, "servers")) if self._events else None
        )
        if workload.stage_names and sink.has("tasks"):
            sink.add_table("stages")
            self._stage_names = Categories(workload.stage_names)
            self._node_names = Categories(plant.node_names)
        self.names: dict[str, Sequence[str]] = {  # of the tasks table's categorical columns
            "task_class": workload.class_names,
            "device": plant.device_names,
            "home": plant.server_names,
            "server": plant.server_names,
            "gateway": plant.relay_names,
            "queue": codes.QUEUES,
            "final_queue": codes.QUEUES,
            "outcome": codes.OUTCOMES,
        }
        self._categories = {column: Categories(names) for column, names in self.names.items()}

    def take_tasks(self, tasks: Finished) -> None:
        self.summary.add(tasks)
        if self._sink.trace != "none":
            columns = [self._categories.get(c, numbers)(tasks[c]) for c in tasks.columns]
            self._sink.write("tasks", pa.RecordBatch.from_arrays(columns, tasks.columns))

    def take_stages(self, rows: Columns) -> None:
        names = {"stage": self._stage_names, "node": self._node_names}
        rows |= {"critical": rows["critical"] > 0, "runs": rows["runs"].astype(np.int32)}
        columns = [names.get(name, numbers)(rows[name]) for name in STAGE_COLUMNS]
        self._sink.write("stages", pa.RecordBatch.from_arrays(columns, list(STAGE_COLUMNS)))

    def take_events(self, log: Columns) -> None:
        assert self._events
        self._sink.write("events", self._events.batch(log))

    def close(self, uptime: Uptime, usage: Usage) -> None:
        self.summary.uptime, self.summary.energy.usage = uptime, usage
        if self.server_rows:
            self.server_rows.flush()
