"""Means with their intervals. Each run is one independent observation, whatever it holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .._plumbing.errors import InputError, suggestion
from .._plumbing.intervals import mean_interval
from .._plumbing.wording import LABELS
from .metrics import default_metric, is_higher_better
from .ranking import CELL, rank

_NOT_FIGURES = ("point", "scheduler", "seed", "exact", "error", "command")
_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean", "empty")


def varied_keys(runs: pd.DataFrame) -> list[str]:
    """Return the varied keys of a sweep's table, which stand between `point` and `scheduler`."""
    columns = list(runs.columns)
    return columns[columns.index("point") + 1 : columns.index("scheduler")]


def idle_keys(runs: pd.DataFrame) -> list[str]:
    """The varied keys whose values all gave the very same results."""
    keys, runs = varied_keys(runs), runs[runs["error"].isna()]
    known = (*LABELS, *runs.attrs["metrics"])
    figures = [name for name in runs if str(name).rpartition(".")[2] in known and name not in keys]
    idle = []
    for key in keys:
        alike = runs.groupby([*(other for other in keys if other != key), "scheduler", "seed"])
        if (alike[key].nunique() > 1).any() and (alike[figures].nunique() <= 1).all(axis=None):
            idle.append(key)
    return idle


def summarise(
    runs: pd.DataFrame, metric: str | None = None, *, higher_is_better: bool | None = None
) -> pd.DataFrame:
    """Reduce the table that `sweep` returns to a row for each point and scheduler.

    Each figure has its mean over the `seeds` that didn't fail, and a 95% interval from `FIGURE_low`
    to `FIGURE_high`. `FIGURE_ci` is the longer way from the mean to an end. `difference` compares
    `metric` with the point's best scheduler, seed by seed and in the metric's own unit, and
    `verdict` says what that shows.

    Without a `metric`, the best has the lowest objective of those that drop the fewest tasks, the
    `unmade` ones included. A column of your own can be the metric, if `higher_is_better` says which
    way it counts. Raises InputError if no run has the metric, or if its direction is unknown.
    """
    drops_first = metric is None and {"dropped", "tasks"} <= set(runs)
    metric, keys = metric or default_metric(runs), varied_keys(runs)
    figures = [
        name
        for name in runs.columns
        if name not in (*_NOT_FIGURES, *keys) and pd.api.types.infer_dtype(runs[name]) in _NUMBERS
    ]
    if metric not in figures:
        raise InputError(f"No run has the figure {metric!r}. {suggestion(metric, figures)}")
    currency, own = runs.attrs.get("currency", ""), runs.attrs.get("metrics", {})
    if higher_is_better is None:
        higher_is_better = is_higher_better(metric, own)
    runs = runs.astype(dict.fromkeys(figures, float)).reset_index(drop=True)
    if keys:  # tables that were joined number their points alike
        runs["point"] = runs.groupby(keys, sort=False, dropna=False).ngroup()
    runs.loc[runs["error"].notna(), figures] = np.nan
    groups = runs.groupby(CELL, sort=False)
    parts = [groups[keys].first(), (groups.size() - groups["error"].count()).rename("seeds")]
    for name in figures:
        interval = mean_interval(runs, CELL, name).add_prefix(f"{name}_")
        parts.append(interval.rename(columns={f"{name}_mean": name}))
    parts.append(rank(runs, metric, higher_is_better=higher_is_better, drops_first=drops_first))
    table = pd.concat(parts, axis=1).copy()  # in one block, or pandas warns at each new column
    table.attrs = {"metric": metric, "currency": currency, "metrics": own}
    return table.reset_index()[["point", *keys, "scheduler", *table.columns[len(keys) :]]]


def linear_fit(runs: pd.DataFrame, keys: Sequence[str], metric: str) -> pd.DataFrame:
    """Least squares of `metric` on numeric keys, for each scheduler, with 95% intervals."""
    rows = []
    for scheduler, own in runs.dropna(subset=metric).groupby("scheduler", sort=False):
        points = own.groupby("point")[[*keys, metric]].mean()
        terms = np.column_stack([np.ones(len(points)), points[list(keys)]])
        scales = abs(terms).max(axis=0).clip(min=1e-300)  # hertz beside counts would lose precision
        inverse = np.linalg.pinv(terms / scales) / scales[:, None]
        fitted = inverse @ points[metric].to_numpy()
        residuals, freedom = points[metric].to_numpy() - terms @ fitted, len(points) - len(fitted)
        # White's errors, because the scatter differs from one end of a sweep to the other.
        errors = np.sqrt(inverse**2 @ residuals**2 * len(points) / max(freedom, 1))
        widths = errors * stdtrit(freedom, 0.975)
        rows += [
            (scheduler, *term) for term in zip(["intercept", *keys], fitted, widths, strict=True)
        ]
    return pd.DataFrame(rows, columns=["scheduler", "term", "coefficient", "coefficient_ci"])
