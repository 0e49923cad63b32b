"""The report's table of energy, by kind of node."""

import pandas as pd

from .. import views
from .._plumbing import summaries, wording
from ..trace.run import Run

_KINDS = {
    "server": "Servers",
    "switch": "Switches",
    "access_point": "Access points",
    "links": "Links",
    "device": "Devices",
}


def energy_rows(run: Run) -> list[list[str]]:
    """A header, and a row for each type or group. Nothing without power or batteries."""
    nodes = views.energy(run)
    has_batteries = nodes["battery_j"].notna().any()
    if not (summaries.draws_power(run.summary) or has_batteries):
        return []
    nodes = nodes.assign(
        kind=pd.Categorical(nodes["kind"], list(_KINDS)),
        family=nodes["type"].where(nodes["type"].notna(), nodes["group"]).fillna("").astype(str),
        left=nodes["charge_j"] / nodes["battery_j"],
    )
    total_j = run.summary["total_energy_j"]
    rows = [["Where", "Nodes", "Energy", "Share", "Mean power in all", "Lowest charge at the end"]]
    for _, own in nodes.groupby(["kind", "family"], observed=True):
        kind, family = own["kind"].iloc[0], own["family"].iloc[0]
        energy_j, power_w = float(own["energy_j"].sum()), own["mean_power_w"].sum(min_count=1)
        if energy_j > 0 or own["left"].notna().any():
            row = [
                f"{_KINDS[kind]}, {family}" if family else _KINDS[kind],
                "" if kind == "links" else f"{len(own):,}",
                wording.written("energy_j", energy_j),
                f"{energy_j / (total_j or 1):.1%}",
                "-" if pd.isna(power_w) else wording.value_with_unit(float(power_w), "W"),
                "" if own["left"].isna().all() else f"{own['left'].min():.1%}",
            ]
            rows.append(row)
    return rows if has_batteries else [row[:-1] for row in rows]
