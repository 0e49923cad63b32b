"""Users' CSV and Parquet files, as people and spreadsheets really save them."""

from .files import read_table, table_of_records
from .names import ColumnNames
from .table import Table
from .text import plain, read_text

__all__ = ["ColumnNames", "Table", "plain", "read_table", "read_text", "table_of_records"]
