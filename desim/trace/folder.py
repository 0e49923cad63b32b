"""A run's folder. `run.json` is written last, so a folder without it is no finished run."""

import contextlib
import os
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

import pyarrow as pa
import pyarrow.parquet as pq

from .._plumbing.errors import InputError
from .._plumbing.records import EXPERIMENT_STORE, RUN_RECORD, to_json
from .._plumbing.stopping import tidying_up
from .recorder import TABLES, Sink, Trace

LAYOUT = "layout.json"
_FILES = (*(f"{table}.parquet" for table in (*TABLES["events"], "stages")), LAYOUT, RUN_RECORD)
_ROWS_IN_A_GROUP = 1 << 16
_EVENTS_FOR_A_NAME = 8


class RunFolder(Sink):
    """Streams tables to files with `.partial` names, and removes them unless it is committed."""

    def __init__(self, path: Path, trace: Trace) -> None:
        super().__init__(trace)
        self.path = path
        self._files: dict[str, BinaryIO] = {}
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._created = not path.exists()
        self._stopping = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        for name in (*_FILES, EXPERIMENT_STORE):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path} already holds results, in {name}. Choose another folder."
                )
        try:
            self._open(RUN_RECORD)
        except FileExistsError:
            raise InputError(
                f"{self.path} holds a run that is still going or was cut short. "
                "Choose another folder, or delete the .partial files in this one."
            ) from None
        self._stopping.enter_context(tidying_up())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with self._stopping:
            if kind is not None:
                self._remove()

    def _remove(self) -> None:
        for closable in (*self._writers.values(), *self._files.values()):
            with contextlib.suppress(OSError):
                closable.close()
        for name in _FILES:  # also one that Ctrl-C caught while it was being opened
            self._partial(name).unlink(missing_ok=True)
            (self.path / name).unlink(missing_ok=True)
        if self._created:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def write(self, table: str, batch: pa.RecordBatch) -> None:
        super().write(table, batch)
        if sum(map(len, self.batches[table])) >= _rows_in_a_group(table, batch):
            self._flush(table)

    def commit(self, record: dict[str, Any], layout: dict[str, Any]) -> None:
        for table in self.batches:
            self._flush(table)
            self._writers[table].close()
        self._open(LAYOUT).write(to_json(layout, indent=None).encode())
        self._files[RUN_RECORD].write(to_json(record).encode())
        for name in sorted(self._files, key=_FILES.index):
            with self._files[name] as file:
                file.flush()
                os.fsync(file.fileno())
            self._partial(name).rename(self.path / name)

    def _flush(self, table: str) -> None:
        if batches := self.batches[table]:
            rows = pa.Table.from_batches(batches)
            if table not in self._writers:
                self._writers[table] = _writer(self._open(f"{table}.parquet"), rows.schema)
            self._writers[table].write_table(rows)
            batches.clear()

    def _open(self, name: str) -> BinaryIO:
        file = self._files[name] = self._partial(name).open("xb")
        return file

    def _partial(self, name: str) -> Path:
        return self.path / f"{name}.partial"


def _writer(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    """The least and the greatest of a group's names are slow to find, and help no reader."""
    names = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    numbers = [name for name in schema.names if name not in names]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=names,
        write_statistics=numbers,
        write_batch_size=_ROWS_IN_A_GROUP,
    )


def _rows_in_a_group(table: str, batch: pa.RecordBatch) -> int:
    """Each group repeats all nodes' names, which in a large plant would outweigh its events."""
    names = len(batch["node"].dictionary) if table == "events" else 0
    return max(_ROWS_IN_A_GROUP, _EVENTS_FOR_A_NAME * names)
