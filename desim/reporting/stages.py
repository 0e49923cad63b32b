"""The report's table of the stages of pipelines."""

import pandas as pd

from .. import views
from .._plumbing import wording
from ..scenario.topology import nodes_of
from ..trace.run import Run

_MOST_STAGES = 20
_MOST_PLACES = 4
_KEY = ["task_class", "stage"]
_HEADER = ["Class", "Stage", "Ran on", "Count", "Mean wait", "Mean computing", "Critical", "Reruns"]


def stage_table(run: Run) -> tuple[list[list[str]], list[str]]:
    """A header and a row for each stage, and the notes to them. Nothing without pipelines."""
    if not run.has("stages") or (table := views.stage_breakdown(run)).empty:
        return [], []
    notes = [
        "A stage waits from when it is ready until it computes, which includes its inputs' way. "
        "It is critical if it is on the path that ended last."
    ]
    if len(table) > _MOST_STAGES:
        notes.append(f"Of {len(table):,} stages, these {_MOST_STAGES} added most to the delay.")
        spent_s = (table["wait_s"] + table["compute_s"]) * table["stages"]
        order = table.assign(spent_s=spent_s, critical_s=spent_s * table["critical_ratio"])
        table = order.nlargest(_MOST_STAGES, ["critical_s", "spent_s"])
    counts = views.stage_breakdown(run, [*_KEY, "node"])["stages"]
    devices, rows = set(nodes_of(run.graph, "device")), [_HEADER]
    for key, own in zip(table.index, table.to_dict("records"), strict=True):
        figures = [
            f"{own['stages']:,}",
            wording.seconds(own["wait_s"]),
            wording.seconds(own["compute_s"]),
            f"{own['critical_ratio']:.0%}",
            f"{own['reruns']:,}",
        ]
        rows.append([*key, _places(counts.loc[key], devices), *figures])
    return rows, notes


def _places(counts: pd.Series, devices: set[str]) -> str:
    places = ["its device" if node in devices else node for node in counts.index]
    shares = (counts.groupby(pd.Index(places)).sum() / counts.sum()).sort_values(
        ascending=False, kind="stable"
    )
    if len(shares) == 1:
        return str(shares.index[0])
    most = ", ".join(f"{place} {share:.0%}" for place, share in shares.head(_MOST_PLACES).items())
    return most + f" and {len(shares) - _MOST_PLACES:,} more" * (len(shares) > _MOST_PLACES)
