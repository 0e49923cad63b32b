"""The servers that are worth a look from each home, and the way to each."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

import desim

from .accounts import Account


class Way(NamedTuple):
    """Costs are those of a task that has the way to itself. `links` are those it may share."""

    per_bit: float
    fixed: float
    links: tuple[Account, ...]


Ways = dict[int, Way]  # by target


class _Memory:
    """The ways from each home, in one state of the network and at these rates to the cloud."""

    cloud_bps: list[float] | None = None
    ways: dict[int, Ways]


class Candidates:
    def __init__(self, system: desim.SystemView, nearest: int) -> None:
        self._nearest = nearest
        self._contended = system.scenario.links.contention
        self._price = system.scenario.objective.prices[1]
        cloud = system.scenario.cloud
        self._cloud_varies = bool(cloud and cloud.rate_changes_every)
        self._cloud_bps: list[float] = []
        self._links: dict[tuple[int, int], Account] = {}

    def ways(self, homes: list[int], system: desim.SystemView) -> dict[int, Ways]:
        if self._cloud_varies and (rates := system.cloud_bps.tolist()) != self._cloud_bps:
            self._cloud_bps, self._links = rates, {}
        memory = system.remember(self, _Memory)
        if memory.cloud_bps is not self._cloud_bps:
            memory.cloud_bps, memory.ways = self._cloud_bps, {}
        known = memory.ways
        if missing := sorted(set(homes) - known.keys()):
            hops = system.hops[missing]
            # Among equally near servers, the faster come first.
            order = np.argsort(hops - system.cpu_hz / (2 * system.cpu_hz.max()), kind="stable")
            for home, servers in zip(missing, order[:, : self._nearest].tolist(), strict=True):
                paths = ((server, system.path(home, server)) for server in servers)
                known[home] = {server: self._way(*path) for server, path in paths if path}
                if known[home] and system.cloud_cpu_hz:
                    line = (system.cloud_bps.item(home),), system.cloud_latency_s.item(home)
                    known[home][desim.CLOUD] = self._way((home, desim.CLOUD), *line)
        return known

    def _way(self, nodes: tuple[int, ...], rates_bps: tuple[float, ...], latency_s: float) -> Way:
        links = []
        for hop, rate in zip(pairwise(nodes), rates_bps, strict=True):
            if self._contended:
                if hop not in self._links:
                    self._links[hop] = Account(rate, rate, self._price)
                links.append(self._links[hop])
        per_bit = sum(self._price / rate for rate in rates_bps)
        return Way(per_bit, self._price * latency_s, tuple(links))
