"""Views of a run, as ordinary DataFrames. Each reads only the columns and rows that it needs."""

from .delays import STAGES, delay_breakdown, worst_tasks
from .energy import energy
from .links import link_load
from .loads import server_load
from .outages import outages
from .perfetto import trace_events
from .spans import spans
from .stories import explain, story

__all__ = [
    "STAGES",
    "delay_breakdown",
    "energy",
    "explain",
    "link_load",
    "outages",
    "server_load",
    "spans",
    "story",
    "trace_events",
    "worst_tasks",
]
