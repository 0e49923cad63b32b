"""How busy each CPU, link, cell and battery was, how often it failed, and what it used."""

import math

import numpy as np
import pandas as pd

from ..analysis.names import link_name, names_of
from ..analysis.readings import measured_period, readings, resource_of
from ..trace.run import Run
from .energy import energy
from .outages import downtimes

_KINDS = ["cpu", "link", "cell", "battery", "switch", "server", "device"]
_COLUMNS = [
    *("resource", "kind", "node", "to_node", "owner", "direction", "utilisation", "visits"),
    *("mean_queue", "peak_queue", "outages", "down_s", "energy_j", "life_s"),
]


def resources(run: Run) -> pd.DataFrame:
    """Return a row for each CPU, link, cell and battery, and for each node with none of those.

    It covers the time after the warm-up. It needs no table of the trace, so `trace="none"` will
    do, except for `outages` and `down_s`: those are missing without the events table.

    `resource` is its name in words, and `owner` the kind of node that it is part of. A link or a
    cell has the figures of its busier `direction`. `utilisation` is the share of its capacity that
    was in use, or of a battery's charge that was gone at the end. The queue is all that was there
    at once, served or waiting, and `visits` counts what came. `life_s` is how long a battery
    lasted, or would at this run's mean power. A node's `energy_j` stands in only one of its rows.
    """
    nodes = energy(run).dropna(subset="node").set_index("node")
    table = pd.concat([_batteries(run, nodes), _shared(run)])
    bare = nodes[["kind"]].drop(table["node"][table["kind"] != "link"], errors="ignore")
    bare["resource"] = bare["kind"] + " " + bare.index
    table = pd.concat([table, bare.reset_index()], ignore_index=True).reindex(columns=_COLUMNS)
    is_link = table["kind"] == "link"
    table["owner"] = table["node"].map(nodes["kind"]).fillna("cloud").mask(is_link)
    is_first = ~is_link & ~table["node"].mask(is_link).duplicated()
    table["energy_j"] = table["energy_j"].mask(is_first, table["node"].map(nodes["energy_j"]))
    if run.has("events"):
        failing = table["resource"].where(is_link, "node " + table["node"])
        table[["outages", "down_s"]] = _failures(run).reindex(failing).fillna(0).to_numpy()
    table = table.astype({"kind": pd.CategoricalDtype(_KINDS)})
    table = table.astype(dict.fromkeys(["visits", "peak_queue", "outages"], "Int64"))
    return table.sort_values("kind", kind="stable", ignore_index=True)


def _shared(run: Run) -> pd.DataFrame:
    """The CPUs that can compute, and the busier way of each link and cell."""
    table, names = readings(run), np.array([*names_of(run).nodes.names, None], object)
    table = table.assign(node=names[table.node], to_node=names[table.to_node])[table.capacity > 0]
    ways = pd.DataFrame(vars(table)).rename(columns={"most_present": "peak_queue"})
    ways[["kind", "resource"]] = list(map(resource_of, table.node, table.to_node))
    node, to_node, is_link = ways["node"], ways["to_node"], ways["kind"] == "link"
    bits = ways.groupby("resource")["bits"].transform("sum", min_count=1)
    air = pd.Series(np.where(node.isna(), "uplink", "downlink"), ways.index)
    ways = ways.assign(
        node=node.fillna(to_node),
        to_node=to_node.where(is_link),
        direction=air.where(ways["kind"] == "cell").mask(is_link, node + " to " + to_node),
        energy_j=bits * (run.scenario.links.energy_per_bit or 0),
    )
    by_use = ways.sort_values(["utilisation", "mean_queue"], ascending=False, kind="stable")
    return by_use.drop_duplicates("resource").sort_index()


def _batteries(run: Run, nodes: pd.DataFrame) -> pd.DataFrame:
    own = nodes.dropna(subset="battery_j")
    charge_w, first_empty_s = (
        pd.Series(run.meters.get(name, {}), dtype=float).reindex(own.index)
        for name in ("charge_power_w", "first_empty_s")
    )
    life_s = own["battery_j"] / (own["mean_power_w"] - charge_w).clip(lower=0)
    columns = {
        "resource": [f"battery of {node}" for node in own.index],
        "kind": "battery",
        "utilisation": 1 - own["charge_j"] / own["battery_j"],
        "life_s": first_empty_s.where(first_empty_s < math.inf, life_s),
    }
    return pd.DataFrame(columns, own.index).reset_index()


def _failures(run: Run) -> pd.DataFrame:
    """For each link and node, the outages that began in the measured time, and its time down."""
    start_s, duration_s = measured_period(run)
    table = downtimes(run).fillna({"end_s": math.inf})
    periods = table[["start_s", "end_s"]].clip(start_s, start_s + duration_s)
    ends = zip(table["node"].tolist(), table["to_node"].tolist(), strict=True)
    names = [link_name(a, b) if isinstance(b, str) else f"node {a}" for a, b in ends]
    figures = {
        "outages": table["start_s"] == periods["start_s"],
        "down_s": periods["end_s"] - periods["start_s"],
    }
    return pd.DataFrame(figures).groupby(pd.Series(names, table.index, str)).sum().astype(float)
