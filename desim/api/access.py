"""How the tasks of a batch get onto the network and to each server, as finite arrays."""

from functools import cached_property, partial

import numpy as np

from .._plumbing.arrays import Array, Bools, Floats, Ints
from .placement import CLOUD, ON_DEVICE
from .plan import Allowed
from .route_table import RouteTable
from .system import SystemView
from .tasks import Tasks

_HOPS, _PER_BIT, _LATENCY = range(3)


class Access:
    """Arrays go by task, unless they say otherwise.

    A cable is given as a cell of its device's own, whose hertz are bits a second. A CPU of 0 Hz has
    a stand-in, so that nothing is divided by zero. Where the plant `is_uniform`, all of this is in
    the system's own arrays, which are much quicker. On the wires, all of a stage's inputs are taken
    to lie with the largest.
    """

    def __init__(self, tasks: Tasks, system: SystemView) -> None:
        self._tasks, self._system = tasks, system
        self._is_uniform = system.is_uniform
        self.gateway = self.origin = self.uplink = self.server = tasks.home
        self.cpu_hz, self.cpu_per_task_hz = system.cpu_hz, system.cpu_per_task_hz  # by server
        if self._is_uniform:
            return
        self.gateway, self._is_cabled = tasks.gateway, system.is_cabled[tasks.device]
        self.origin = self.gateway  # the node at which its data gets onto the wires
        if system.stage_names:
            self.origin = np.array([_origin(tasks, index, system) for index in range(len(tasks))])
        # A number that tasks share if they share a cell or a cable
        self.uplink = np.where(self._is_cabled, len(system.node_names) + tasks.device, self.gateway)
        # The server nearest to its origin that it can go to, or else its home
        self.server = np.array([self._first_server(index) for index in range(len(tasks))])
        computes, slowest_hz = self.cpu_hz > 0, system.stand_in_hz[tasks.device].min()
        self.cpu_hz = np.where(computes, self.cpu_hz, slowest_hz)
        self.cpu_per_task_hz = np.where(computes, self.cpu_per_task_hz, slowest_hz)

    @property
    def device_hz(self) -> Floats:
        system, device = self._system, self._tasks.device
        own_hz: Floats = system.device_cpu_hz[device]
        return (
            own_hz if self._is_uniform else np.where(own_hz > 0, own_hz, system.stand_in_hz[device])
        )

    # Its uplink

    @property
    def uplink_bits(self) -> Floats:
        """What its device has to send if it runs elsewhere."""
        return self._bits_at(ON_DEVICE) if self._system.stage_names else self._tasks.size_bits

    @property
    def bandwidth_hz(self) -> Floats:
        if self._is_uniform:
            return self._system.bandwidth_hz[self.gateway]
        lanes = 1.0 if self._system.scenario.links.contention else np.inf
        return self._of_uplinks("bandwidth_hz", self._tasks.uplink_bps * lanes)

    @property
    def channel_hz(self) -> Floats:
        if self._is_uniform:
            return self._system.channel_hz[self.gateway]
        return self._of_uplinks("channel_hz", self._tasks.uplink_bps)

    @property
    def active_uplinks(self) -> Array:
        if self._is_uniform:
            return self._system.active_uplinks[self.gateway]
        return self._of_uplinks("active_uplinks", np.zeros(len(self._tasks)))

    @property
    def power_w(self) -> Floats:
        """What its device draws while it sends."""
        power_w = self._system.power_w[self._tasks.device]
        return power_w if self._is_uniform else np.where(self._is_cabled, 0, power_w)

    # Routes, each indexed [origin, server]. Infinite where there is none for new work.

    @property
    def hops(self) -> RouteTable:
        return self._system.hops if self._is_uniform else self._table(_HOPS)

    @property
    def seconds_per_bit(self) -> RouteTable:
        return self._system.seconds_per_bit if self._is_uniform else self._table(_PER_BIT)

    @property
    def latency_s(self) -> RouteTable:
        return self._system.latency_s if self._is_uniform else self._table(_LATENCY)

    # Its places

    @property
    def can_use_server(self) -> Bools:
        """Whether it can go to its `server`, and so to any."""
        if self._is_uniform:
            return self._system.up[self.server]
        return self.can_use(self.server[:, None])[:, 0]

    def can_use(self, servers: Ints) -> Bools:
        """`servers` has a row for each task, or one for all."""
        tasks = self.gateway if self._is_uniform else np.arange(len(self._tasks))
        table = self._system.reachable if self._is_uniform else self._allowed.server
        usable: Bools = table[tasks[:, None], servers]
        return usable

    def cycles_on(self, servers: Ints) -> Floats:
        """The cycles that each task needs on its server."""
        cycles = self._tasks.cycles
        return cycles if self._is_uniform else cycles / self._speedups()[self._tasks.kind, servers]

    @property
    def cloud_bits(self) -> Floats:
        """What has to go to the cloud if it runs there."""
        bits = self._tasks.size_bits
        return np.maximum(bits - self._bits_at(CLOUD), 0) if self._system.stage_names else bits

    @property
    def cloud_bps(self) -> Floats:
        """The rate of its way to the cloud, and 0 if it has none."""
        system = self._system
        if self._is_uniform:
            return system.cloud_bps[self.gateway]
        rates_bps = np.zeros(len(self._tasks))
        for index in np.flatnonzero(self._allowed.cloud).tolist():
            if route := system.path(self.gateway[index], CLOUD):
                rates_bps[index] = 1 / sum(1 / rate for rate in route.rates_bps)
        return rates_bps

    @cached_property
    def _allowed(self) -> Allowed:
        return self._system.allowed(self._tasks)

    def _bits_at(self, place: int) -> Floats:
        inputs = map(self._tasks.inputs_at, range(len(self._tasks)))
        return np.array([sum(bits for at, bits in own if at == place) for own in inputs], float)

    def _speedups(self) -> Floats:
        return self._system.remember(_speedups_in, partial(_speedups_in, self._system))

    def _first_server(self, index: int) -> int:
        server = nearest_server(self._tasks, index, self._system)
        return self._tasks.home_at(index) if server is None else server

    def _of_uplinks(self, name: str, of_cables: Floats) -> Floats:
        values, gateways = of_cables.copy(), self.gateway.tolist()
        for index in np.flatnonzero(~self._is_cabled).tolist():
            values[index] = getattr(self._system.cell(gateways[index]), name)
        return values

    def _table(self, figure: int) -> RouteTable:
        system = self._system
        nodes, row_of = len(system.node_names), partial(_row, system, figure)
        return system.remember((_row, figure), partial(RouteTable, nodes, float, row_of))


def nearest_server(tasks: Tasks, index: int, system: SystemView) -> int | None:
    """To a task's data, of those that it can and may go to now."""
    if not (servers := system.servers_for(tasks, index)):
        return None
    origin = _origin(tasks, index, system)
    for rank in range(len(system.server_names)):
        server = system.nearest(origin, rank)
        if server is not None and system.allows(tasks, index, server):
            return server
    return servers[0]  # a stage's input may still leave a node that drains


def _origin(tasks: Tasks, index: int, system: SystemView) -> int:
    """Where its largest input lies, with the gateway for its device."""
    if tasks.stage_at(index) >= 0 and (inputs := tasks.inputs_at(index)):
        place, _ = max(inputs, key=lambda held: held[1])
        if place != ON_DEVICE:
            return len(system.server_names) if place == CLOUD else place
    return tasks.gateway_at(index)


def _row(system: SystemView, figure: int, gateway: int) -> Floats:
    row = np.full(len(system.node_names), np.inf)  # a table is square
    for server in range(len(system.server_names)):
        if route := system.path(gateway, server):
            rates = route.rates_bps
            row[server] = (len(rates), sum(1 / rate for rate in rates), route.latency_s)[figure]
    return row


def _speedups_in(system: SystemView) -> Floats:
    """By kind and server."""
    servers = [system.server(index) for index in range(len(system.server_names))]
    return np.array([[server.speedup(own.kind) for server in servers] for own in system._rules])
