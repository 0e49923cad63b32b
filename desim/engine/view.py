"""What a scheduler may see of the system: the present, read-only, worked out when it is read."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._plumbing.arrays import Array, Bools, Floats, Ints, read_only
from ..scenario import Scenario
from ..scenario.topology import Graph
from ..world.plant import Plant
from .backlog import Backlog
from .hardware import Hardware
from .routes import LiveNetwork

_Table = TypeVar("_Table")
_ROUTES_AT_ONCE = 50_000


class Moment:
    """The time of the decision at hand."""

    __slots__ = ("now_s", "slot")

    def __init__(self) -> None:
        self.now_s, self.slot = 0.0, 0


class Path(NamedTuple):
    nodes: tuple[int, ...]  # ends included. An index past the servers is a switch
    rates_bps: tuple[float, ...]
    latency_s: float


class RouteTable:
    """A servers x servers matrix, indexed like an array. Its rows are computed on demand.

    Once more than a `few` are wanted, all come in one go.
    """

    def __init__(
        self, size: int, dtype: type, compute: Callable[[list[int]], Array], few: int
    ) -> None:
        self.shape = (size, size)
        self._compute = compute
        self._matrix: Array = np.empty(self.shape, dtype)
        self._visible = read_only(self._matrix)
        self._missing = np.ones(size, dtype=bool)
        self._complete = False
        self._rows_left = few

    def __getitem__(self, index: Any) -> Any:
        if not self._complete:
            rows = index[0] if isinstance(index, tuple) else index
            if not isinstance(rows, int) or self._missing[rows]:
                self._fill(rows)
        return self._visible[index]

    def _fill(self, rows: Any) -> None:
        wanted = np.zeros_like(self._missing)
        wanted[rows] = True
        if (wanted := wanted & self._missing).any():
            self._rows_left -= int(np.count_nonzero(wanted))
            missing = np.flatnonzero(wanted if self._rows_left >= 0 else self._missing).tolist()
            self._matrix[missing] = self._compute(missing)
            self._missing[missing] = False
            self._complete = not self._missing.any()

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype=dtype, copy=copy)


class SystemView:
    """Servers are indexed in the order of `server_names`, and devices in that of `device_names`."""

    def __init__(
        self,
        scenario: Scenario,
        plant: Plant,
        channel_hz: Floats,
        hardware: Hardware,
        backlog: Backlog,
        moment: Moment,
    ) -> None:
        self._plant, self._hardware, self._moment = plant, hardware, moment
        self._network, self._backlog = hardware.network, backlog
        self._servers, self._devices = slice(plant.servers), slice(plant.first_device, None)
        self._device_nodes = np.arange(len(plant.node_names))[self._devices]
        self.scenario = scenario
        self.server_names = plant.server_names
        self.cpu_hz = read_only(plant.cpu_hz)
        self.cpu_per_task_hz = read_only(plant.cpu_per_task_hz)
        self.channel_hz = read_only(channel_hz)
        self.bandwidth_hz = read_only(plant.bandwidth_hz)
        self.device_names = plant.device_names
        self.device_home = read_only(plant.home)
        self.device_cpu_hz = read_only(plant.device_cpu_hz)
        self.kappa = read_only(plant.kappa)
        self.power_w = read_only(plant.power_w)
        self.cloud_cpu_hz = plant.cloud_cpu_hz
        self.cloud_cpu_per_task_hz = plant.cloud_cpu_per_task_hz
        self.cloud_latency_s = read_only(plant.cloud_latency_s)
        self._frozen = True

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, "_frozen"):
            raise AttributeError(f"SystemView is read-only, so {name} can't be set.")
        super().__setattr__(name, value)

    @property
    def now_s(self) -> float:
        return self._moment.now_s

    @property
    def slot(self) -> int:
        return self._moment.slot

    @property
    def graph(self) -> Graph:
        """The plant as it was built. Outages show in `up` and `hops`, not here."""
        return self._plant.graph

    # Servers

    @property
    def up(self) -> Bools:
        return self._table("up", lambda _: read_only(self._island >= 0))

    @property
    def active_tasks(self) -> Ints:
        """The parts that are placed on each server and unfinished, arrived or not."""
        return np.array(self._backlog.parts[self._servers])

    @property
    def backlog_cycles(self) -> Floats:
        """All the cycles of those parts."""
        return self._backlog.cycles[self._servers].copy()

    @property
    def active_uplinks(self) -> Ints:
        """The transfers that are on the air in each cell."""
        return np.array([cell.running for cell in self._hardware.cells])

    # Routes

    @property
    def reachable(self) -> RouteTable:
        def table(live: LiveNetwork) -> RouteTable:
            island = self._island
            return RouteTable(
                len(island),
                bool,
                lambda rows: (island[rows, None] == island) & (island >= 0),
                live.few,
            )

        return self._table("reachable", table)

    @property
    def reachable_from(self) -> tuple[tuple[int, ...], ...]:
        """For each home, the servers that it reaches. Homes that reach each other share a tuple."""
        return self._table("reachable_from", self._groups)

    @property
    def hops(self) -> RouteTable:
        size = self._plant.servers
        return self._table("hops", lambda live: RouteTable(size, float, live.hops_from, live.few))

    @property
    def seconds_per_bit(self) -> RouteTable:
        """The time that one bit takes along each route, if no other transfer shares a link."""
        return self._sum_along_routes("seconds_per_bit")

    @property
    def latency_s(self) -> RouteTable:
        return self._sum_along_routes("latency_s")

    def path(self, home: int, server: int) -> Path | None:
        """The way that a task would take now, or None if the server is down or cut off."""
        if (route := self._network.live[home, server]) is None:
            return None
        links, _, latency_s = route
        nodes = (home, *[link.end for link in links])
        return Path(nodes, tuple([1 / link.seconds_per_bit for link in links]), latency_s)

    def remember(self, key: Hashable, build: Callable[[], _Table]) -> _Table:
        """`build()`, which is called again only when other servers or links are up."""
        return self._table((key,), lambda _: build())

    # Devices and the cloud

    def device_load(self, devices: Ints) -> tuple[Ints, Floats]:
        """The unfinished parts on some devices, and their cycles, without a look at the others."""
        nodes, parts = self._device_nodes[devices], self._backlog.parts
        return np.array([parts[node] for node in nodes.tolist()]), self._backlog.cycles[nodes]

    @property
    def device_backlog_cycles(self) -> Floats:
        return self._backlog.cycles[self._devices].copy()

    @property
    def cloud_active_tasks(self) -> int:
        cloud = self._plant.cloud
        return 0 if cloud is None else self._backlog.parts[cloud]

    @property
    def cloud_backlog_cycles(self) -> float:
        cloud = self._plant.cloud
        return 0.0 if cloud is None else self._backlog.cycles.item(cloud)

    @property
    def cloud_bps(self) -> Floats:
        """The rate of each server's link to the cloud. Zero if there is no cloud."""
        return self._plant.cloud_bps.copy()

    @property
    def _island(self) -> Ints:
        return self._table("island", lambda live: np.array(live.island[: self._plant.servers]))

    def _groups(self, live: LiveNetwork) -> tuple[tuple[int, ...], ...]:
        labels = live.island[: self._plant.servers]
        members: dict[int, list[int]] = {}
        for server, label in enumerate(labels):
            members.setdefault(label, []).append(server)
        groups = {label: tuple(group) for label, group in members.items()} | {-1: ()}
        return tuple([groups[label] for label in labels])

    @cached_property
    def _link_values(self) -> dict[str, set[float]]:
        links = [link for link in self._hardware.links if link.end != self._plant.cloud]
        names = ("seconds_per_bit", "latency_s")
        return {name: {getattr(link, name) for link in links} or {0.0} for name in names}

    def _sum_along_routes(self, name: str) -> RouteTable:
        size, values = self._plant.servers, self._link_values[name]
        field = 1 if name == "seconds_per_bit" else 2

        def table(live: LiveNetwork) -> RouteTable:
            hops = self.hops

            def compute(rows: list[int]) -> Array:
                if len(values) == 1:
                    counts, (each,) = hops[rows], values
                    return np.multiply(counts, each, out=counts, where=np.isfinite(counts))  # type: ignore[no-any-return]
                sums: list[Any] = []
                for some in np.array_split(rows, -(-len(rows) * size // _ROUTES_AT_ONCE)):
                    routes = live.routes(some.repeat(size).tolist(), [*range(size)] * len(some))
                    sums += [route[field] if route else np.inf for route in routes]
                return np.reshape(sums, (-1, size))

            return RouteTable(size, float, compute, live.few if len(values) == 1 else size)

        return self._table(name, table)

    def _table(self, name: Hashable, build: Callable[[LiveNetwork], _Table]) -> _Table:
        """What depends only on which servers and links are up is kept with that state."""
        live = self._network.live
        if name not in live.tables:
            live.tables[name] = build(live)
        table: _Table = live.tables[name]
        return table
