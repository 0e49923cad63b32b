"""Reads a Parquet file's columns as numbers, times or text, whatever their own types."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..._plumbing.errors import InputError
from .table import Table


def read_parquet(path: Path) -> Table:
    if not path.exists():
        raise InputError(f"{path} can't be read: No such file or directory.")
    try:
        stored = pq.read_table(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read as Parquet: {error}") from None
    header, cells = list(stored.column_names), [_cells(column) for column in stored.columns]
    # pandas stores an index that counts evenly as a description, and not as a column.
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"]:
            header.append(str(index["name"]))
            cells.append(pd.Series(range(index["start"], index["stop"], index["step"])))
    return Table(path, header, cells, lambda row: f"row {row + 1}", "Parquet")


def _cells(column: pa.ChunkedArray) -> "pd.Series[Any]":
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # to UTC
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_duration, pa.types.is_timestamp)
    if not any(is_kind(column.type) for is_kind in kinds):
        column = _as_text(column)
    # Whole numbers keep every digit, also beside a missing one.
    types = {pa.large_string(): pd.StringDtype("pyarrow"), pa.int64(): pd.Int64Dtype()}
    cells: pd.Series[Any] = column.to_pandas(types_mapper=types.get)
    return cells


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:  # bytes that are no text, such as UUIDs, and lists
        texts = (
            value if value is None else value.hex() if isinstance(value, bytes) else str(value)
            for value in column.to_pylist()
        )
        return pa.chunked_array([list(texts)], pa.large_string())
