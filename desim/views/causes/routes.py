"""The ways through a plant, and how long data takes on each of them alone."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from operator import mul
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...scenario.topology import nodes_of
from ...trace.run import Run
from ..downtimes import Thing, thing_of
from ..links import may_be_refitted
from ..readings import readings
from .search import Search

Down = frozenset[Thing]
_NODES_TO_KEEP = 3_000_000  # in all searches together, at 17 bytes each
_ROUTES: "WeakKeyDictionary[Run, Routes]" = WeakKeyDictionary()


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
    things, latencies_s, times_s, slowdowns, utilisations, _ = zip(*ways, strict=True)
    s_per_bit, busiest = sum(times_s), ways[utilisations.index(max(utilisations))]
    return Way(
        tuple(dict.fromkeys(chain(*things))),
        sum(latencies_s),
        s_per_bit,
        sum(map(mul, times_s, slowdowns)) / s_per_bit if s_per_bit else 1.0,
        busiest.utilisation,
        busiest.resource,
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
        legs = [self.legs[link] for link in links]
        bits = max(next(run.chunks("tasks", ["size_bits"]))["size_bits"].mean(), 1)
        counts_hops = run.scenario.links.routing == "hops"
        self._steps: list[list[tuple[int, float]]] = [[] for _ in self.relays]
        for (a, b), leg in zip(links, legs, strict=True):
            if a != "cloud":  # it relays nothing
                cost = 1.0 if counts_hops else float(leg.latency_s + leg.s_per_bit * bits)
                self._steps[self._index[a]].append((self._index[b], cost))
        self.least_latency_s = min((leg.latency_s for leg in legs), default=math.inf)
        self.least_s_per_bit = min((leg.s_per_bit for leg in legs), default=0.0)
        self._search = lru_cache(max(_NODES_TO_KEEP // len(self.relays), 1))(self._search_from)

    def by_distance(self, start: str, down: Down) -> Iterator[str]:
        """The relays that can be reached, the nearest first."""
        return (self.relays[number] for number in self._search(start, down).nearest_first())

    def between(self, start: str, end: str, down: Down = frozenset()) -> Way:
        """From one relay to another. Without a route, it takes for ever."""
        if start == "cloud" and end != start:  # one search then serves both ways
            path = self.path(end, start, down)[::-1]
        else:
            path = self.path(start, end, down)
        hops = [self.legs[hop] for hop in pairwise(path)]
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

    def path(self, start: str, end: str, down: Down) -> list[str]:
        """The relays on the way, both ends included. It is empty without a route."""
        return [self.relays[n] for n in self._search(start, down).path_to(self._index[end])]

    def _search_from(self, start: str, down: Down) -> Search:
        def live_steps(node: int) -> list[tuple[int, float]]:
            return [
                (end, cost)
                for end, cost in self._steps[node]
                if down.isdisjoint(self.legs[self.relays[node], self.relays[end]].things)
            ]

        steps = live_steps if down else self._steps.__getitem__
        return Search(self._index[start], len(self.relays), steps)


def routes_of(run: Run) -> Routes:
    """The same for every view of a run, so that they share its searches."""
    if run not in _ROUTES:
        _ROUTES[run] = Routes(run)
    return _ROUTES[run]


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
