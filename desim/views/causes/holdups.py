"""Divides a task's time into what it needed where it ran, and what held it up there."""

from functools import cache

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array, Bools
from ...trace.run import Run
from ..chains import distinct, numbered
from ..readings import cell_name, cpu_name
from ..spans import spans_of
from .routes import Routes, Way, joined
from .work import Work

_OF_THE_TASK = [
    *("task_class", "gateway", "size_bits", "on_device", "in_cloud", "uplink_bps"),
    *("outcome", "dropped_s"),
]
_TRAVELS = ["uplink", "hop", "downlink", "return"]


def holdups(
    run: Run, routes: Routes, work: Work, tasks: pd.DataFrame, chains: pd.DataFrame
) -> pd.DataFrame:
    """A row for each task, about its last attempt along its critical path.

    `alone_s` is what that would have taken with nothing else in the plant. `held_s` is the rest of
    its time at CPUs, links and cells, of which most was at `resource`. `undecided_s` is the time
    for which it had no place or the scheduler held it back, most of it from `undecided_at_s`. It
    was placed at `placed_s`.
    """
    by_task = tasks.set_index("task")
    table = _critical(spans_of(run, tasks), by_task, chains)
    own = by_task[_OF_THE_TASK].loc[table["task"]].set_index(table.index)
    length_s, piece = table["end_s"] - table["start_s"], table["stage"]
    alone_s, resource = pd.Series(0.0, table.index), pd.Series(None, table.index, object)
    if (rows := piece.isin(_TRAVELS)).any():
        alone_s[rows], resource[rows] = _travels(run, routes, table[rows], own[rows])
    if (rows := piece == "compute").any():
        alone_s[rows], resource[rows] = _computations(routes, work, table[rows], own[rows])
    # Work that was dropped midway would have needed more than it got.
    alone_s = alone_s.where((alone_s < length_s) | (table["end_s"] >= own["dropped_s"]), length_s)
    is_undecided = pd.Series(False, table.index)
    if run.has("events"):
        is_undecided = (piece == "wait") & table["part"].isna()
        if (is_held := (table["kind"] == "held") & table["node"].isin(work.hosts)).any():
            is_undecided[is_held] = _had_room(work, table[is_held], own[is_held])
        is_undecided |= (table["kind"] == "held") & ~is_held
        # A device that computes below its full load has had its clock turned down.
        is_undecided |= table["node"].isin(routes.devices) & (table["load"] < 1 - 1e-9)
        is_queued = (piece == "wait") & ~is_undecided
        if is_queued.any():
            resource[is_queued] = _queues(routes, table, own, resource)[is_queued]
    excess_s = (length_s - alone_s).clip(lower=0)
    table = table.assign(
        alone_s=alone_s,
        held_s=excess_s.mask(is_undecided, 0),
        undecided_s=excess_s.where(is_undecided, 0),
        placed_s=table["start_s"].mask(is_undecided),
        has_left=~table["node"].isin(routes.devices) | piece.isin(_TRAVELS),
        resource=resource,
    )
    groups = table.groupby("task")
    found = groups[["alone_s", "held_s", "undecided_s", "has_left"]].sum()
    found["placed_s"] = groups["placed_s"].min()
    found["undecided_at_s"] = _of_largest(table, "undecided_s", "start_s")
    held = table.groupby(["task", "resource"], dropna=False)["held_s"].sum().reset_index()
    found["resource"] = _of_largest(held, "held_s", "resource")
    totals = dict.fromkeys(["alone_s", "held_s", "undecided_s", "has_left"], 0)
    found["detour_s"] = _detours_s(routes, table[own["outcome"] == "rerouted"])
    return found.reindex(tasks["task"]).fillna(totals).set_index(tasks.index)


def _detours_s(routes: Routes, table: pd.DataFrame) -> pd.Series:
    """For tasks without stages, how much longer their hops took alone than the ways as built."""
    hops = table[(table["stage"] == "hop") & table["pipeline_stage"].isna()]
    hops = hops[~hops["node"].isin(routes.devices) & ~hops["to_node"].isin(routes.devices)]
    columns = {"node": "first", "to_node": "last", "bits": "first", "alone_s": "sum"}
    ways = hops.groupby(["task", "returning"]).agg(columns)
    built = map(cache(routes.between), ways["node"].tolist(), ways["to_node"].tolist())
    built_s = [
        way.latency_s + way.s_per_bit * bits for way, bits in zip(built, ways["bits"], strict=True)
    ]
    return (ways["alone_s"] - built_s).clip(lower=0).groupby("task").sum()


def _of_largest(table: pd.DataFrame, by: str, column: str) -> pd.Series:
    return table.loc[table.groupby("task")[by].idxmax()].set_index("task")[column]


def _critical(table: pd.DataFrame, tasks: pd.DataFrame, chains: pd.DataFrame) -> pd.DataFrame:
    """The spans that weren't thrown away, of the parts, stages and inputs that ended last."""
    table = table.reset_index(drop=True)
    for column in ("pipeline_stage", "from_stage"):
        table[column] = table[column].astype(object) if column in table else None
    task = table["task"]
    # All that a dropped task did is lost, and only what came before a setback was lost to that.
    is_last_try = table["start_s"] >= task.map(tasks["setback_s"]).fillna(0)
    table = table[~table["lost"] | (task.map(tasks["dropped_s"]).notna() & is_last_try)]
    cycles = chains[["task", "stage", "cycles"]].rename(columns={"stage": "pipeline_stage"})
    table = table.merge(cycles, "left")
    table = table[table["cycles"].notna() | table["pipeline_stage"].isna()]
    for column, within in (("part", []), ("from_stage", ["part"])):
        rivals = table[table[column].notna()]
        keys = ["task", "pipeline_stage", *within]
        last = rivals["end_s"].groupby(numbered(rivals, *keys)).transform("idxmax")
        table = table.drop(rivals.index[rivals[column] != rivals[column][last].to_numpy()])
    return table


def _travels(
    run: Run, routes: Routes, spans: pd.DataFrame, own: pd.DataFrame
) -> tuple[pd.Series, Array]:
    def way(node: str, to_node: str, gateway: str | None) -> Way:
        gateway = gateway or (to_node if node in routes.devices else node)
        first, last = (gateway if end in routes.devices else end for end in (node, to_node))
        if (node, to_node) in routes.legs:
            return routes.legs[node, to_node]
        # Without events, one span stands for a whole route.
        ways = [routes.access(node, first)] if node in routes.devices else []
        ways += [routes.between(first, last)] if first != last else []
        ways += [routes.access(to_node, last, is_up=False)] if to_node in routes.devices else []
        return ways[0] if len(ways) == 1 else joined(ways)

    piece, ends = spans["stage"], spans[["node", "to_node"]].assign(gateway=own["gateway"])
    if run.has("events"):  # events name a cell as one of the ends, and the task's may have changed
        ends["gateway"] = None
    codes, unique = distinct(ends)
    ways = pd.DataFrame([way(*key) for key in unique]).drop(columns="things")
    names = ways.pop("resource").to_numpy(object)
    ways = ways.iloc[codes].set_index(spans.index)
    # The offloaded parts of a split task cross the air as one.
    is_shared = (piece == "uplink") & ~spans["returning"] & spans["pipeline_stage"].isna()
    bits = np.fmax(spans["bits"], own["size_bits"] * (1 - own["on_device"]) * is_shared)
    ends_on_air = [end in routes.devices and not run.graph[end] for _, end, _ in unique]
    on_air = (piece == "uplink") | np.array(ends_on_air)[codes]
    s_per_bit = ways["s_per_bit"] + (1 / own["uplink_bps"]).where(on_air, 0)
    return ways["latency_s"] + bits * s_per_bit, names[codes]


def _computations(
    routes: Routes, work: Work, spans: pd.DataFrame, own: pd.DataFrame
) -> tuple[pd.Series, Array]:
    def speed_hz(node: str, task_class: str, stage: object) -> float:
        column = work.column.get(node)
        speedup = 1.0 if column is None else work.needs(task_class, stage).speedups[column]
        return float(routes.cpus[node][1] * speedup) or np.nan

    node = spans["node"]
    keys = spans[["node"]].assign(task_class=own["task_class"], stage=spans["pipeline_stage"])
    codes, unique = distinct(keys)
    place = np.select([node.isin(routes.devices), node == "cloud"], ["device", "cloud"], "server")
    tier = spans["part"].astype(object).fillna(pd.Series(place, spans.index))
    shares = own["on_device"], own["in_cloud"], 1 - own["on_device"] - own["in_cloud"]
    share = np.select([tier == "device", tier == "cloud", tier == "server"], shares, 1.0)
    is_whole = spans["pipeline_stage"].notna() | (share < 1e-9)
    cycles = spans["cycles"] * np.where(is_whole, 1.0, share)
    names = np.array([cpu_name(key[0]) for key in unique], object)
    return cycles / np.array([speed_hz(*key) for key in unique])[codes], names[codes]


def _had_room(work: Work, spans: pd.DataFrame, own: pd.DataFrame) -> Bools:
    """A scheduler that holds work back from a full CPU only keeps that CPU's queue."""
    hosts = np.array(spans["node"].map(work.column), np.int64)
    rows = zip(own["task_class"], spans["pipeline_stage"], hosts, strict=True)
    cycles = spans["cycles"].to_numpy() / [work.needs(*key).speedups[host] for *key, host in rows]
    load = work.loads_at(hosts, spans["start_s"].to_numpy())
    has_room: Bools = work.speed_hz(hosts, load, cycles) >= work.core_hz[hosts]
    return has_room


def _queues(routes: Routes, table: pd.DataFrame, own: pd.DataFrame, used: pd.Series) -> pd.Series:
    """A wait is for what comes next. If nothing came, its place and its part tell what that was."""
    next_used = used.groupby(
        numbered(table, "task", "pipeline_stage", "part", "from_stage")
    ).bfill()
    node = table["node"].astype(object)
    is_on_device = node.isin(routes.devices)
    for_air = table["returning"] | table["from_stage"].notna()
    for_air |= is_on_device & (table["part"] != "device")
    cell = own["gateway"].astype(object).where(is_on_device, node)
    is_open = next_used.isna() & (table["stage"] == "wait")
    names = cell[is_open].map(cell_name).where(for_air, node[is_open].map(cpu_name))
    return next_used.fillna(names.astype(object))
