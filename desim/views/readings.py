"""What the meters of a run's CPUs, links and cells have counted, for a run of any release."""

import math

import numpy as np
import pandas as pd

from ..scenario.topology import nodes_of
from ..trace.energy import RESOURCE_READINGS, RESOURCE_TOTALS
from ..trace.run import Run
from .links import departures
from .loads import server_load


def cpu_name(node: str) -> str:
    return f"CPU of {node}"


def cell_name(node: str) -> str:
    return f"cell of {node}"


def link_name(node: str, to_node: str) -> str:
    """The same for both of its ways."""
    return "link {} - {}".format(*sorted((node, to_node)))


def measured_period(run: Run) -> tuple[float, float]:
    """When the meters began to count, and for how long they did."""
    if "start_s" in run.meters:
        return run.meters["start_s"], run.meters["duration_s"]
    time = run.scenario.time
    start_s = time.start_of(time.warmup_slots)
    return start_s, time.start_of(run.record["slots"]) - start_s


def readings(run: Run) -> pd.DataFrame:
    """A row for each CPU, and for each way of a link or a cell, with its `kind` and `resource`.

    `node` and `to_node` are the same for a CPU, and the devices' end of a cell is missing.
    """
    table = pd.DataFrame(run.meters["resources"]) if "resources" in run.meters else _implied(run)
    table = table.reindex(columns=[*RESOURCE_READINGS, *RESOURCE_TOTALS])
    table = table.astype(dict.fromkeys(table.columns[2:], float))
    node, to_node = table["node"], table["to_node"]
    is_cell = node.isna() | to_node.isna()
    table["kind"] = np.select([is_cell, node == to_node], ["cell", "cpu"], "link")
    ends = zip(table["kind"], node.fillna(to_node).tolist(), to_node.tolist(), strict=True)
    table["resource"] = [
        link_name(a, b) if kind == "link" else cpu_name(a) if kind == "cpu" else cell_name(a)
        for kind, a, b in ends
    ]
    # JSON has no infinity, which is the capacity of a cell that gives each device a fixed rate.
    table = table.fillna({"capacity": math.inf, "cap": math.inf})
    duration_s = measured_period(run)[1]
    table["utilisation"] = (table["busy_s"] / duration_s).where(table["capacity"] < math.inf)
    table["mean_queue"] = (table["present_s"] / duration_s).clip(lower=0)
    return table


def _implied(run: Run) -> pd.DataFrame:
    """Version 1 kept no meters. Its tables still tell how busy servers and links were."""
    graph, scenario, (start_s, duration_s) = run.graph, run.scenario, measured_period(run)
    servers, cloud = nodes_of(graph, "server"), scenario.cloud
    core = scenario.servers.cpu_per_task
    nodes = graph.nodes.items()
    cpus = [
        (n, own["cpu_hz"], core if n in servers else None) for n, own in nodes if "cpu_hz" in own
    ]
    cpus += [("cloud", cloud.cpu.mean, cloud.cpu_per_task)] if cloud else []
    links = [(a, b, own["rate_bps"], own["latency_s"]) for a, b, own in graph.edges(data=True)]
    links += [
        (n, "cloud", own["cloud_bps"], own.get("cloud_latency_s", cloud.latency.mean))
        for n, own in nodes
        if cloud and "cloud_bps" in own
    ]
    rows: list[tuple[object, ...]] = [(None, server, math.inf, 1.0, 0.0) for server in servers]
    rows += [(node, node, hz, min(hz, cap.mean if cap else hz), 0.0) for node, hz, cap in cpus]
    rows += [(*ends, bps, bps, late_s) for a, b, bps, late_s in links for ends in ((a, b), (b, a))]
    table = pd.DataFrame(rows, columns=RESOURCE_READINGS[:5])
    if run.has("events"):
        bits = departures(run, math.inf, start_s).droplevel("interval")["bits"].to_dict()
        is_link = table["node"].notna() & (table["node"] != table["to_node"])
        table["bits"] = pd.Series([bits.get(row[:2], 0) for row in rows], dtype=float)[is_link]
        load = server_load(run).query(f"slot >= {scenario.time.warmup_slots}")
        busy_s = load.groupby("server", observed=True)["utilisation"].sum() * scenario.time.slot
        table["busy_s"] = (table["bits"] / table["capacity"]).where(
            is_link, table["node"].map(busy_s.clip(upper=duration_s).to_dict())
        )
    return table
