"""What a plugin may know of the routes between servers, in one state of the network."""

import math
from typing import Final, NamedTuple, final

import numpy as np
from librt.vecs import append, vec
from mypy_extensions import i64

from .._plumbing.arrays import Array, Bools
from ..engine.core.columns import flags, integers
from ..engine.core.router import Router
from ..engine.core.search import FAR
from ..engine.core.stage import Stage
from ..engine.core.task import Task
from ..trace.codes import NONE
from .route_table import RouteTable


class Route(NamedTuple):
    """Its `nodes` include both ends. An index past the servers is another of `node_names`."""

    nodes: tuple[int, ...]
    rates_bps: tuple[float, ...]
    latency_s: float


@final
class Neighbourhood:
    """The servers that one node reaches, nearest first, as far as anyone has asked."""

    def __init__(self, router: Router, home: i64, servers: i64) -> None:
        self._router: Final = router
        self._home: Final = home
        self._servers: Final = servers
        self._nearest = vec[i64]()
        self._fewest_hops = vec[float]()
        # The least distance that isn't wholly listed yet, and its first server that may not be
        self._distance: i64 = 0
        self._from_server: i64 = 0

    def server(self, rank: i64) -> i64:
        """NONE past the last."""
        while rank >= len(self._nearest):
            if self._distance >= FAR:
                return NONE
            self._widen()
        return self._nearest[rank]

    def fewest_hops(self, rank: i64) -> float:
        """No route to the server of that rank, or of a later one, has fewer."""
        return self._fewest_hops[rank]

    def _widen(self) -> None:
        """List the next distance's servers, or some: around a hub, all are equally far."""
        reach, known = self._distance, self._router.within(self._home, self._distance)
        further, most = known.radius + 1, 2 * len(self._nearest) + 128
        hops = float(reach) / float(self._router.wiring.dearest_hop)
        for row in range(len(known.nodes)):
            server, distance = known.nodes[row], i64(known.to_end[row])
            if server >= self._servers:
                break
            if distance == reach and server >= self._from_server:
                if len(self._nearest) == most:
                    self._from_server = server
                    return
                self._nearest = append(self._nearest, server)
                self._fewest_hops = append(self._fewest_hops, hops)
            elif reach < distance < further:
                further = distance
        self._distance, self._from_server = further, 0


@final
class Routes:
    """Everything here is worked out when it is first wanted."""

    def __init__(self, router: Router, servers: i64) -> None:
        self.router: Final = router
        self.remembered: Final[dict[object, object]] = {}
        self._servers: Final = servers
        self._neighbourhoods: Final[dict[int, Neighbourhood]] = {}
        self._groups: tuple[tuple[int, ...], ...] | None = None
        self._usable: Final[dict[int, tuple[int, ...]]] = {}
        self._up: Bools | None = None
        self._tables: Final[dict[str, RouteTable]] = {}

    def up(self) -> Bools:
        if self._up is None:
            self._up = flags(self.router.up[: self._servers])
        return self._up

    def groups(self) -> tuple[tuple[int, ...], ...]:
        """For each home, the servers that it reaches."""
        if self._groups is None:
            members: dict[int, list[int]] = {}
            for server in range(self._servers):
                members.setdefault(self.router.island(server), []).append(server)
            groups = {label: tuple(servers) for label, servers in members.items()}
            groups[NONE] = ()
            self._groups = tuple([groups[self.router.island(s)] for s in range(self._servers)])
        return self._groups

    def servers_for(self, task: Task) -> tuple[int, ...]:
        """Those that it reaches and may run on."""
        if isinstance(task, Stage) and not task.network.is_whole():  # its inputs may lie anywhere
            return tuple(
                [s for s in range(self._servers) if task.may_run_on(s) and task.reaches(s)]
            )
        if not task.can_send():
            return ()
        router = self.router
        island = router.island(task.gateway)
        key = task.rules.kind * router.wiring.size + island
        servers = self._usable.get(key)
        if servers is None:
            reached = self.groups()[island] if island < self._servers else ()
            servers = self._usable[key] = tuple([s for s in reached if task.may_run_on(s)])
        return servers

    def distance(self, home: i64, server: i64) -> float:
        cost = self.router.distance(home, server)
        return math.inf if cost == FAR else float(cost) / float(self.router.wiring.dearest_hop)

    def hops(self, home: i64, server: i64) -> float:
        if self.router.wiring.hops_cost_alike:
            return self.distance(home, server)
        route = self.router.route(home, server)
        return math.inf if route is None else float(len(route.links))

    def neighbourhood(self, home: i64) -> Neighbourhood:
        found = self._neighbourhoods.get(home)
        if found is None:
            found = self._neighbourhoods[home] = Neighbourhood(self.router, home, self._servers)
        return found

    def path(self, home: i64, server: i64) -> Route | None:
        route = self.router.route(home, server)
        if route is None:
            return None
        nodes: list[int] = [home]
        nodes += [link.end for link in route.links]
        rates_bps = [link.rate_bps for link in route.links]
        return Route(tuple(nodes), tuple(rates_bps), route.latency_s)

    def table(self, name: str) -> RouteTable:
        if name not in self._tables:
            rows = _Rows(self.router, self._servers)
            self._tables[name] = RouteTable(
                self._servers, bool if name == "reachable" else float, getattr(rows, name)
            )
        return self._tables[name]


@final
class _Rows:
    """The row of one home in each `RouteTable`."""

    def __init__(self, router: Router, servers: i64) -> None:
        self._router: Final = router
        self._servers: Final = servers
        self._islands: Final = integers(vec[i64]([router.island(s) for s in range(servers)]))
        self._values: Final[dict[bool, set[float]]] = {}

    def reachable(self, home: i64) -> Array:
        row: Array = (self._islands == self._islands[home]) & self._router.up[home]
        return row

    def hops(self, home: i64) -> Array:
        router = self._router
        if not router.wiring.hops_cost_alike:
            routes = [router.route(home, server) for server in range(self._servers)]
            return np.array([math.inf if r is None else float(len(r.links)) for r in routes])
        distances = np.asarray(router.distances(home))[: self._servers]
        return np.where(distances < FAR, distances / int(router.wiring.dearest_hop), np.inf)

    def seconds_per_bit(self, home: i64) -> Array:
        return self._sums(home, False)

    def latency_s(self, home: i64) -> Array:
        return self._sums(home, True)

    def _sums(self, home: i64, of_latency: bool) -> Array:
        wiring = self._router.wiring
        if of_latency not in self._values:
            self._values[of_latency] = {
                link.latency_s if of_latency else link.seconds_per_bit
                for link in wiring.links
                if wiring.relays[link.start] and wiring.relays[link.end]
            }
        values = self._values[of_latency]
        if len(values) <= 1:  # all links are alike, so no route need be walked
            hops = self.hops(home)
            row: Array = np.multiply(hops, max(values, default=0.0), out=hops, where=hops < np.inf)
            return row
        sums = vec[float]([math.inf] * self._servers)
        for server in range(self._servers):
            route = self._router.route(home, server)
            if route is not None:
                sums[server] = route.latency_s if of_latency else route.seconds_per_bit()
        return np.asarray(sums)
