"""Users' CSV and Parquet files, as people and spreadsheets really save them."""

from .table import Table, read_table

__all__ = ["Table", "read_table"]
