"""Figures that users define, as functions of a run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._plumbing import plugins
from .._plumbing.errors import InputError, PluginError
from .._plumbing.wording import LABELS
from ..trace.recorder import Trace
from ..trace.run import Run

Measure = Callable[[Run], float]
_COLUMNS = (
    *("point", "scheduler", "seed", "seeds", "error", "command", "overloaded", "classes"),
    *("exposures", "warnings", "metric", "difference", "verdict", "design", "exact"),
)


@dataclass(frozen=True)
class Metric:
    """A figure of your own, for `compare`, `sweep` and `size`.

    `function` takes a `Run`, warm-up included, and returns a number. It may also be given as
    `file.py:name`. Only a metric that says whether `higher_is_better` can rank schedulers. `trace`
    is as for `simulate`, and a function that reads no events gets its runs sooner with "tasks".
    Calling the metric with a run gives its value. Raises InputError if a field is none of these.
    """

    function: Measure | str
    higher_is_better: bool | None = None
    _: KW_ONLY
    trace: Trace = "events"

    def __post_init__(self) -> None:
        if not (callable(self.function) or isinstance(self.function, str)):
            raise InputError(f"{self.function!r} is no metric, which is a function of a Run.")
        if self.higher_is_better not in (True, False, None):
            raise InputError(f"higher_is_better is {self.higher_is_better!r}. Give true or false.")
        if self.trace not in ("events", "tasks", "none"):
            raise InputError(f'trace is {self.trace!r}. Give "events", "tasks" or "none".')

    def __call__(self, run: Run) -> float:
        return _found(self.function)(run)


def as_metric(written: Any) -> Metric:
    """Make a Metric of a function, a table of its fields, or the name of a function or Metric."""
    if isinstance(written, Mapping):
        if "function" not in written or written.keys() - {"function", "higher_is_better", "trace"}:
            raise InputError(
                f"The metric {dict(written)} takes a function, and perhaps higher_is_better and "
                "trace."
            )
        written = Metric(**written)
    metric = written if isinstance(written, Metric) else Metric(written)
    if isinstance(named := _found(metric.function), Metric) and metric.higher_is_better is None:
        return replace(named, function=metric.function)
    return metric


def require_free_name(name: str, keys: Collection[str]) -> None:
    """Refuse a metric's name that the tables need for a built-in figure or one of the `keys`."""
    if not name.isidentifier():
        raise InputError(f"{name!r} can't name a metric. Use letters, digits and underscores.")
    if name in (*LABELS, *_COLUMNS, *keys) or name.endswith(("_ci", "_low", "_high")):
        raise InputError(f"The tables have another use for {name!r}. Rename that metric.")


def measure(run: Run, functions: Mapping[str, Measure | str]) -> dict[str, float]:
    """Work out the user's metrics for one run, and refuse a value that is no number."""
    figures = {}
    for name, function in functions.items():
        try:
            value: object = _found(function)(run)
        except (Exception, SystemExit) as error:
            raise PluginError.wrapping(error, f"The metric {name} raised an exception") from error
        if not isinstance(value, Real | np.bool_):
            raise InputError(f"The metric {name} gave a {type(value).__name__}, and no number.")
        figures[name] = float(value)
    return figures


def _found(function: Measure | str) -> Measure:
    return plugins.find_function("metric", function) if isinstance(function, str) else function
