"""Figures for a paper. Each takes an optional `ax`, draws on it, and returns it."""

from .experiments import comparison, differences, learning_curves, sweep
from .lanes import gantt
from .network import topology
from .runs import delay_breakdown, delay_distribution, server_timeline
from .style import colour_of

__all__ = [
    "colour_of",
    "comparison",
    "delay_breakdown",
    "delay_distribution",
    "differences",
    "gantt",
    "learning_curves",
    "server_timeline",
    "sweep",
    "topology",
]
