"""The ways through a plant, and how long data takes on each of them alone."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ..._plumbing.arrays import Floats, Ints
from ...scenario.topology import nodes_of
from ...trace.run import Run
from ..downtimes import Thing, thing_of
from ..links import may_be_refitted
from ..readings import readings

Down = frozenset[Thing]


class Way(NamedTuple):
    """One CPU, link or cell, or several in a row. `resource` names the busiest.

    `slowdown` is how much longer it takes with only the capacity that was spare on average.
    """

    things: tuple[Thing, ...] = ()  # all that must be up
    latency_s: float = 0.0
    s_per_bit: float = 0.0
    slowdown: float = 1.0
    utilisation: float = -1.0
    resource: str | None = None


def joined(ways: Iterable[Way]) -> Way:
    ways = [Way(), *ways]
    s_per_bit = sum(way.s_per_bit for way in ways)
    busy_s_per_bit = sum(way.s_per_bit * way.slowdown for way in ways)
    busiest = max(ways, key=lambda way: way.utilisation)
    return busiest._replace(
        things=tuple(dict.fromkeys(thing for way in ways for thing in way.things)),
        latency_s=sum(way.latency_s for way in ways),
        s_per_bit=s_per_bit,
        slowdown=busy_s_per_bit / s_per_bit if s_per_bit else 1.0,
    )


class Routes:
    """A CPU or a link that changed during the run counts with the most that it ever had."""

    def __init__(self, run: Run) -> None:
        self._graph, self.devices = run.graph, set(nodes_of(run.graph, "device"))
        self.relays = [node for node in run.graph if node not in self.devices]
        self.relays += ["cloud"] * bool(run.scenario.cloud)
        self._index = {name: number for number, name in enumerate(self.relays)}
        self.cpus: dict[str, tuple[float, float]] = {}  # the capacity, and the most for one task
        self.legs: dict[tuple[str | None, str | None], Way] = {}
        self._read_legs(run)
        links = [(a, b) for a, b in self.legs if a != b and a in self._index and b in self._index]
        self._ends = np.array([[self._index[end] for end in link] for link in links], np.int32)
        self._ends = self._ends.reshape(-1, 2)
        legs = [self.legs[link] for link in links]
        self._link_things = [leg.things for leg in legs]
        mean_bits = next(run.chunks("tasks", ["size_bits"]))["size_bits"].mean()
        times_s = np.array([leg.latency_s + leg.s_per_bit * max(mean_bits, 1) for leg in legs])
        self._costs = np.ones(len(legs)) if run.scenario.links.routing == "hops" else times_s
        self.least_latency_s = min((leg.latency_s for leg in legs), default=math.inf)
        self.least_s_per_bit = min((leg.s_per_bit for leg in legs), default=0.0)
        self._search = lru_cache(256)(self._search_from)

    def by_distance(self, start: str, down: Down) -> list[str]:
        """The relays that can be reached, the nearest first."""
        costs = self._search(start, down)[0]
        return [self.relays[n] for n in costs.argsort(kind="stable")[: np.isfinite(costs).sum()]]

    def between(self, start: str, end: str, down: Down = frozenset()) -> Way:
        """From one relay to another. Without a route, it takes for ever."""
        if start == "cloud" and end != start:  # one search then serves both ways
            path = self._path(end, start, down)[::-1]
        else:
            path = self._path(start, end, down)
        hops = (self.legs[hop] for hop in pairwise(path))
        return joined([Way((start,), 0.0 if path else math.inf), *hops])

    def access(self, device: str, gateway: str, *, is_up: bool = True) -> Way:
        """A device's cable, or its cell. On the air, the time for a bit is the task's own."""
        ends = (device, gateway) if is_up else (gateway, device)
        return self.legs.get(ends) or self.legs.get(
            (None, gateway) if is_up else (gateway, None), Way((gateway,))
        )

    def gateway_of(self, node: str) -> str:
        """As the plant was built."""
        return str(self._graph.nodes[node]["home"]) if node in self.devices else node

    def _read_legs(self, run: Run) -> None:
        table, peaks = readings(run), _peak_capacities(run)
        table = table.fillna({"latency_s": 0, "utilisation": 0})
        ends = table[["node", "to_node"]].astype(object).where(lambda own: own.notna(), None)
        columns = ["kind", "resource", "capacity", "cap", "latency_s", "utilisation"]
        for (a, b), row in zip(ends.to_numpy().tolist(), table[columns].to_numpy(), strict=True):
            kind, resource, last, cap, latency_s, utilisation = row
            thing = thing_of(a or b, b if kind == "link" else None)
            capacity = max(last, peaks.get(thing, 0.0))
            cap = min(cap, capacity)
            slowdown = max(cap / capacity / max(1 - utilisation, 1e-9), 1) if capacity else 1
            things = tuple(dict.fromkeys(own for own in (a, thing, b) if own is not None))
            s_per_bit = 1 / capacity if kind == "link" else 0.0
            self.legs[a, b] = Way(things, latency_s, s_per_bit, slowdown, utilisation, resource)
            if kind == "cpu":
                self.cpus[a] = capacity, cap

    def _path(self, start: str, end: str, down: Down) -> list[str]:
        before, path = self._search(start, down)[1], [self._index[end]]
        while before[path[-1]] >= 0:
            path.append(before[path[-1]])
        return [self.relays[n] for n in reversed(path)] if path[-1] == self._index[start] else []

    def _search_from(self, start: str, down: Down) -> tuple[Floats, Ints]:
        source, size = self._index[start], len(self.relays)
        usable = self._ends[:, 0] != self._index.get("cloud", -1)  # it relays nothing
        if down:
            usable &= np.array([down.isdisjoint(things) for things in self._link_things], bool)
        starts, ends = self._ends[usable].T
        links = csr_array((self._costs[usable], (starts, ends)), shape=(size, size))
        costs, before = dijkstra(links, indices=[source], return_predecessors=True)
        return costs[0], before[0].astype(np.int64)


def _peak_capacities(run: Run) -> dict[Thing, float]:
    if not may_be_refitted(run):
        return {}
    peaks: dict[Thing, float] = {n: own.get("cpu_hz", 0.0) for n, own in run.graph.nodes.items()}
    peaks |= {thing_of(a, b): own["rate_bps"] for a, b, own in run.graph.edges(data=True)}
    changes = run.read("events", ["node", "to_node", "capacity"], kind=["new_cpu", "new_rate"])
    most = changes.groupby(["node", "to_node"], observed=True, dropna=False).max().reset_index()
    for node, to_node, capacity in most.to_numpy().tolist():
        thing = thing_of(node, to_node)
        peaks[thing] = max(peaks.get(thing, 0.0), capacity)
    return peaks
