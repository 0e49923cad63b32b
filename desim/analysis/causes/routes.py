"""The paths through a plant, and how long data takes on each of them alone."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from operator import mul
from typing import NamedTuple

import numpy as np

from ...trace import codes
from ...trace.codes import NONE
from ...trace.run import Run
from ..events import of_kind
from ..names import names_of, once_per_run
from ..outages import Element, element_of
from ..reading import chunks, read
from ..readings import may_be_refitted, readings, resource_of
from ..table import Groups, Table, filled, find, pick
from .down import Down
from .search import Search

_NODES_TO_KEEP = 3_000_000  # in all searches together, at 17 bytes each
_SIZES_TO_AVERAGE = 1_000_000


class Path(NamedTuple):
    """One link or cell, or several in a row. `resource` names the busiest.

    `slowdown` is how much longer it takes with only the capacity that was spare on average.
    """

    elements: tuple[Element, ...] = ()  # all that must be up
    latency_s: float = 0.0
    s_per_bit: float = 0.0
    slowdown: float = 1.0
    utilisation: float = -1.0
    resource: str | None = None


def joined(paths: Iterable[Path]) -> Path:
    paths = [Path(), *paths]
    elements, latencies_s, times_s, slowdowns, utilisations, _ = zip(*paths, strict=True)
    s_per_bit, busiest = sum(times_s), paths[utilisations.index(max(utilisations))]
    return Path(
        tuple(dict.fromkeys(chain(*elements))),
        sum(latencies_s),
        s_per_bit,
        sum(map(mul, times_s, slowdowns)) / s_per_bit if s_per_bit else 1.0,
        busiest.utilisation,
        busiest.resource,
    )


class Routes:
    """The plant's hardware, by the numbers of its nodes.

    A CPU or a link that changed during the run counts with the most that it ever had. `hops` has
    each way of a link or a cell by its ends, of which the devices' end of a cell is NONE.
    """

    def __init__(self, run: Run) -> None:
        self._graph, self.nodes = run.graph, names_of(run).nodes
        table = _at_their_peaks(run, readings(run))
        cpus = table[is_cpu := table.node == table.to_node]
        self.capacity_hz, self.core_hz, self.utilisation = np.zeros((3, len(self.nodes.names)))
        self.capacity_hz[cpus.node], self.core_hz[cpus.node] = cpus.capacity, cpus.cap
        self.utilisation[cpus.node] = cpus.utilisation
        self.hops = dict(self._hops(table[~is_cpu | self.nodes.is_host(table.node)]))

        relays = self.nodes.first_device
        links = {
            (a, b): hop
            for (a, b), hop in self.hops.items()
            if a != b and 0 <= a < relays and 0 <= b < relays
        }
        bits, counts_hops = _mean_size_bits(run), run.scenario.links.routing == "hops"
        self._steps: list[list[tuple[int, float]]] = [[] for _ in range(relays)]
        for (a, b), hop in links.items():
            if a != self.nodes.cloud:  # it relays nothing
                cost = 1.0 if counts_hops else hop.latency_s + hop.s_per_bit * bits
                self._steps[a].append((b, cost))
        self.least_latency_s = min((hop.latency_s for hop in links.values()), default=math.inf)
        self.least_s_per_bit = min((hop.s_per_bit for hop in links.values()), default=0.0)
        self._search = lru_cache(max(_NODES_TO_KEEP // relays, 1))(self._search_from)

    def by_distance(self, start: int, down: Down) -> Iterator[int]:
        """The relays that can be reached, the nearest first."""
        return self._search(start, down).nearest_first()

    def relays_on(self, start: int, end: int, down: Down = frozenset()) -> list[int]:
        """The route from one relay to another, both included. It is empty if there is none."""
        if start == self.nodes.cloud and end != start:  # one search then serves both ways
            return self.relays_on(end, start, down)[::-1]
        return self._search(start, down).path_to(end)

    def between(self, start: int, end: int, down: Down = frozenset()) -> Path:
        """From one relay to another. Without a route, it takes for ever."""
        relays = self.relays_on(start, end, down)
        hops = [self.hops[hop] for hop in pairwise(relays)]
        return joined([Path((self.nodes[start],), 0.0 if relays else math.inf), *hops])

    def times(self, start: int, end: int) -> tuple[float, float]:
        """The `latency_s` and `s_per_bit` of `between` as the plant was built, but far sooner."""
        relays, latency_s, s_per_bit = self.relays_on(start, end), 0.0, 0.0
        for hop in map(self.hops.__getitem__, pairwise(relays)):
            latency_s, s_per_bit = latency_s + hop.latency_s, s_per_bit + hop.s_per_bit
        return latency_s if relays else math.inf, s_per_bit

    def access(self, device: int, gateway: int, *, is_up: bool = True) -> Path:
        """A device's cable, or its cell. On the air, the time for a bit is the task's own."""
        cable, cell = (device, gateway), (NONE, gateway)
        if not is_up:
            cable, cell = cable[::-1], cell[::-1]
        return self.hops.get(cable) or self.hops.get(cell) or Path((self.nodes[gateway],))

    def gateway_of(self, node: int) -> int:
        """As the plant was built. A relay is its own."""
        if node < self.nodes.first_device:
            return node
        return self.nodes.number(str(self._graph.nodes[self.nodes[node]]["home"]))

    def _hops(self, table: Table) -> Iterator[tuple[tuple[int, int], Path]]:
        columns = table.only("node", "to_node", "capacity", "cap", "latency_s", "utilisation")
        for a, b, capacity, cap, latency_s, utilisation in columns.rows():
            node, to_node = self.nodes[a], self.nodes[b]
            kind, resource = resource_of(node, to_node)
            link = element_of(node, to_node) if kind == "link" else None
            elements = tuple(dict.fromkeys(own for own in (node, link, to_node) if own is not None))
            slowdown = max(cap / capacity / max(1 - utilisation, 1e-9), 1) if capacity else 1
            s_per_bit = 1 / capacity if link else 0.0
            yield (a, b), Path(elements, latency_s, s_per_bit, slowdown, utilisation, resource)

    def _search_from(self, start: int, down: Down) -> Search:
        def live_steps(node: int) -> list[tuple[int, float]]:
            return [
                (end, cost)
                for end, cost in self._steps[node]
                if down.isdisjoint(self.hops[node, end].elements)
            ]

        return Search(start, len(self._steps), live_steps if down else self._steps.__getitem__)


@once_per_run
def routes_of(run: Run) -> Routes:
    """The same for every view of a run, so that they share its searches."""
    return Routes(run)


def _mean_size_bits(run: Run) -> float:
    """Of the first tasks. Routes are the fastest for data of that size."""
    sizes, count = [], 0
    for tasks in chunks(run, "tasks", ["size_bits"]):
        sizes.append(tasks.size_bits)
        if (count := count + len(tasks)) >= _SIZES_TO_AVERAGE:
            break
    return max(float(np.concatenate(sizes).sum()) / max(count, 1), 1)


def _at_their_peaks(run: Run, table: Table) -> Table:
    """The same readings with the most capacity that each resource had, and with no NaN."""
    capacity = table.capacity
    if may_be_refitted(run):
        peaks, rows = _peak_capacities(run), _either_way(table)
        capacity = np.fmax(capacity, pick(peaks.capacity, find(rows, peaks, "node", "to_node")))
    return table.assign(
        capacity=capacity,
        cap=np.minimum(table.cap, capacity),
        latency_s=filled(table.latency_s, 0),
        utilisation=filled(table.utilisation, 0),
    )


def _peak_capacities(run: Run) -> Table:
    graph, nodes = run.graph, names_of(run).nodes
    built = [(name, name, hz) for name, hz in graph.nodes(data="cpu_hz", default=0.0)]
    starts, ends, capacities = zip(*built, *graph.edges(data="rate_bps"), strict=True)
    columns = ["node", "to_node", "capacity"]
    changes = read(run, "events", columns, lambda e: of_kind(e, codes.NEW_CPU, codes.NEW_RATE))
    to_node = np.where(changes.to_node == NONE, changes.node, changes.to_node)
    table = Table(
        node=np.append(nodes.numbers(starts), changes.node),
        to_node=np.append(nodes.numbers(ends), to_node),
        capacity=np.append(capacities, changes.capacity),
    )
    table = _either_way(table)
    return table[Groups(table.node, table.to_node).largest(table.capacity)]


def _either_way(table: Table) -> Table:
    ends = table.node, table.to_node
    return table.assign(node=np.minimum(*ends), to_node=np.maximum(*ends))
