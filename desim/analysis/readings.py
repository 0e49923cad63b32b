"""What the meters of a run's CPUs, links and cells have counted, for a run of any release."""

import math
from typing import Any

import numpy as np

from ..scenario.topology import nodes_of
from ..trace import codes
from ..trace.codes import NONE
from ..trace.energy import RESOURCE_READINGS, RESOURCE_TOTALS
from ..trace.run import Run
from .events import of_kind
from .names import cell_name, cpu_name, link_name, names_of
from .reading import chunks, read
from .table import Table, filled, find

_ENDS = ("node", "to_node")


def measured_period(run: Run) -> tuple[float, float]:
    """When the meters began to count, and for how long they did."""
    if "start_s" in run.meters:
        return run.meters["start_s"], run.meters["duration_s"]
    time = run.scenario.time
    start_s = time.start_of(time.warmup_slots)
    return start_s, time.start_of(run.record["slots"]) - start_s


def may_be_refitted(run: Run) -> bool:
    """Whether its events are worth a search for changes of capacity."""
    cloud = run.scenario.cloud
    may_change = run.record.get("processes") or (cloud and cloud.rate_changes_every)
    return bool(may_change) and run.has("events")


def resource_of(node: str | None, to_node: str | None) -> tuple[str, str]:
    """The kind and the name of the resource that has these ends."""
    if node is None or to_node is None:
        return "cell", cell_name(str(node or to_node))
    return ("cpu", cpu_name(node)) if node == to_node else ("link", link_name(node, to_node))


def readings(run: Run) -> Table:
    """A row for each CPU, and for each way of a link or a cell.

    `node` and `to_node` are the same for a CPU, and the devices' end of a cell is NONE.
    """
    stored, nodes = run.meters.get("resources") or _as_built(run), names_of(run).nodes
    table = Table(**{end: nodes.numbers(stored[end]) for end in _ENDS})
    figures = (name for name in (*RESOURCE_READINGS, *RESOURCE_TOTALS) if name not in _ENDS)
    table = table.assign(**{name: np.array(stored.get(name), float) for name in figures})
    if "resources" not in run.meters and run.has("events"):
        table = _with_use(run, table)
    # JSON has no infinity, which is the capacity of a cell that gives each device a fixed rate.
    capacity, duration_s = filled(table.capacity, math.inf), measured_period(run)[1]
    return table.assign(
        capacity=capacity,
        cap=filled(table.cap, math.inf),
        utilisation=np.where(capacity < math.inf, table.busy_s / duration_s, np.nan),
        mean_queue=np.maximum(table.present_s / duration_s, 0),
    )


def _as_built(run: Run) -> dict[str, Any]:
    """Version 1 kept no meters, so its resources come from its plant."""
    graph, scenario = run.graph, run.scenario
    servers, cloud = nodes_of(graph, "server"), scenario.cloud
    nodes, core = graph.nodes.items(), scenario.servers.cpu_per_task
    cpus = [
        (name, own["cpu_hz"], core if own["kind"] == "server" else None)
        for name, own in nodes
        if "cpu_hz" in own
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
    return dict(zip(RESOURCE_READINGS, zip(*rows, strict=True), strict=False))


def _with_use(run: Run, table: Table) -> Table:
    """The tables of version 1 still tell how busy its links and servers were."""
    (start_s, duration_s), time = measured_period(run), run.scenario.time
    bits = np.zeros(len(table))
    for hops in chunks(run, "events", [*_ENDS, "bits", "time_s"], lambda e: of_kind(e, codes.HOP)):
        hops = hops[hops.time_s >= start_s]
        bits += np.bincount(find(hops, table, *_ENDS), hops.bits, len(table))
    slots = read(run, "servers", ["server", "utilisation"], lambda s: s.slot >= time.warmup_slots)
    servers = len(nodes_of(run.graph, "server"))
    busy_s = np.minimum(
        np.bincount(slots.server, slots.utilisation, servers) * time.slot, duration_s
    )
    is_link = (table.node != NONE) & (table.node != table.to_node)
    busy_s = np.append(busy_s, np.nan)[np.minimum(table.node, servers)]
    return table.assign(
        bits=np.where(is_link, bits, np.nan),
        busy_s=np.where(is_link, bits / table.capacity, busy_s),
    )
