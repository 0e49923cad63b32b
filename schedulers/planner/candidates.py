"""The places that are worth a look for each kind of work from each node, and their ways."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from desim import CLOUD, HostView, Route, SystemView, Tasks
from desim.api.risk import Risk

from .accounts import Account, ServerAccount


@final
class Way:
    """Costs are those of a task that has the way to itself. `links` are those that it may share."""

    def __init__(
        self, host: ServerAccount, speedup: float, per_bit: float, fixed: float, links: vec[Account]
    ) -> None:
        self.host: Final = host
        self.cycle_ratio: Final = 1 / speedup  # the host's cycles for each of the task's
        self.per_bit: Final = per_bit
        self.fixed: Final = fixed
        self.links: Final = links


@final
class Ways:
    """The ways to servers, the most promising first, and then any to the cloud."""

    def __init__(self, ways: vec[Way], cloud_rates_bps: tuple[float, ...] = ()) -> None:
        self.all: Final = ways
        self.cloud_rates_bps: Final = cloud_rates_bps  # when these were found
        self.checked_at: i64 = -1  # the number of a batch

    def to_place(self, place: i64) -> Way | None:
        for way in self.all:
            if way.host.target == place:
                return way
        return None

    def to(self, host: ServerAccount) -> Way | None:
        for way in self.all:
            if way.host is host:
                return way
        return None


@final
class Candidates:
    """Finds the ways during one run, and keeps them for as long as they hold."""

    def __init__(self, system: SystemView, risk: Risk, nearest: i64) -> None:
        self._system: Final = system
        self._risk: Final = risk
        self._nearest: Final = nearest
        self._contended: Final[bool] = system.scenario.links.contention
        self._price: Final[float] = system.scenario.objective.prices[1]
        self._hosts: Final[dict[int, ServerAccount]] = {}
        self._links: Final[dict[tuple[int, int], Account]] = {}
        self._known: dict[int, Ways] = {}
        self._batch: i64 = 0
        self._has_cloud: Final = system.cloud is not None
        self._nodes: Final[i64] = len(system.node_names)
        self._speedups: Final[dict[int, dict[float, int]]] = {}
        self.none: Final = Ways(vec[Way]())

    def refresh(self) -> None:
        """Call this before each batch."""
        self._known = self._system.remember(self, dict)
        self._batch += 1

    def ways(self, tasks: Tasks, index: i64) -> Ways:
        """Those from a task's gateway, whether or not its own cable is up."""
        gateway = tasks.gateway_at(index)
        key = tasks.kind_at(index) * self._nodes + gateway
        ways = self._known.get(key)
        if ways is None or (self._has_cloud and ways.checked_at != self._batch):
            # The rate to the cloud may vary, though nothing else has changed.
            path = self._system.path(gateway, CLOUD)
            rates_bps = () if path is None else path.rates_bps
            if ways is None or ways.cloud_rates_bps != rates_bps:
                found = vec[Way](self._find(tasks, index, gateway))
                ways = self._known[key] = Ways(found, rates_bps)
            ways.checked_at = self._batch
        return ways

    def around(self, tasks: Tasks, index: i64, origin: i64) -> Ways:
        """A stage's places near `origin`. The ways cost nothing, since its inputs differ."""
        system = self._system
        key = ~(tasks.kind_at(index) * self._nodes + origin)
        ways = self._known.get(key)
        if ways is None:
            hosts = self._servers(tasks, index, origin)
            if system.cloud is not None and system.permits(tasks, index, CLOUD):
                hosts.append((self._host(CLOUD, system.cloud), 1.0))
            free = [Way(host, speedup, 0.0, 0.0, vec[Account]()) for host, speedup in hosts]
            ways = self._known[key] = Ways(vec[Way](free))
        usable = [way for way in ways.all if system.allows(tasks, index, way.host.target)]
        return ways if len(usable) == len(ways.all) else Ways(vec[Way](usable))

    def _find(self, tasks: Tasks, index: i64, gateway: i64) -> list[Way]:
        system, ways = self._system, []
        for host, speedup in self._servers(tasks, index, gateway):
            path = system.path(gateway, host.target)
            assert path is not None
            ways.append(self._way(host, speedup, path))
        cloud, path = system.cloud, system.path(gateway, CLOUD)
        if cloud is not None and path is not None and system.permits(tasks, index, CLOUD):
            ways.append(self._way(self._host(CLOUD, cloud), 1.0, path))
        return ways

    def _servers(self, tasks: Tasks, index: i64, origin: i64) -> list[tuple[ServerAccount, float]]:
        """Each speedup has its own nearest servers, so that no accelerator hides behind others."""
        return [
            (self._host(server, self._system.server(server)), speedup)
            for speedup, count in self._speedups_for(tasks.kind_at(index)).items()
            for server in self._nearest_servers(tasks, index, origin, speedup, count)
        ]

    def _speedups_for(self, kind: i64) -> dict[float, int]:
        """How many servers have each speedup, the highest first."""
        counts = self._speedups.get(kind)
        if counts is None:
            system, counts = self._system, {}
            servers = range(len(system.server_names))
            for speedup in sorted([system.server(s).speedup(kind) for s in servers])[::-1]:
                counts[speedup] = counts.get(speedup, 0) + 1
            self._speedups[kind] = counts
        return counts

    def _nearest_servers(
        self, tasks: Tasks, index: i64, origin: i64, speedup: float, count: i64
    ) -> list[int]:
        """Of the `count` with that speedup. Among those equally far, the faster come first."""
        system = self._system
        ranked: list[tuple[float, float, int]] = []
        rank: i64 = 0
        while count and (server := system.nearest(origin, rank)) is not None:
            rank += 1
            view = system.server(server)
            if view.speedup(tasks.kind_at(index)) != speedup:
                continue
            count -= 1
            if not system.permits(tasks, index, server):
                continue
            distance = system.distance(origin, server)
            if len(ranked) >= self._nearest and distance > ranked[-1][0]:
                break
            ranked.append((distance, -view.cpu_hz, server))
        ranked.sort()
        return [entry[2] for entry in ranked[: self._nearest]]

    def _host(self, target: i64, view: HostView) -> ServerAccount:
        """One account for each CPU, for as long as no process changes that CPU."""
        host = self._hosts.get(target)
        if host is None or host.capacity != view.cpu_hz or host.cap != view.cpu_per_task_hz:
            risk = Risk(self._system, immune=True) if target == CLOUD else self._risk
            host = ServerAccount(target, view.cpu_hz, view.cpu_per_task_hz, self._price, risk)
            self._hosts[target] = host
        return host

    def _way(self, host: ServerAccount, speedup: float, path: Route) -> Way:
        nodes, rates_bps, latency_s = path
        links: list[Account] = []
        per_bit = 0.0
        for hop, rate in enumerate(rates_bps):
            per_bit += self._price / rate
            if self._contended:
                link = self._links.get((nodes[hop], nodes[hop + 1]))
                if link is None or link.capacity != rate:
                    link = self._links[nodes[hop], nodes[hop + 1]] = Account(
                        rate, rate, self._price
                    )
                links.append(link)
        return Way(host, speedup, per_bit, self._price * latency_s, vec[Account](links))
