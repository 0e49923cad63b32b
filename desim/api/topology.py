"""What a topology plugin may use besides `desim.Topology`. docs/plant.md describes each name."""

from importlib import import_module
from typing import TYPE_CHECKING

from .._plumbing import limits
from .._plumbing.errors import suggestion
from ..scenario.fields import (
    AnyCase,
    Count,
    File,
    Fraction,
    Length,
    Name,
    Whole,
    default,
    key_error,
)
from ..scenario.topology import DeviceCount, Graph, ServerCount
from ..scenario.units import BIT_RATE
from ..world.entries import (
    AccessPointEntry,
    DeviceEntry,
    LinkEntry,
    ServerEntry,
    SwitchEntry,
    attributes_of,
    link_of,
    name_of,
)
from ..world.positions import Nearest, Origin, distances_m

__all__ = [
    "AccessPointEntry",
    "AnyCase",
    "ColumnNames",
    "Count",
    "DeviceCount",
    "DeviceEntry",
    "File",
    "Fraction",
    "Graph",
    "Length",
    "LinkEntry",
    "Name",
    "Nearest",
    "Origin",
    "ServerCount",
    "ServerEntry",
    "SwitchEntry",
    "Table",
    "Whole",
    "attributes_of",
    "bit_rate",
    "default",
    "distances_m",
    "key_error",
    "link_of",
    "name_of",
    "read_table",
    "read_text",
    "require_few_nodes",
    "suggestion",
    "table_of_records",
]

if TYPE_CHECKING:
    from ..world.tables import ColumnNames, Table, read_table, read_text, table_of_records
else:

    def __getattr__(name: str) -> object:
        """Tables need pandas, which a run on a generated topology does without."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("desim.world.tables"), name)


def bit_rate(text: str) -> float:
    """Text such as "10 Gbit/s" in bit/s. Raises ValueError with the remedy."""
    return BIT_RATE.parse(text)


def require_few_nodes(count: int, remedy: str) -> None:
    """Refuse more servers and switches than desim takes, before the time to build them is spent."""
    limits.require_at_most(limits.SERVERS, count, "servers and switches", remedy)
