"""Where the energy went, node by node."""

import math

import pandas as pd

from ..trace.run import Run
from .tasks import measured

_KEPT = ["kind", "type", "group"]
_COLUMNS = ["node", "kind", "type", "group", "energy_j", "mean_power_w", "battery_j", "charge_j"]


def energy(run: Run) -> pd.DataFrame:
    """Return a row for each node but the cloud, and one for all links, with the energy it used.

    `energy_j` and `mean_power_w` cover the time after the warm-up, and the energies sum to the
    summary's `total_energy_j`. `battery_j` is a battery's capacity, and `charge_j` what it had left
    at the end. It needs no table of the trace.
    """
    graph, summary = run.graph, run.summary
    nodes = [*graph.nodes(data=True), (None, {"kind": "links"})]
    rows = [[name, *map(own.get, _KEPT)] for name, own in nodes]
    table = pd.DataFrame(rows, columns=["node", *_KEPT])
    for name in ("energy_j", "battery_j", "charge_j"):
        table[name] = table["node"].map(run.meters.get(name, {})).astype(float)
    is_links = table["kind"] == "links"
    if "total_energy_j" in summary:
        table["energy_j"] = table["energy_j"].fillna(0)
        equipment_j = table["energy_j"][table["kind"].isin(["switch", "access_point"])].sum()
        links_j = (
            summary["network_energy_j"] - equipment_j if run.scenario.links.energy_per_bit else 0
        )
        table.loc[is_links, "energy_j"] = links_j
    elif run.has("tasks"):  # in version 1, nothing but tasks took energy
        tasks = measured(run, ["device", "energy_j"])
        spent_j = tasks.groupby("device", observed=True)["energy_j"].sum()
        table["energy_j"] = table["node"].map(spent_j.to_dict()).astype(float).fillna(0)
    table["mean_power_w"] = table["energy_j"] / run.meters.get("duration_s", math.nan)
    return table[_COLUMNS]
