"""The 95% intervals that tables and figures share. Each run is one independent observation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from .wording import is_share

_TAIL = 0.025


def half_width(deviation: Any, count: Any) -> Any:
    """Return half the width of Student's 95% interval for the mean of `count` values."""
    return deviation / count**0.5 * stdtrit(count - 1, 1 - _TAIL)


def unseen_share(trials: Any) -> Any:
    """Return the upper bound on the probability of something that none of `trials` showed."""
    return 1 - _TAIL ** (1 / trials)


def count_behind(figure: str) -> str:
    """Return the column that counts the tasks of which `figure` is a share, or "" if none does."""
    stem = figure.removesuffix("on_time_ratio")
    return f"{stem}tasks" if stem != figure else ""


def is_exact(runs: pd.DataFrame, figure: str) -> pd.Series:
    """For each run, whether its column `exact` says that `figure` owes nothing to chance."""
    listed = runs["exact"] if "exact" in runs else pd.Series("", runs.index)
    return listed.isin([names for names in listed.unique() if figure in str(names).split()])


def mean_interval(runs: pd.DataFrame, by: list[str], figure: str) -> pd.DataFrame:
    """For each group of runs, the `mean` of a figure, and its interval from `low` to `high`.

    `ci` is the longer way from the mean to an end. A group of one run has no interval, and
    a share that is exact in all runs of a group needs no allowance for what they didn't meet.
    """
    groups = runs.groupby(by, sort=False)
    mean, seeds = groups[figure].mean(), groups[figure].count()
    width = half_width(groups[figure].std(), seeds)
    low, high = mean - width, mean + width
    if is_share(figure):
        counted = count_behind(figure)
        tasks = groups[counted].sum() if counted in runs else None
        marked = runs[by].assign(exact=is_exact(runs, figure))
        exact = marked.groupby(by, sort=False)["exact"].all() & (width == 0)
        low, high = (end.mask(exact, mean) for end in _of_share(mean, width, seeds, tasks))
        width = np.maximum(mean - low, high - mean)
    return pd.DataFrame({"mean": mean, "ci": width, "low": low, "high": high})


def _of_share(share: Any, width: Any, seeds: Any, tasks: Any) -> tuple[Any, Any]:
    """Korn and Graubard's interval, which is Clopper and Pearson's for an effective sample size.

    That is the number of independent trials that would scatter as the runs do, so misses that come
    in clusters count for less. It is never more than the tasks, or without any miss, than the runs.
    """
    varies = (share > 0) & (share < 1)
    trials = (share * (1 - share) * (ndtri(_TAIL) / width) ** 2).where(varies, np.inf)
    trials = trials.where(varies, seeds) if tasks is None else trials.clip(upper=tasks)
    hits, misses = trials * share, trials * (1 - share)
    low = betaincinv(hits, misses + 1, _TAIL).where(share > 0, 0)
    high = betaincinv(hits + 1, misses, 1 - _TAIL).where(share < 1, 1)
    constant, known = trials > 1e15, width.notna()  # runs that differ by rounding at most
    return low.mask(constant, share).where(known), high.mask(constant, share).where(known)
