"""The paper's costs: how fast work runs in each place, and how long data takes between two."""

import math
from typing import Final, final

from desim import CLOUD, ON_DEVICE, SystemView, Tasks

from .calendars import host_at

_SAMPLE: Final = 12  # places at each end of an edge, over whose pairs its mean time is taken


@final
class Choice:
    """The places for one kind of work, with their cores' speeds. A tie goes to the earlier."""

    def __init__(self, places: list[int], speeds_hz: list[float]) -> None:
        self.places: Final = places
        self.speeds_hz: Final = speeds_hz
        self.mean_s_per_cycle: Final = sum([1 / hz for hz in speeds_hz]) / max(len(places), 1)
        self.sample: Final = tuple(places[:: 1 + max(len(places) - 1, 0) // _SAMPLE])


@final
class Way:
    """A route with nothing else on it, or the mean of several, of which a share use the radio."""

    def __init__(self, latency_s: float, s_per_bit: float, by_radio: float = 0.0) -> None:
        self.latency_s: Final = latency_s
        self.s_per_bit: Final = s_per_bit
        self.by_radio: Final = by_radio


@final
class Places:
    """All of it holds until other things are up, or the hardware changes."""

    def __init__(self, system: SystemView, nearest: int) -> None:
        self._system: Final = system
        self._nearest: Final = nearest
        self._choices: Final[dict[tuple[int, int, float], Choice]] = {}
        self._ways: Final[dict[int, dict[int, Way]]] = {}
        self._mean_ways: Final[dict[object, Way]] = {}

    def usual(self, tasks: Tasks, row: int) -> Choice:
        """Its device, the nearest servers and the cloud, as far as it may use them."""
        system, gateway = self._system, tasks.gateway_at(row)
        may_stay = system.permits(tasks, row, ON_DEVICE)
        device_hz = system.device(tasks.device_at(row)).cpu_per_task_hz if may_stay else 0.0
        key = (int(tasks.kind_at(row)), int(gateway), device_hz)
        choice = self._choices.get(key)
        if choice is None:
            places = self._nearest_servers(tasks, row)
            if may_stay:
                places.insert(0, ON_DEVICE)
            if system.permits(tasks, row, CLOUD) and system.reaches_cloud(gateway):
                places.append(CLOUD)
            choice = self._choices[key] = self.among(places, key[0], tasks.device_at(row))
        return choice

    def all_allowed(self, tasks: Tasks, row: int) -> Choice:
        """For a stage whose inputs a failure has cut off from the usual places."""
        system = self._system
        places = list(system.servers_for(tasks, row))
        places += [place for place in (CLOUD, ON_DEVICE) if system.allows(tasks, row, place)]
        return self.among(places, tasks.kind_at(row), tasks.device_at(row))

    def among(self, places: list[int], kind: int, device: int) -> Choice:
        hosts = [host_at(self._system, place, device) for place in places]
        # A process may have stopped the CPU under a stage that is placed.
        speeds_hz = [host.cpu_per_task_hz * host.speedup(kind) or math.inf for host in hosts]
        return Choice(places, speeds_hz)

    def way(self, start: int, end: int) -> Way:
        """Between servers, gateways and the cloud."""
        ways = self._ways.get(start)
        if ways is None:
            ways = self._ways[start] = {}
        way = ways.get(end)
        if way is None:
            way = ways[end] = self._find_way(start, end)
        return way

    def mean_way(self, starts: Choice, ends: Choice, gateway: int) -> Way:
        """Over the pairs of different places that a route joins."""
        key = (starts.sample, ends.sample, gateway)
        mean = self._mean_ways.get(key)
        if mean is None:
            latency_s = s_per_bit = by_radio = pairs = 0.0
            for start in starts.sample:
                for end in [place for place in ends.sample if place != start]:
                    has_device = start == ON_DEVICE or end == ON_DEVICE
                    other = end if start == ON_DEVICE else start
                    way = self.way(gateway, other) if has_device else self.way(start, end)
                    if way.latency_s < math.inf:
                        latency_s, s_per_bit = latency_s + way.latency_s, s_per_bit + way.s_per_bit
                        by_radio, pairs = by_radio + (1.0 if has_device else 0.0), pairs + 1
            pairs = max(pairs, 1.0)
            mean = Way(latency_s / pairs, s_per_bit / pairs, by_radio / pairs)
            self._mean_ways[key] = mean
        return mean

    def _nearest_servers(self, tasks: Tasks, row: int) -> list[int]:
        servers: list[int] = []
        rank = 0
        while len(servers) < self._nearest:
            server = self._system.nearest(tasks.gateway_at(row), rank)
            if server is None:
                break
            if self._system.permits(tasks, row, server):
                servers.append(server)
            rank += 1
        return servers

    def _find_way(self, start: int, end: int) -> Way:
        if start == end:
            return Way(0.0, 0.0)
        route = self._system.path(end, start) if start == CLOUD else self._system.path(start, end)
        if route is None:
            return Way(math.inf, 0.0)
        return Way(route.latency_s, sum([1 / rate for rate in route.rates_bps], 0.0))
