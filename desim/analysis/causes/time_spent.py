"""Divides a task's time into what it needed where it ran, and what held it up there."""

import numpy as np

from ..._plumbing.arrays import Array, Bools, Floats, Ints
from ...trace import codes
from ...trace.codes import NONE
from ...trace.run import Run
from ..names import Nodes, Vocabulary, cell_name, cpu_name
from ..spans import COMPUTE, HOP, UPLINK, WAIT, spans_of
from ..table import Groups, Table, distinct, filled, find, pick
from .routes import Path, Routes, joined, routes_of
from .work import Work

_OF_THE_TASK = (
    *("task_class", "gateway", "size_bits", "on_device", "in_cloud", "uplink_bps"),
    *("outcome", "dropped_s"),
)


def time_spent(run: Run, work: Work, tasks: Table, chains: Table) -> Table:
    """A row for each task, about its last attempt along its critical path.

    `alone_s` is what that would have taken with nothing else in the plant. `held_s` is the rest of
    its time at CPUs, links and cells, of which most was at `resource`. `undecided_s` is the time
    for which it had no place or the scheduler held it back, most of it from `undecided_at_s`. It
    was placed at `placed_s`, and a reroute added `detour_s` to its `alone_s`.
    """
    routes, resources = routes_of(run), Vocabulary()
    spans = _critical(spans_of(run, tasks), tasks, chains)
    spans = spans.assign(**vars(tasks.only(*_OF_THE_TASK)[spans.row]))
    length_s, is_wait = spans.end_s - spans.start_s, spans.piece == WAIT
    computes, travels = spans.piece == COMPUTE, ~is_wait & (spans.piece != COMPUTE)
    alone_s, resource = np.zeros(len(spans)), np.full(len(spans), NONE)
    if travels.any():
        alone_s[travels], resource[travels] = _travels(run, spans[travels], resources)
    if computes.any():
        alone_s[computes] = _computing_alone_s(routes, work, spans[computes])
        resource[computes] = _cpus(routes.nodes, spans.node[computes], resources)
    # Work that was dropped midway would have needed more than it got.
    alone_s = np.where((alone_s < length_s) | (spans.end_s >= spans.dropped_s), alone_s, length_s)
    is_undecided = np.zeros(len(spans), bool)
    if run.has("events"):
        is_undecided = _is_undecided(routes, work, spans)
        if (is_queued := is_wait & ~is_undecided).any():
            resource[is_queued] = _queues(routes.nodes, spans, resource, is_queued, resources)
    excess_s = np.maximum(length_s - alone_s, 0)
    spans = spans.assign(
        alone_s=alone_s,
        held_s=np.where(is_undecided, 0, excess_s),
        undecided_s=np.where(is_undecided, excess_s, 0),
        placed_s=np.where(is_undecided, np.nan, spans.start_s),
        has_left=travels | ~routes.nodes.is_device(spans.node),
        resource=resource,
    )
    by_task = Groups(spans.row)
    group = find(tasks, spans.only("task")[by_task.firsts], "task")
    sums = ("alone_s", "held_s", "undecided_s", "has_left")
    return Table(
        **{name: pick(by_task.sums(getattr(spans, name)), group, 0) for name in sums},
        placed_s=pick(spans.placed_s[by_task.largest(-spans.placed_s)], group),
        undecided_at_s=pick(spans.start_s[by_task.largest(spans.undecided_s)], group),
        resource=pick(_held_longest_at(spans, resources), group, ""),
        detour_s=_detours_s(routes, spans, tasks),
    )


def _critical(spans: Table, tasks: Table, chains: Table) -> Table:
    """The spans that weren't thrown away, of the parts, stages and inputs that ended last.

    Each has the `row` of its task, and the `cycles` of its task or its stage.
    """
    row, step = tasks.task.searchsorted(spans.task), find(spans, chains, "task", "stage")
    # All that a dropped task did is lost, and only what came before a setback was lost to that.
    is_last_try = spans.start_s >= filled(tasks.setback_s, 0)[row]
    counts = ~spans.lost | (~np.isnan(tasks.dropped_s)[row] & is_last_try)
    counts &= (step != NONE) | (spans.stage == NONE)
    for name, within in ((spans.part, []), (spans.from_stage, [spans.part])):
        rivals = np.flatnonzero(counts & (name != NONE))
        groups = Groups(*(key[rivals] for key in (row, spans.stage, *within)))
        last = rivals[groups.largest(spans.end_s[rivals])]
        counts[rivals] = name[rivals] == name[last][groups.number]
    return spans.assign(row=row, cycles=pick(chains.cycles, step))[counts]


def _travels(run: Run, spans: Table, resources: Vocabulary) -> tuple[Floats, Ints]:
    """How long each would have taken alone, and its busiest link or cell."""
    routes = routes_of(run)
    nodes = routes.nodes

    def path(node: int, to_node: int, gateway: int) -> Path:
        if (node, to_node) in routes.hops:
            return routes.hops[node, to_node]
        # Without events, one span stands for a whole route.
        goes_up, goes_down = node >= nodes.first_device, to_node >= nodes.first_device
        if gateway == NONE:
            gateway = to_node if goes_up else node
        first, last = gateway if goes_up else node, gateway if goes_down else to_node
        paths = [routes.access(node, first)] if goes_up else []
        paths += [routes.between(first, last)] if first != last else []
        paths += [routes.access(to_node, last, is_up=False)] if goes_down else []
        return paths[0] if len(paths) == 1 else joined(paths)

    # Events name a cell as one of the ends, and the task's may have changed.
    gateway = np.full(len(spans), NONE) if run.has("events") else spans.gateway
    rows, ends = distinct(nodes.alike(spans.node), nodes.alike(spans.to_node), gateway)
    paths = [path(*own) for own in ends]
    latency_s, s_per_bit = np.array([(own.latency_s, own.s_per_bit) for own in paths])[rows].T
    # The offloaded parts of a split task cross the air as one.
    is_shared = (spans.piece == UPLINK) & ~spans.returning & (spans.stage == NONE)
    bits = np.fmax(spans.bits, spans.size_bits * (1 - spans.on_device) * is_shared)
    on_air = (spans.piece == UPLINK) | nodes.is_wireless(spans.to_node)
    alone_s = latency_s + bits * (s_per_bit + np.where(on_air, 1 / spans.uplink_bps, 0))
    return alone_s, resources.numbers(own.resource for own in paths)[rows]


def _computing_alone_s(routes: Routes, work: Work, spans: Table) -> Floats:
    node, nodes = spans.node, routes.nodes
    is_device = nodes.is_device(node)
    speedup = np.where(is_device, 1.0, work.speedups(spans, np.where(is_device, NONE, node)))
    speed_hz = routes.core_hz[node] * speedup
    tiers = [codes.DEVICE_PART, codes.CLOUD_PART, codes.SERVER_PART]
    place = np.select([is_device, node == nodes.cloud, ~is_device], tiers)
    tier = np.where(spans.part == NONE, place, spans.part)
    shares = [spans.on_device, spans.in_cloud, 1 - spans.on_device - spans.in_cloud]
    share = np.select([tier == own for own in tiers], shares, 1.0)
    cycles = spans.cycles * np.where((spans.stage != NONE) | (share < 1e-9), 1.0, share)
    alone_s: Floats = cycles / np.where(speed_hz > 0, speed_hz, np.nan)
    return alone_s


def _cpus(nodes: Nodes, node: Array, resources: Vocabulary) -> Ints:
    rows, different = distinct(node)
    return resources.numbers(cpu_name(nodes[own]) for (own,) in different)[rows]


def _is_undecided(routes: Routes, work: Work, spans: Table) -> Bools:
    """Whether each span's task had no place yet, or the scheduler held it back."""
    is_held = spans.kind == codes.HELD
    is_undecided: Bools = is_held | ((spans.piece == WAIT) & (spans.part == NONE))
    # A scheduler that holds work back from a full CPU only keeps that CPU's queue.
    if (at_a_host := is_held & routes.nodes.is_host(spans.node)).any():
        held = spans[at_a_host]
        cycles = held.cycles / work.speedups(held, held.node)
        speed_hz = work.speed_hz(held.node, work.loads_at(held.node, held.start_s), cycles)
        is_undecided[at_a_host] = speed_hz >= routes.core_hz[held.node]
    # A device that computes below its full load has had its clock turned down.
    is_undecided |= routes.nodes.is_device(spans.node) & (spans.load < 1 - 1e-9)
    return is_undecided


def _queues(
    nodes: Nodes, spans: Table, used: Ints, is_queued: Bools, resources: Vocabulary
) -> Ints:
    """A wait is for what comes next. If nothing came, its place and its part tell what that was."""
    chains = Groups(spans.row, spans.stage, spans.part, spans.from_stage)
    awaited = pick(used, chains.next(used != NONE)[is_queued], NONE)
    last = spans[np.flatnonzero(is_queued)[awaited == NONE]]
    is_on_device = nodes.is_device(last.node)
    for_air = last.returning | (last.from_stage != NONE)
    for_air |= is_on_device & (last.part != codes.DEVICE_PART)
    rows, waits = distinct(np.where(for_air & is_on_device, last.gateway, last.node), for_air)
    names = (cell_name(nodes[node]) if air else cpu_name(nodes[node]) for node, air in waits)
    awaited[awaited == NONE] = resources.numbers(names)[rows]
    return awaited


def _held_longest_at(spans: Table, resources: Vocabulary) -> Array:
    """For each task that has spans, a resource's name or "". Of equals, it is the first by name."""
    rank = np.append(np.argsort(np.argsort(resources.names)), len(resources.names))
    held = Groups(spans.row, rank[spans.resource])
    longest = held.firsts[Groups(spans.row[held.firsts]).largest(held.sums(spans.held_s))]
    return np.array([*resources.names, ""], object)[spans.resource[longest]]


def _detours_s(routes: Routes, spans: Table, tasks: Table) -> Floats:
    """For rerouted tasks without stages, how much longer their hops took alone than as built."""
    is_wired = ~routes.nodes.is_device(spans.node) & ~routes.nodes.is_device(spans.to_node)
    is_rerouted = (spans.outcome == codes.REROUTED) & (spans.stage == NONE)
    hops = spans.only("task", "returning", "node", "to_node", "bits", "alone_s")
    hops = hops[is_rerouted & is_wired & (spans.piece == HOP)]
    trips = Groups(hops.task, hops.returning)
    first = hops[trips.firsts]
    rows, ends = distinct(first.node, hops.to_node[trips.lasts])
    latency_s, s_per_bit = np.array([routes.times(*own) for own in ends]).reshape(-1, 2)[rows].T
    longer_s = np.maximum(trips.sums(hops.alone_s) - (latency_s + s_per_bit * first.bits), 0)
    by_task = Groups(first.task)
    return pick(by_task.sums(longer_s), find(tasks, first[by_task.firsts], "task"))
