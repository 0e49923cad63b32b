"""A finished run, in memory or in its folder."""

from __future__ import annotations

import json
import math
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from .._plumbing.errors import InputError, suggestion
from .._plumbing.records import EXPERIMENT_RECORD, RUN_RECORD, read_record
from .._plumbing.wording import class_rows, currency_of, html_table, summary_rows
from ..scenario import Scenario
from ..scenario.migration import migrated
from ..scenario.topology import Graph, nodes_of
from .recorder import TABLES, Trace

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
    """`summary` is a dict. `tasks`, `events` and `servers` are DataFrames, read on first use."""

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
        self._datasets: dict[tuple[str, int, int], Any] = {}

    @cached_property
    def scenario(self) -> Scenario:
        return Scenario.recorded(self.record["scenario"], Path(f"{self.record['name']}.toml"))

    @cached_property
    def graph(self) -> Graph:
        """The plant that was simulated, with its positions and hardware."""
        return self._graph()

    @cached_property
    def meters(self) -> dict[str, Any]:
        """What `views.energy` and `views.resources` are made from. Empty in format version 1."""
        return self._meters()

    @cached_property
    def tasks(self) -> pd.DataFrame:
        return self._with_causes(self.read("tasks"))

    @cached_property
    def late_tasks(self) -> pd.DataFrame:
        """Each late or dropped `task`, with its `late_cause`, worked out from the tables.

        `kind` and `culprit` are as in `views.lateness`, and `outage` is a row of `views.outages`.
        """
        from ..views.lateness import late_tasks

        return late_tasks(self)

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.read("events")

    @cached_property
    def servers(self) -> pd.DataFrame:
        return self.read("servers")

    @cached_property
    def stages(self) -> pd.DataFrame:
        """A row for each stage of each task that is a pipeline."""
        return self.read("stages")

    def has(self, table: str) -> bool:
        return table in self._tables

    def columns(self, table: str) -> list[str]:
        """A run that an earlier release saved lacks the newer ones."""
        names: list[str] = self._scanner(table, None).projected_schema.names
        return names

    def read(self, table: str, columns: Sequence[str] | None = None, **rows: Any) -> pd.DataFrame:
        """Part of a table, without loading the rest: some columns, a time window, or some rows.

        The window includes `start_s` but not `end_s`, and holds the tasks that arrived in it.
        A keyword such as `kind="hop"` or `task=[3, 4]` keeps the rows with those values, and
        `where` those for which a pyarrow expression holds.
        """
        if table == "tasks" and columns and _CAUSE in columns:
            stored = dict.fromkeys(name for name in [*columns, "task"] if name != _CAUSE)
            return self._with_causes(self.read(table, list(stored), **rows))[list(columns)]
        unordered = table == "tasks" and not self.record.get("tasks_in_order", True)
        wanted = columns and list(dict.fromkeys([*columns, "task"])) if unordered else columns
        scanner = self._scanner(table, wanted, **rows)
        with self._reading(table):
            found = scanner.to_table()
        if unordered:  # a very long task was written after later ones
            found = found.sort_by("task").select(columns or found.column_names)
        frame: pd.DataFrame = found.to_pandas()
        return frame

    def chunks(
        self, table: str, columns: Sequence[str] | None = None, **rows: Any
    ) -> Iterator[pd.DataFrame]:
        """What `read` returns, as it was written, about a million rows at a time."""
        scanner = self._scanner(table, columns, **rows)
        batches, count = [], 0
        with self._reading(table):
            for batch in scanner.to_batches():
                batches.append(batch)
                if (count := count + len(batch)) >= _ROWS_IN_A_CHUNK:
                    yield pa.Table.from_batches(batches).to_pandas()
                    batches, count = [], 0
        yield pa.Table.from_batches(batches, scanner.projected_schema).to_pandas()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run to a folder that doesn't hold one yet."""
        from .folder import RunFolder

        record = self.record
        if self.path and record["format_version"] < FORMAT_VERSION:
            # Its tables stay in the old format, so its scenario must not name today's keys.
            stored = read_record(self.path / RUN_RECORD, FORMAT_VERSION, "scenario")
            record = record | {"scenario": stored["scenario"]}
        with RunFolder(Path(folder), self.trace) as sink:
            for table in self._tables:
                sink.add_table(table)
                for batch in self._batches(table):
                    sink.write(table, batch)
            sink.commit(record, layout_of(self))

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
        import pyarrow.dataset as ds

        dataset = self._dataset(table)
        for name in (*(columns or ()), *equal_to):
            if name not in dataset.schema.names:
                remedy = suggestion(name, dataset.schema.names)
                raise InputError(f"The {table} table has no column {name!r}. {remedy}")
        conditions = [] if where is None else [where]
        if (start_s, end_s) != (-math.inf, math.inf):
            time = pc.field(_TIME_COLUMN[table])
            conditions.append((time >= start_s) & (time < end_s))
        for name, value in equal_to.items():
            values = value if isinstance(value, list | tuple) else [value]
            conditions.append(pc.field(name).isin(values) if values else pc.scalar(False))
        wanted = reduce(operator.and_, conditions) if conditions else None
        # By default Arrow would buffer every part of the file that the scan is going to need.
        options = ds.ParquetFragmentScanOptions(pre_buffer=False) if self.path else None
        names = None if columns is None else list(columns)
        return dataset.scanner(names, wanted, batch_readahead=2, fragment_scan_options=options)

    def _dataset(self, table: str) -> Any:
        """A file's index is slow to parse, so it is kept for as long as the file is unchanged."""
        import pyarrow.dataset as ds

        if not self.path:
            return ds.dataset(pa.Table.from_batches(self._batches(table)))
        self._require(table)
        with self._reading(table):
            file = (self.path / f"{table}.parquet").stat()
        if (key := (table, file.st_mtime_ns, file.st_size)) not in self._datasets:
            self._datasets[key] = ds.dataset(self._file(table))
        return self._datasets[key]

    def _repr_html_(self) -> str:
        title = f"{self.record['name']} under {self.scheduler}, seed {self.seed}"
        figures = summary_rows(self.summary, currency_of(self.record))
        return html_table(title, figures) + html_table("", class_rows(self.summary))

    def _batches(self, table: str) -> Iterator[pa.RecordBatch]:
        if isinstance(self._source, dict):
            self._require(table)
            yield from self._source[table]
        else:
            import pyarrow.parquet as pq

            path = self._file(table)
            with self._reading(table), pq.ParquetFile(path) as file:
                yield pa.RecordBatch.from_pylist([], file.schema_arrow)
                for group in range(file.num_row_groups):
                    yield from file.read_row_group(group).to_batches()

    def _file(self, table: str) -> Path:
        import pyarrow.parquet as pq

        self._require(table)
        assert self.path
        path = self.path / f"{table}.parquet"
        with self._reading(table):
            pq.read_metadata(path)
        return path

    @contextmanager
    def _reading(self, table: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            if self.path is None:
                raise
            raise _damaged(self.path / f"{table}.parquet", error) from None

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
    """Open a saved run. Its tables are read when they are first used."""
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
        raise _damaged(path, error) from None
    return graph, layout.get("meters", {})


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is missing or damaged ({error}). Run it again.")
