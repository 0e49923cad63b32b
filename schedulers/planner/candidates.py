"""The places that are worth a look from each home, and the way to each."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from desim import CLOUD, HostView, Route, SystemView

from .accounts import Account, ServerAccount
from .risk import Risk


@final
class Way:
    """Costs are those of a task that has the way to itself. `links` are those that it may share."""

    def __init__(
        self, host: ServerAccount, per_bit: float, fixed: float, links: vec[Account]
    ) -> None:
        self.host: Final = host
        self.per_bit: Final = per_bit
        self.fixed: Final = fixed
        self.links: Final = links


@final
class Ways:
    """The ways from one home, which is the first of them. There are none while it is down."""

    def __init__(self, ways: vec[Way], cloud_bps: float) -> None:
        self.all: Final = ways
        self.cloud_bps: Final = cloud_bps

    def to(self, host: ServerAccount) -> Way | None:
        for way in self.all:
            if way.host is host:
                return way
        return None


@final
class Candidates:
    def __init__(self, system: SystemView, risk: Risk, nearest: i64) -> None:
        self._system: Final = system
        self._risk: Final = risk
        self._nearest: Final = nearest
        self._contended: Final[bool] = system.scenario.links.contention
        self._price: Final[float] = system.scenario.objective.prices[1]
        self._hosts: Final[dict[int, ServerAccount]] = {}
        self._links: Final[dict[tuple[int, int], Account]] = {}
        self._known: dict[int, Ways] = {}
        self._cloud_bps = vec[float]()

    def refresh(self) -> None:
        """Call this before each batch."""
        self._known = self._system.remember(self, dict)
        if self._system.cloud is not None:
            self._cloud_bps = vec[float](self._system.cloud_bps)

    def ways(self, home: i64) -> Ways:
        cloud_bps = self._cloud_bps[home] if len(self._cloud_bps) else 0.0
        ways = self._known.get(home)
        if ways is None or ways.cloud_bps != cloud_bps:
            ways = self._known[home] = Ways(vec[Way](self._find(home)), cloud_bps)
        return ways

    def _find(self, home: i64) -> list[Way]:
        system, ways = self._system, []
        for server in self._nearest_servers(home):
            path = system.path(home, server)
            assert path is not None
            host = self._host(server, system.server(server))
            ways.append(self._way(host, path))
        cloud, path = system.cloud, system.path(home, CLOUD)
        if cloud is not None and path is not None:
            ways.append(self._way(self._host(CLOUD, cloud), path))
        return ways

    def _nearest_servers(self, home: i64) -> list[int]:
        """Among equally near servers, the faster come first."""
        system = self._system
        ranked: list[tuple[float, float, int]] = []
        while (server := system.nearest(home, len(ranked))) is not None:
            hops = system.hops_between(home, server)
            if len(ranked) >= self._nearest and hops > ranked[-1][0]:
                break
            ranked.append((hops, -system.server(server).cpu_hz, server))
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

    def _way(self, host: ServerAccount, path: Route) -> Way:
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
        return Way(host, per_bit, self._price * latency_s, vec[Account](links))
