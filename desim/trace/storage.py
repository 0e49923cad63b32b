"""Where a table of a finished run is kept: in memory, or in a Parquet file."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._plumbing.arrays import Floats
from .._plumbing.errors import InputError
from .arrow import to_numpy

RowGroup = Callable[[str], list[pa.Array]]  # gives a column by its name, in one or more pieces


class StoredTable(ABC):
    """A table as a sequence of row groups, which can be read one column at a time."""

    def __init__(self, schema: pa.Schema, groups: int) -> None:
        self.schema, self._groups = schema, groups
        self._bounds: dict[str, Floats] = {}

    def __len__(self) -> int:
        return self._groups

    def bounds(self, column: str) -> Floats:
        """A row for each row group, with the least and the greatest of a column of numbers."""
        if column not in self._bounds:
            bounds = [self._bounds_of(group, column) for group in range(len(self))]
            self._bounds[column] = np.array(bounds, float).reshape(-1, 2)
        return self._bounds[column]

    def has_changed(self) -> bool:
        return False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Within it, a file that can't be read raises an `InputError`."""
        yield

    @abstractmethod
    def row_groups(self, numbers: Iterable[int]) -> Iterator[RowGroup]: ...

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """All rows. There is at least one batch, which may be empty."""

    @abstractmethod
    def scanner(self, columns: list[str] | None, where: Any) -> Any:
        """A scanner of `pyarrow.dataset`, which imports pandas."""

    @abstractmethod
    def _bounds_of(self, group: int, column: str) -> tuple[float, float]: ...


class TableInMemory(StoredTable):
    def __init__(self, batches: list[pa.RecordBatch]) -> None:
        super().__init__(batches[0].schema, len(batches))
        self._batches = batches

    def row_groups(self, numbers: Iterable[int]) -> Iterator[RowGroup]:
        return (partial(self._column, group) for group in numbers)

    def batches(self) -> Iterator[pa.RecordBatch]:
        return iter(self._batches)

    def scanner(self, columns: list[str] | None, where: Any) -> Any:
        import pyarrow.dataset as ds

        return ds.dataset(pa.Table.from_batches(self._batches)).scanner(columns, where)

    def _column(self, group: int, name: str) -> list[pa.Array]:
        return [self._batches[group][name]]

    def _bounds_of(self, group: int, column: str) -> tuple[float, float]:
        values = to_numpy(self._batches[group][column]).astype(float, copy=False)
        return np.fmin.reduce(values, initial=math.inf), np.fmax.reduce(values, initial=-math.inf)


class TableFile(StoredTable):
    """The file's index is slow to parse, so it is kept. The file is open only while it is read."""

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        self._path = path
        with self.reading():
            self._stamp, self._index = self._stamp_now(), pq.read_metadata(path)
        super().__init__(self._index.schema.to_arrow_schema(), self._index.num_row_groups)

    def has_changed(self) -> bool:
        with self.reading():
            return self._stamp_now() != self._stamp

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            raise damaged(self._path, error) from None

    def row_groups(self, numbers: Iterable[int]) -> Iterator[RowGroup]:
        def column(group: int, name: str) -> Any:
            with self.reading():
                return file.read_row_group(group, [name], use_threads=False)[name].chunks

        with self._opened() as file:
            for group in numbers:
                if self._index.row_group(group).num_rows:
                    yield partial(column, group)

    def batches(self) -> Iterator[pa.RecordBatch]:
        yield pa.RecordBatch.from_pylist([], self.schema)
        with self._opened() as file:
            for group in range(len(self)):
                yield from file.read_row_group(group).to_batches()

    def scanner(self, columns: list[str] | None, where: Any) -> Any:
        import pyarrow.dataset as ds

        # By default Arrow would buffer every part of the file that the scan is going to need.
        options = ds.ParquetFragmentScanOptions(pre_buffer=False)
        return self._dataset.scanner(
            columns, where, batch_readahead=2, fragment_scan_options=options
        )

    @cached_property
    def _dataset(self) -> Any:
        import pyarrow.dataset as ds

        return ds.dataset(self._path)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        # Buffering would hand each small read to another thread.
        options = {"metadata": self._index, "pre_buffer": False}
        with self.reading(), pq.ParquetFile(self._path, **options) as file:
            yield file

    def _bounds_of(self, group: int, column: str) -> tuple[float, float]:
        own = self._index.row_group(group).column(self.schema.get_field_index(column)).statistics
        return (own.min_raw, own.max_raw) if own and own.has_min_max else (-math.inf, math.inf)

    def _stamp_now(self) -> tuple[int, int]:
        file = self._path.stat()
        return file.st_mtime_ns, file.st_size


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is missing or damaged ({error}). Run it again.")
