"""Views of a run, as ordinary DataFrames. Each reads only the columns and rows that it needs."""

from .delays import PIECES, delay_breakdown, worst_tasks
from .energy import energy
from .lateness import lateness
from .links import link_load
from .loads import server_load
from .outages import outages
from .perfetto import trace_events
from .resources import resources
from .spans import spans
from .stages import stage_breakdown
from .stories import explain, story

__all__ = [
    "PIECES",
    "delay_breakdown",
    "energy",
    "explain",
    "lateness",
    "link_load",
    "outages",
    "resources",
    "server_load",
    "spans",
    "stage_breakdown",
    "story",
    "trace_events",
    "worst_tasks",
]
