"""A finished run, in memory or in its folder."""

from __future__ import annotations

import json
import math
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from .._plumbing.errors import InputError, suggestion
from .._plumbing.records import EXPERIMENT_RECORD, RUN_RECORD, read_record
from .._plumbing.summaries import class_rows, summary_rows
from .._plumbing.wording import currency_of, html_table
from ..scenario import Scenario
from ..scenario.migration import migrated
from ..scenario.topology import Graph, nodes_of
from .recorder import TABLES, Trace
from .storage import StoredTable, TableFile, TableInMemory, damaged

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow.compute as pc

FORMAT_VERSION = 2
_CAUSE = "late_cause"  # no file holds it, since it is known only once the run is over
_ROWS_IN_A_CHUNK = 1_000_000
_TIME_COLUMN = {"tasks": "arrival_s", "events": "time_s", "servers": "start_s", "stages": "ready_s"}
_LAYOUT_KEYS = (
    *("kind", "label", "pos", "cpu_hz", "cloud_bps", "cloud_latency_s", "home", "group", "type"),
    *("added_at", "radio", "distance_m", "scattered"),
)


class Run:
    """A finished simulation, as `simulate` and `load` return it.

    `summary` is a dict of its figures, `scheduler` the scheduler's name, `seed` the seed and
    `trace` the level of its trace. `record` is all that run.json holds, and `path` the run's
    folder, or None for a run in memory. The tables are DataFrames, which are read on first use.
    Their names are categoricals, and a column's name ends in its SI unit. A table that the trace
    didn't keep, or whose file is damaged, raises an `InputError`.
    """

    def __init__(
        self,
        record: dict[str, Any],
        source: Path | dict[str, list[pa.RecordBatch]],
        graph: Callable[[], Graph],
        meters: Callable[[], dict[str, Any]],
    ) -> None:
        self.record = record
        self.summary: dict[str, Any] = record["summary"]
        self.scheduler: str = record["scheduler"]
        self.seed: int = record["seed"]
        self.trace: Trace = record["trace"]
        self.path = source if isinstance(source, Path) else None
        self._tables: Sequence[str] = record.get("tables", TABLES[self.trace])
        self._source = source
        self._graph, self._meters = graph, meters
        self._stored: dict[str, StoredTable] = {}

    @cached_property
    def scenario(self) -> Scenario:
        """The scenario with its defaults. `scheduler` and `seed` may have overridden its own."""
        return Scenario.recorded(self.record["scenario"], Path(f"{self.record['name']}.toml"))

    @cached_property
    def graph(self) -> Graph:
        """The plant as it was built: a networkx graph with positions and hardware in SI units."""
        return self._graph()

    @cached_property
    def meters(self) -> dict[str, Any]:
        """What the engine's meters counted, for `views.energy` and `views.resources` to show.

        It is empty for a run of format version 1.
        """
        return self._meters()

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row for each task, in order. Its `late_cause` is worked out when it is first read."""
        return self._with_causes(self.read("tasks"))

    @cached_property
    def late_tasks(self) -> pd.DataFrame:
        """A row for each late or dropped `task`, with its `slot` and its `late_cause`.

        `kind` and `culprit` are as in `views.lateness`, and `outage` is a row of `views.outages`.
        The tasks of the warm-up are included.
        """
        from ..views.lateness import late_tasks

        return late_tasks(self)

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each event, in order of time. Only the trace "events" keeps this table."""
        return self.read("events")

    @cached_property
    def servers(self) -> pd.DataFrame:
        """A row for each server and slot, unless it was up and idle. It is kept with `events`."""
        return self.read("servers")

    @cached_property
    def stages(self) -> pd.DataFrame:
        """A row for each stage of each pipeline. A run without pipelines has no such table."""
        return self.read("stages")

    def has(self, table: str) -> bool:
        """Return whether the run has the table "tasks", "events", "servers" or "stages"."""
        return table in self._tables

    def columns(self, table: str) -> list[str]:
        """Return the names of a table's stored columns. A run of an earlier release has fewer."""
        names: list[str] = self.stored(table).schema.names
        return names

    def read(self, table: str, columns: Sequence[str] | None = None, **rows: Any) -> pd.DataFrame:
        """Return some columns, a time window or some rows of a table, without loading the rest.

        The window is in seconds, includes `start_s` but not `end_s`, and holds the tasks that
        arrived in it. A keyword such as `kind="hop"` or `task=[3, 4]` keeps the rows with those
        values, and `where` those for which a pyarrow expression holds. The tasks' `late_cause` is
        there only if `columns` names it. An unknown table or column raises an `InputError`.
        """
        if table == "tasks" and columns and _CAUSE in columns:
            stored = dict.fromkeys(name for name in [*columns, "task"] if name != _CAUSE)
            return self._with_causes(self.read(table, list(stored), **rows))[list(columns)]
        unordered = table == "tasks" and not self.record.get("tasks_in_order", True)
        wanted = columns and list(dict.fromkeys([*columns, "task"])) if unordered else columns
        with self.stored(table).reading():
            found = self._scanner(table, wanted, **rows).to_table()
        if unordered:  # a very long task was written after later ones
            found = found.sort_by("task").select(columns or found.column_names)
        frame: pd.DataFrame = found.to_pandas()
        return frame

    def chunks(
        self, table: str, columns: Sequence[str] | None = None, **rows: Any
    ) -> Iterator[pd.DataFrame]:
        """Yield the stored columns that `read` would return, about a million rows at a time.

        The rows come as they were written, and the last chunk may be empty.
        """
        batches, count = [], 0
        with self.stored(table).reading():
            scanner = self._scanner(table, columns, **rows)
            for batch in scanner.to_batches():
                batches.append(batch)
                if (count := count + len(batch)) >= _ROWS_IN_A_CHUNK:
                    yield pa.Table.from_batches(batches).to_pandas()
                    batches, count = [], 0
        yield pa.Table.from_batches(batches, scanner.projected_schema).to_pandas()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run to a folder, which is made if need be, for `load` to open.

        A folder that already holds results raises an `InputError`, and stays as it is.
        """
        from .folder import RunFolder

        record = self.record
        if self.path and record["format_version"] < FORMAT_VERSION:
            # Its tables stay in the old format, so its scenario must not name today's keys.
            stored = read_record(self.path / RUN_RECORD, FORMAT_VERSION, "scenario")
            record = record | {"scenario": stored["scenario"]}
        with RunFolder(Path(folder), self.trace) as sink:
            for table in self._tables:
                sink.add_table(table)
                for batch in self.stored(table).batches():
                    sink.write(table, batch)
            sink.commit(record, layout_of(self))

    def stored(self, table: str) -> StoredTable:
        """Return a table's Arrow row groups. This is for desim's own views, so prefer `read`."""
        self._require(table)
        known = self._stored.get(table)
        if known is None or known.has_changed():
            source = self._source
            self._stored[table] = (
                TableInMemory(source[table])
                if isinstance(source, dict)
                else TableFile(source / f"{table}.parquet")
            )
        return self._stored[table]

    def __repr__(self) -> str:
        return (
            f"<Run of {self.record['name']} under {self.scheduler}, seed {self.seed}: "
            f"{self.summary['tasks']:,} tasks, mean delay {self.summary['mean_delay_s']:.4g} s>"
        )

    def _with_causes(self, tasks: pd.DataFrame) -> pd.DataFrame:
        """Finding the causes takes longer than the run did, so it waits until they are read."""
        from .deferred import DeferredText

        def causes() -> pd.Series:
            return self.late_tasks.set_index("task")[_CAUSE]

        tasks[_CAUSE] = DeferredText(tasks["task"].to_numpy(), causes)
        return tasks

    def _scanner(
        self,
        table: str,
        columns: Sequence[str] | None,
        *,
        start_s: float = -math.inf,
        end_s: float = math.inf,
        where: pc.Expression | None = None,
        **equal_to: object,
    ) -> Any:
        import pyarrow.compute as pc

        stored = self.stored(table)
        for name in (*(columns or ()), *equal_to):
            if name not in stored.schema.names:
                remedy = suggestion(name, stored.schema.names)
                raise InputError(f"The {table} table has no column {name!r}. {remedy}")
        conditions = [] if where is None else [where]
        if (start_s, end_s) != (-math.inf, math.inf):
            time = pc.field(_TIME_COLUMN[table])
            conditions.append((time >= start_s) & (time < end_s))
        for name, value in equal_to.items():
            values = value if isinstance(value, list | tuple) else [value]
            conditions.append(pc.field(name).isin(values) if values else pc.scalar(False))
        wanted = reduce(operator.and_, conditions) if conditions else None
        return stored.scanner(None if columns is None else list(columns), wanted)

    def _repr_html_(self) -> str:
        title = f"{self.record['name']} under {self.scheduler}, seed {self.seed}"
        figures = summary_rows(self.summary, currency_of(self.record))
        return html_table(title, figures) + html_table("", class_rows(self.summary))

    def _require(self, table: str) -> None:
        if table not in _TIME_COLUMN:
            raise InputError(f"There is no table {table!r}. {suggestion(table, _TIME_COLUMN)}")
        if table == "stages" and self.has("tasks") and not self.has(table):
            raise InputError("This run has no stages table, because none of its tasks has stages.")
        if not self.has(table):
            raise InputError(
                f"This run has no {table} table, because its trace is {self.trace!r}. "
                "Run it again with the trace 'events'."
            )


def load(folder: str | os.PathLike[str]) -> Run:
    """Open the run that was saved in a folder. Its tables are read when they are first used.

    A folder without a finished run, or with one of a newer format, raises an `InputError`.
    """
    from .folder import LAYOUT

    path = Path(folder).absolute()
    if not (path / RUN_RECORD).is_file():
        cut_short = any(path.glob("*.partial"))
        why = "holds a run that is still going or was cut short" if cut_short else "holds no run"
        if (path / EXPERIMENT_RECORD).is_file():
            why = "holds an experiment, which desim.load_results opens"
        raise InputError(f"{folder} {why}: it has no {RUN_RECORD}.")
    required = "name", "scheduler", "seed", "trace", "slots", "summary", "scenario"
    record = migrated(read_record(path / RUN_RECORD, FORMAT_VERSION, *required))
    record["summary"] = with_nan(record["summary"])
    layout = cache(partial(_read_layout, path / LAYOUT))
    return Run(record, path, lambda: layout()[0], lambda: layout()[1])


def with_nan(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        name: with_nan(value) if isinstance(value, dict) else math.nan if value is None else value
        for name, value in figures.items()
    }


def layout_of(run: Run) -> dict[str, Any]:
    graph = run.graph
    nodes = {
        name: {
            key: str(node[key]) if key == "label" else node[key]
            for key in _LAYOUT_KEYS
            if key in node
        }
        for name, node in graph.nodes(data=True)
    }
    return {"nodes": nodes, "links": list(graph.edges(data=True)), "meters": run.meters}


def _read_layout(path: Path) -> tuple[Graph, dict[str, Any]]:
    import networkx as nx

    graph: Graph = nx.Graph()
    try:
        layout = json.loads(path.read_bytes())
        graph.add_nodes_from(layout["nodes"].items())
        graph.add_edges_from(layout["links"])
        if not nodes_of(graph, "server"):
            raise ValueError("It has no server.")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, nx.NetworkXError) as error:
        raise damaged(path, error) from None
    return graph, layout.get("meters", {})
