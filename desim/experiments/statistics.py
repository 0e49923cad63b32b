"""Means with their intervals. Each run is one independent observation, whatever it holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .._plumbing.errors import InputError, suggestion
from .._plumbing.intervals import half_width
from .._plumbing.wording import LABELS
from ..scenario import Scenario

BEST, TIED, WORSE = "best", "can't be told apart from the best", "worse"
_NOT_FIGURES = ("point", "scheduler", "seed", "error", "command")


def default_metric(runs: pd.DataFrame) -> str:
    """The cost, which goes by the name of delay where the two are the same."""
    if "mean_cost" not in runs:
        return "mean_delay_s"
    is_delay = np.allclose(runs["mean_cost"], runs["mean_delay_s"], equal_nan=True)
    return "mean_delay_s" if is_delay else "mean_cost"


def checked_metric(metric: str | None, scenario: Scenario) -> None:
    known = [
        name for name in LABELS if scenario.priorities or not name.startswith(("high_", "low_"))
    ]
    owner, _, figure = (metric or "tasks").rpartition(".")
    if figure not in known or (owner and owner not in scenario.classes and not scenario.tasks.file):
        known += [f"{name}.{figure}" for name in scenario.classes]
        raise InputError(f"There is no metric {metric!r}. {suggestion(str(metric), known)}")


def varied_keys(runs: pd.DataFrame) -> list[str]:
    columns = list(runs.columns)
    return columns[columns.index("point") + 1 : columns.index("scheduler")]


def idle_keys(runs: pd.DataFrame, metric: str) -> list[str]:
    """The varied keys whose values all gave the very same results."""
    keys, runs = varied_keys(runs), runs[runs["error"].isna()]
    figures = [name for name in {metric, *LABELS} if name in runs]
    idle = []
    for key in keys:
        alike = runs.groupby([*(other for other in keys if other != key), "scheduler", "seed"])
        if (alike[key].nunique() > 1).any() and (alike[figures].nunique() <= 1).all(axis=None):
            idle.append(key)
    return idle


def summarise(runs: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """A row for each point and scheduler of a sweep's table.

    Each figure has its mean, and in `FIGURE_ci` the half-width of its 95% interval. `difference`
    and `difference_ci` compare `metric` with the point's best scheduler, seed by seed.
    """
    metric, keys = metric or default_metric(runs), varied_keys(runs)
    runs = runs[runs["error"].isna()]
    if keys:  # tables that were joined number their points alike
        runs = runs.assign(point=runs.groupby(keys, sort=False, dropna=False).ngroup())
    if metric not in runs:
        raise InputError(f"No run has the figure {metric!r}.")
    figures = [name for name in runs if name not in (*_NOT_FIGURES, *keys)]
    runs = runs.astype(dict.fromkeys(figures, float))
    cell = ["point", "scheduler"]
    groups = runs.groupby(cell, sort=False)
    means = groups[figures].mean()
    widths = half_width(groups[figures].std(), groups[figures].count())
    pairs = {
        f"{name}{end}": part[name]
        for name in figures
        for end, part in (("", means), ("_ci", widths))
    }
    table = pd.concat(
        [groups[keys].first(), groups.size().rename("seeds"), pd.DataFrame(pairs)], axis=1
    )

    sign = -1 if metric.endswith(("_ratio", "availability")) else 1
    scores = (sign * means[metric]).fillna(np.inf)
    is_best = scores.groupby("point").rank(method="first") == 1
    best = runs.merge(is_best[is_best].index.to_frame(index=False))[["point", "seed", metric]]
    paired = runs.merge(best, on=["point", "seed"], suffixes=("", "_best"))
    differences = (paired[metric] - paired[f"{metric}_best"]).groupby([paired[c] for c in cell])
    table["difference"] = differences.mean()
    table["difference_ci"] = half_width(differences.std(), differences.count())
    is_worse = (sign * table["difference"] > table["difference_ci"]) | (scores == np.inf)
    table["verdict"] = np.select([is_best, is_worse], [BEST, WORSE], TIED)
    table.attrs["metric"] = metric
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
        widths = np.sqrt(inverse**2 @ residuals**2 * len(points) / max(freedom, 1)) * stdtrit(
            freedom, 0.975
        )
        rows += [
            (scheduler, *term) for term in zip(["intercept", *keys], fitted, widths, strict=True)
        ]
    return pd.DataFrame(rows, columns=["scheduler", "term", "coefficient", "coefficient_ci"])
