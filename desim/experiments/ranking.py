"""Which scheduler is best at each point, and how the others compare with it, seed by seed."""

import numpy as np
import pandas as pd

from .._plumbing.intervals import count_behind, half_width, is_exact, unseen_share
from .._plumbing.wording import is_share

BEST, TIED, WORSE = "best", "can't be told apart from the best", "worse"
DROPS_MORE, FAILED, NO_VERDICT = "drops more tasks", "failed on some seeds", "no verdict"
CELL = ["point", "scheduler"]


def rank(
    runs: pd.DataFrame, metric: str, *, higher_is_better: bool, drops_first: bool
) -> pd.DataFrame:
    """For each point and scheduler, its `difference` in `metric` from the best, and a `verdict`.

    With `drops_first`, the best is one of those that drop the smallest share of their tasks. No
    price for a dropped task could ensure that, since a rival's delays have no upper limit.
    A task that a device never made counts as dropped, or emptying batteries would be a way out.
    """
    sign, crashed = -1 if higher_is_better else 1, runs["error"].notna()
    observed = runs[[*CELL, "seed"]].assign(
        value=runs[metric],
        dropped=_undone_share(runs, drops_first),
        trials=runs.get(count_behind(metric), 1),
        exact=is_exact(runs, metric),
    )
    observed.loc[crashed, ["value", "dropped"]] = np.nan
    means = observed.groupby(CELL, sort=False)[["dropped", "value"]].mean()
    failed = runs.assign(crashed=crashed).groupby(CELL, sort=False)["crashed"].any()
    contenders = means[~failed & means["value"].notna() & (means["dropped"] < 1)]
    order = contenders.assign(value=sign * contenders["value"]).sort_values(["dropped", "value"])
    best = order.groupby("point").head(1).index

    theirs = observed.merge(best.to_frame(index=False)).drop(columns=["scheduler", "trials"])
    paired = observed.merge(theirs, "left", ["point", "seed"], suffixes=("", "_best"))
    for name in ("value", "dropped"):
        paired[name] -= paired[f"{name}_best"]
    pairs = paired.groupby(CELL, sort=False)
    difference, drops = pairs["value"].mean(), pairs["dropped"].mean()
    seeds = pairs["value"].count()
    width = half_width(pairs["value"].std(), seeds)
    is_best, most = means.index.isin(best), np.inf
    if is_share(metric):
        exact = pairs["exact"].all() & pairs["exact_best"].all()
        unseen = (difference == 0) & (width == 0) & ~is_best & ~exact
        width, most = width.mask(unseen, unseen_share(pairs["trials"].sum())), 1

    drops_more = (drops > half_width(pairs["dropped"].std(), seeds)) | (
        (drops > 0) & (sign * difference < 0)
    )
    # A scheduler that lacks a figure which the best has finished none of the tasks behind it.
    lacks_figure = means["value"].isna() & (pairs["value_best"].count() > 1)
    verdicts = {
        FAILED: failed,
        NO_VERDICT: (seeds < 2) & ~lacks_figure,
        BEST: is_best,
        WORSE: (sign * difference > width) | lacks_figure,
        DROPS_MORE: drops_more,
    }
    return pd.DataFrame(
        {
            "metric": metric,
            "difference": difference,
            "difference_ci": width,
            "difference_low": (difference - width).clip(lower=-most),
            "difference_high": (difference + width).clip(upper=most),
            "verdict": np.select(list(verdicts.values()), list(verdicts), TIED),
        }
    )


def _undone_share(runs: pd.DataFrame, with_drops: bool) -> pd.Series | float:
    """Return each run's share of tasks that were never made or, `with_drops`, were dropped.

    Those that were never made always count, since no other figure shows them.
    """
    unmade = runs["unmade"].fillna(0) if "unmade" in runs else 0
    if "unmade" not in runs and not with_drops:
        return 0.0
    undone = unmade + (runs["dropped"] if with_drops else 0)
    return (undone / (runs["tasks"] + unmade)).fillna(0)
