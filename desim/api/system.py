"""What a plugin may see of the system: the present, read-only, worked out when it is read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Final, TypeVar, cast, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Array, Bools, Floats, Ints, read_only
from ..engine.core.columns import flags, floats, integers
from ..engine.core.network import Network
from ..engine.core.node import Link
from ..engine.core.router import Route as CoreRoute
from ..engine.core.rules import Rules
from ..trace.codes import NONE
from .forecast import Limits
from .host import CellView, HostView
from .placement import CLOUD, ON_DEVICE
from .plan import Allowed, Estimate, Plan
from .route_table import RouteTable
from .routes import Route, Routes
from .tasks import Tasks

if TYPE_CHECKING:
    from ..engine.bindings import Binding
    from ..scenario import Scenario
    from ..scenario.topology import Graph
    from ..world.cells import Cells
    from ..world.plant import Plant
    from ..world.workload import Workload

_Value = TypeVar("_Value")


@final
class SystemView:
    """Servers are indexed in the order of `server_names`, and devices in that of `device_names`.

    Arrays suit decisions on many tasks at once. `server(index)`, `device(index)`, `hops_between`
    and `nearest` give plain numbers, which are much quicker for one task at a time.
    """

    def __init__(
        self,
        scenario: Scenario,
        plant: Plant,
        cells: Cells,
        workload: Workload,
        rules: list[Rules],
        network: Network,
        homes: Ints,
        sharing_exponents: Callable[[], tuple[float, float]],
        device_positions: Callable[[], Floats],
    ) -> None:
        self._scenario: Final = scenario
        self._plant: Final = plant
        self._cells: Final = cells
        self._class_names: Final[tuple[str, ...]] = workload.class_names
        self._stage_names: Final[tuple[str, ...]] = workload.stage_names
        self._rules: Final = rules
        self._network: Final = network
        self._homes: Final[Ints] = read_only(homes)
        self._sharing_exponents: Final = sharing_exponents
        self._device_positions: Final = device_positions
        self._count: Final[i64] = plant.servers
        self._cloud: Final[i64] = NONE if plant.cloud is None else plant.cloud
        self._servers: Final = self._hosts(0, plant.servers)
        self._devices: Final = self._hosts(plant.first_device, len(network.nodes))
        self._routes = Routes(network.router, plant.servers)
        self._hardware: dict[str, Floats] = {}
        self._limits: Limits | None = None
        self._is_uniform: bool | None = None
        self._refits: i64 = NONE
        self._binding: Binding | None = None  # the run's placement checker sets it

    # The run

    @property
    def now_s(self) -> float:
        """The time on the simulation's clock."""
        return self._network.agenda.now

    @property
    def slot(self) -> i64:
        """The number of the present slot, counted from 0. It goes on while the system drains."""
        return self._network.agenda.slot

    @property
    def scenario(self) -> Scenario:
        """The scenario that is being run, with all of its overrides."""
        return self._scenario

    @property
    def graph(self) -> Graph:
        """The plant as it was built. Outages show in `up` and `hops`, not here."""
        return self._plant.graph

    @property
    def node_names(self) -> tuple[str, ...]:
        """The servers, any cloud, the switches and the access points. A gateway is one of these."""
        return self._plant.relay_names

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names of the classes of tasks, into which `tasks.task_class` is an index."""
        return self._class_names

    @property
    def stage_names(self) -> tuple[str, ...]:
        """The names of all stages, into which `tasks.stage` is an index."""
        return self._stage_names

    @property
    def sharing_exponents(self) -> tuple[float, float]:
        """The power of its work that a part's share grows with: in cells and the cloud, on servers.

        It is 0 for equal shares or whole places, and 0.5 under `kkt`.
        """
        return self._sharing_exponents()

    # Servers and their cells

    def server(self, index: i64) -> HostView:
        """One server's present state. Raises IndexError if there is no such server."""
        return self._servers[self._checked(index)]

    def cell(self, gateway: i64) -> CellView | None:
        """The cell of a node of `node_names`, or None if that node has none."""
        node = self._network.nodes[self._checked_node(gateway)]
        return None if node.cell is None else CellView(node)

    @property
    def server_names(self) -> tuple[str, ...]:
        """The servers' names, in the order of their indices."""
        return self._plant.server_names

    @property
    def up(self) -> Bools:
        """Whether each server takes new work, which it doesn't while it is down or draining."""
        return self._live().up()

    @property
    def cpu_hz(self) -> Floats:
        """The cycles that each server does in a second, for all of its tasks together."""
        return self._fitted()["cpu_hz"]

    @property
    def cpu_per_task_hz(self) -> Floats:
        """The most cycles that one task gets in a second on each server."""
        return self._fitted()["cpu_per_task_hz"]

    @property
    def active_tasks(self) -> Ints:
        """The parts that are placed on each server and unfinished, arrived or not."""
        return integers(vec[i64]([host.active_tasks for host in self._servers])).copy()

    @property
    def backlog_cycles(self) -> Floats:
        """All the cycles of each server's `active_tasks`, done or not."""
        return floats(vec[float]([host.backlog_cycles for host in self._servers])).copy()

    @property
    def remaining_cycles(self) -> Floats:
        """The cycles that each server's `active_tasks` have left."""
        return floats(vec[float]([host.remaining_cycles for host in self._servers])).copy()

    @property
    def bandwidth_hz(self) -> Floats:
        """The width of the spectrum that the uplinks of each server's cell share."""
        return self._fitted()["bandwidth_hz"]

    @property
    def channel_hz(self) -> Floats:
        """The most spectrum that one transfer gets in each server's cell."""
        return self._fitted()["channel_hz"]

    @property
    def active_uplinks(self) -> Ints:
        """The transfers that are on the air in each cell."""
        return integers(vec[i64]([host.active_uplinks for host in self._servers])).copy()

    # Routes

    @property
    def reachable(self) -> RouteTable:
        """Whether there is a live route, indexed `[home, server]`."""
        return self._live().table("reachable")

    @property
    def reachable_from(self) -> tuple[tuple[int, ...], ...]:
        """For each home, the servers that it reaches. Homes that reach each other share a tuple."""
        return self._live().groups()

    @property
    def hops(self) -> RouteTable:
        """The number of links on each live route, indexed `[home, server]`. Infinite if cut off."""
        return self._live().table("hops")

    @property
    def seconds_per_bit(self) -> RouteTable:
        """The time that one bit takes along each route, if no other transfer shares a link."""
        return self._live().table("seconds_per_bit")

    @property
    def latency_s(self) -> RouteTable:
        """The sum of the links' latencies along each live route. Infinite if it is cut off."""
        return self._live().table("latency_s")

    def hops_between(self, home: i64, server: i64) -> float:
        """`hops[home, server]`. Here and in `nearest` and `path`, any gateway may be the home."""
        return self._live().hops(self._checked_node(home), self._checked(server))

    def distance(self, home: i64, server: i64) -> float:
        """The cost of the route, by which `nearest` goes. The plant's slowest hop counts as 1."""
        return self._live().distance(self._checked_node(home), self._checked(server))

    def nearest(self, home: i64, rank: i64) -> int | None:
        """Counts the servers that `home` reaches from 0 outward, by route. None past the last."""
        if rank < 0:
            raise IndexError(f"The rank is {rank}, and ranks count from 0.")
        server = self._live().neighbourhood(self._checked_node(home)).server(rank)
        return None if server == NONE else server

    def path(self, home: Any, place: Any) -> Route | None:
        """The way that a task would take now to a server or to CLOUD, or None if there is none."""
        node: i64 = int(place)
        if node >= 0:
            self._checked(node)
        elif node == CLOUD:
            node = self._cloud
        return None if node < 0 else self._live().path(self._checked_node(int(home)), node)

    def remember(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """`build()`, which is called again only when other things are up, or hardware changes."""
        remembered = self._live().remembered
        if key not in remembered:
            remembered[key] = build()
        return cast(_Value, remembered[key])

    # Devices

    def device(self, index: i64) -> HostView:
        """One device's present state. Raises IndexError if there is no such device."""
        if not 0 <= index < len(self._devices):
            raise IndexError(f"{index} is out of bounds for {len(self._devices)} devices.")
        return self._devices[index]

    @property
    def device_names(self) -> tuple[str, ...]:
        """The devices' names, in the order of their indices."""
        return self._plant.device_names

    @property
    def device_home(self) -> Ints:
        """Each device's home server where it starts, or where a process has moved it to."""
        return self._homes

    @property
    def device_pos(self) -> Floats:
        """Where each device is now, as a row of x and y in metres. NaN where that is unknown."""
        return self._device_positions()

    @property
    def device_cpu_hz(self) -> Floats:
        """The cycles that each device does in a second. It is 0 for one that can't compute."""
        return self._fitted()["device_cpu_hz"]

    @property
    def stand_in_hz(self) -> Floats:
        """The CPU that a dropped task is costed on: its device's as built, or one that computes."""
        return read_only(self._plant.stand_in_hz)

    @property
    def kappa(self) -> Floats:
        """Each device's energy coefficient: a cycle at f Hz takes kappa x f x f joules."""
        return self._fitted()["kappa"]

    @property
    def power_w(self) -> Floats:
        """The full transmit power of each device's radio."""
        return self._fitted()["power_w"]

    @property
    def is_cabled(self) -> Bools:
        """Whether each device has a cable in place of a radio."""
        return read_only(self._plant.is_cabled)

    @property
    def battery_j(self) -> Floats:
        """What is left in each device's battery. Infinite where there is none."""
        return floats(vec[float]([host.battery_j for host in self._devices])).copy()

    @property
    def device_backlog_cycles(self) -> Floats:
        """All the cycles of the unfinished parts on each device, done or not."""
        return floats(vec[float]([host.backlog_cycles for host in self._devices])).copy()

    @property
    def device_remaining_cycles(self) -> Floats:
        """The cycles that the unfinished parts on each device have left."""
        return floats(vec[float]([host.remaining_cycles for host in self._devices])).copy()

    def device_load(self, devices: Ints) -> tuple[Ints, Floats]:
        """The unfinished parts on some devices, and their cycles, without a look at the others."""
        indices: list[int] = np.asarray(devices).tolist()
        hosts = [self._devices[index] for index in indices]
        return (
            integers(vec[i64]([host.active_tasks for host in hosts])).copy(),
            floats(vec[float]([host.backlog_cycles for host in hosts])).copy(),
        )

    # The cloud

    @property
    def cloud(self) -> HostView | None:
        """The cloud's present state, or None if the plant has no cloud."""
        if self._cloud == NONE:
            return None
        return HostView(self._network, self._network.processor(self._cloud))

    def reaches_cloud(self, home: i64) -> bool:
        """Whether there is a cloud, and a live route to it."""
        router = self._network.router
        return self._cloud != NONE and router.connects(self._checked_node(home), self._cloud)

    @property
    def cloud_cpu_hz(self) -> float:
        """The cycles that the cloud does in a second, or 0 without a cloud."""
        cloud = self.cloud
        return 0.0 if cloud is None else cloud.cpu_hz

    @property
    def cloud_cpu_per_task_hz(self) -> float:
        """The most cycles that one task gets in a second in the cloud, or 0 without one."""
        cloud = self.cloud
        return 0.0 if cloud is None else cloud.cpu_per_task_hz

    @property
    def cloud_active_tasks(self) -> i64:
        """The number of unfinished parts that are placed in the cloud."""
        cloud = self.cloud
        return 0 if cloud is None else cloud.active_tasks

    @property
    def cloud_backlog_cycles(self) -> float:
        """All the cycles of the unfinished parts in the cloud, done or not."""
        cloud = self.cloud
        return 0.0 if cloud is None else cloud.backlog_cycles

    @property
    def cloud_bps(self) -> Floats:
        """The rate of each server's link to the cloud, or else that of its route as built."""
        routes = self._routes_to_cloud()
        return np.array([0.0 if route is None else route.rate_bps() for route in routes])

    @property
    def cloud_latency_s(self) -> Floats:
        """The latency of each server's link to the cloud, or else that of its route as built."""
        return self._fitted()["cloud_latency_s"]

    # Where tasks can go

    def allows(self, tasks: Tasks, index: i64, place: i64) -> bool:
        """Whether a task can and may go to a server, ON_DEVICE or CLOUD now."""
        task = tasks._tasks[index]
        if place == ON_DEVICE:
            return task.can_stay()
        host = self._cloud if place == CLOUD else self._checked(place)
        return host != NONE and task.may_run_on(host) and task.reaches(host)

    def permits(self, tasks: Tasks, index: i64, place: i64) -> bool:
        """Whether choosing that place would be no error, even if it is down or cut off."""
        task = tasks._tasks[index]
        if place == ON_DEVICE:
            return task.may_stay()
        host = self._cloud if place == CLOUD else self._checked(place)
        return host != NONE and task.may_run_on(host)

    def bound_to(self, tasks: Tasks, index: i64) -> int | None:
        """Return the place that an option of the scheduler binds the task to, or else None.

        A bound task goes there whole, wherever it is placed. It can still be deferred or rejected.
        The answer is always a place that `allows` the task.
        """
        place = None if self._binding is None else self._binding(tasks._tasks[index])
        return place if place is not None and self.allows(tasks, index, place) else None

    @property
    def is_uniform(self) -> bool:
        """Whether, as in the papers, all that sets a task's places apart is its home.

        Then there is no stage, access point, cabled device, `cloud.at`, `run_on`, speedup or
        0 Hz CPU.
        """
        fitted = self._fitted()
        if self._is_uniform is None:
            plant, scenario = self._plant, self._scenario
            self._is_uniform = not (
                self._stage_names
                or plant.access_points
                or plant.is_cabled.any()
                or (scenario.cloud and (scenario.cloud.at or not self.cloud_cpu_hz))
                or scenario.tasks.run_on is not None
                or any(own.run_on is not None for own in scenario.classes.values())
                or plant.speedups.count(1.0) < plant.servers
                or not (fitted["cpu_hz"].all() and fitted["device_cpu_hz"].all())
            )
        return self._is_uniform

    def servers_for(self, tasks: Tasks, index: i64) -> tuple[int, ...]:
        """The servers that `allows` a task."""
        return self._live().servers_for(tasks._tasks[index])

    def allowed(self, tasks: Tasks) -> Allowed:
        """`allows` for each task and place. Each task that is on offer has at least one."""
        count, routes = len(tasks), self._live()
        server = vec[bool]([False] * (count * self._count))
        for index in range(count):
            for host in routes.servers_for(tasks._tasks[index]):
                server[index * self._count + host] = True
        return Allowed(
            flags(server).reshape(count, self._count).copy(),
            flags(vec[bool]([self.allows(tasks, i, ON_DEVICE) for i in range(count)])).copy(),
            flags(vec[bool]([self.allows(tasks, i, CLOUD) for i in range(count)])).copy(),
        )

    # Estimates

    def plan(self, tasks: Tasks) -> Plan:
        """An empty plan for the batch at hand."""
        if self._limits is None or self._refits != self._network.refits:
            self._fitted()
            self._limits = Limits(self._network, self._rules)
        return Plan(tasks, self._network, self._live(), self._limits, self._cloud)

    def estimate(self, tasks: Tasks) -> Estimate:
        """Each task's delay in each place, if it alone were added now. `Plan` says how."""
        plan, count = self.plan(tasks), len(tasks)
        server_s = vec[float]([0.0] * (count * self._count))
        for index in range(count):
            for server in range(self._count):
                server_s[index * self._count + server] = plan.delay_s(index, server)
        return Estimate(
            floats(server_s).reshape(count, self._count).copy(),
            floats(vec[float]([plan.delay_s(i, ON_DEVICE) for i in range(count)])).copy(),
            floats(vec[float]([plan.delay_s(i, CLOUD) for i in range(count)])).copy(),
        )

    def _hosts(self, first: i64, end: i64) -> vec[HostView]:
        network = self._network
        return vec[HostView]([HostView(network, network.processor(n)) for n in range(first, end)])

    def _checked(self, server: i64) -> i64:
        if not 0 <= server < self._count:
            raise IndexError(f"{server} is out of bounds for {self._count} servers.")
        return server

    def _checked_node(self, node: i64) -> i64:
        if not 0 <= node < self._network.wiring.size:
            raise IndexError(f"{node} is out of bounds for {self._network.wiring.size} nodes.")
        return node

    def _routes_to_cloud(self) -> list[CoreRoute | None]:
        """For each server, its own link or else its route as built."""
        routes: list[CoreRoute | None] = [None] * self._count
        for server in range(0 if self._cloud == NONE else self._count):
            links = self._network.links_between(server, self._cloud)
            own = CoreRoute(vec[Link](links[:1])) if links else None
            routes[server] = own or self._network.route_as_built(server, self._cloud)
        return routes

    def _live(self) -> Routes:
        """What depends only on which things are up is kept with the router of that state."""
        router = self._network.router
        if router.derived is not self._routes:
            if router.derived is None:
                router.derived = Routes(router, self._count)
            self._routes = cast(Routes, router.derived)
        return self._routes

    def _fitted(self) -> dict[str, Floats]:
        """The hardware's figures, which are read again after a process has changed any."""
        if self._refits != self._network.refits:
            self._refits, self._limits, plant = self._network.refits, None, self._plant
            self._is_uniform = None
            cells, to_cloud = self._cells, self._routes_to_cloud()
            arrays: dict[str, Array] = {
                "cpu_hz": np.array([host.cpu_hz for host in self._servers]),
                "cpu_per_task_hz": np.array([host.cpu_per_task_hz for host in self._servers]),
                "device_cpu_hz": floats(vec[float]([host.cpu_hz for host in self._devices])),
                "channel_hz": cells.channel_hz[: plant.servers],
                "bandwidth_hz": cells.bandwidth_hz[: plant.servers],
                "kappa": plant.kappa,
                "power_w": plant.power_w,
                "cloud_latency_s": np.array([0.0 if r is None else r.latency_s for r in to_cloud]),
            }
            self._hardware = {name: read_only(array) for name, array in arrays.items()}
        return self._hardware
