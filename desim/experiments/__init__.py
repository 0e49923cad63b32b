"""Many runs: comparisons and sweeps, on this machine or a cluster."""

from .api import compare, sweep
from .own_metrics import Metric
from .results import Results, load_results
from .statistics import summarise

__all__ = ["Metric", "Results", "compare", "load_results", "summarise", "sweep"]
