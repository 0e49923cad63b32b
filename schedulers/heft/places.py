"""The paper's costs: how fast work runs in each place, and how long data takes between two."""

import math
from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i64, mypyc_attr

from desim import CLOUD, ON_DEVICE, SystemView, Tasks

from .calendars import host_at

_SAMPLE: Final = 12  # places at each end of an edge, over whose pairs its mean time is taken


@final
@mypyc_attr(acyclic=True)
class Choice:
    """The places for one kind of work, with their cores' speeds. A tie goes to the earlier."""

    def __init__(self, places: vec[i64], speeds_hz: vec[float]) -> None:
        self.places: Final = places
        self.speeds_hz: Final = speeds_hz
        total_s, count = 0.0, len(places)
        for hz in speeds_hz:
            total_s += 1 / hz
        self.mean_s_per_cycle: Final = total_s / float(max(count, 1))
        self._sample: tuple[int, ...] | None = None

    def sample(self) -> tuple[int, ...]:
        """At most `_SAMPLE` of the places, at even steps."""
        if self._sample is None:
            count = len(self.places)
            step = 1 + max(count - 1, 0) // _SAMPLE
            self._sample = tuple([self.places[n * step] for n in range(-(-count // step))])
        return self._sample

    def behind(self, place: i64, speed_hz: float) -> "Choice":
        """The same places, with one more before them."""
        places, speeds_hz = vec[i64]([place]), vec[float]([speed_hz])
        return Choice(extend(places, self.places), extend(speeds_hz, self.speeds_hz))


@final
@mypyc_attr(acyclic=True)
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
        self._nodes: Final[i64] = len(system.node_names)
        self._away: Final[dict[int, Choice]] = {}  # by kind and gateway
        self._choices: Final[dict[tuple[int, float], Choice]] = {}  # and by the device's speed
        self._around: Final[dict[int, list[int]]] = {}  # each gateway's nearest servers so far
        self._ways: Final[dict[int, Way]] = {}
        self._mean_ways: Final[dict[object, Way]] = {}

    def usual(self, tasks: Tasks, row: i64) -> Choice:
        """Its device, the nearest servers and the cloud, as far as it may use them."""
        system, gateway, kind = self._system, tasks.gateway_at(row), tasks.kind_at(row)
        key = int(kind * self._nodes + gateway)
        away = self._away.get(key)
        if away is None:
            places = self._nearest_servers(tasks, row)
            if system.permits(tasks, row, CLOUD) and system.reaches_cloud(gateway):
                places.append(CLOUD)
            away = self._away[key] = self.among(places, kind, tasks.device_at(row))
        if not system.permits(tasks, row, ON_DEVICE):
            return away
        device_hz = self._speed_hz(ON_DEVICE, kind, tasks.device_at(row))
        choice = self._choices.get((key, device_hz))
        if choice is None:
            choice = self._choices[key, device_hz] = away.behind(ON_DEVICE, device_hz)
        return choice

    def all_allowed(self, tasks: Tasks, row: i64) -> Choice:
        """For a stage whose inputs a failure has cut off from the usual places."""
        system = self._system
        places = list(system.servers_for(tasks, row))
        places += [place for place in (CLOUD, ON_DEVICE) if system.allows(tasks, row, place)]
        return self.among(places, tasks.kind_at(row), tasks.device_at(row))

    def among(self, places: list[int], kind: i64, device: i64) -> Choice:
        speeds_hz = vec[float]([self._speed_hz(place, kind, device) for place in places])
        return Choice(vec[i64](places), speeds_hz)

    def way(self, start: i64, end: i64) -> Way:
        """Between servers, gateways and the cloud."""
        nodes = self._nodes  # which stands for the cloud
        key = (nodes if start == CLOUD else start) * (nodes + 1) + (nodes if end == CLOUD else end)
        way = self._ways.get(key)
        if way is None:
            way = self._ways[key] = self._find_way(start, end)
        return way

    def mean_way(self, starts: Choice, ends: Choice, gateway: int) -> Way:
        """Over the pairs of different places that a route joins."""
        some_starts, some_ends = starts.sample(), ends.sample()
        key = (some_starts, some_ends, gateway)
        mean = self._mean_ways.get(key)
        if mean is None:
            latency_s = s_per_bit = by_radio = pairs = 0.0
            for start in some_starts:
                for end in [place for place in some_ends if place != start]:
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

    def _speed_hz(self, place: i64, kind: i64, device: i64) -> float:
        host = host_at(self._system, place, device)
        # A process may have stopped the CPU under a stage that is placed.
        return host.cpu_per_task_hz * host.speedup(kind) or math.inf

    def _nearest_servers(self, tasks: Tasks, row: i64) -> list[int]:
        system, gateway = self._system, tasks.gateway_at(row)
        around = self._around.setdefault(gateway, [])
        servers: list[int] = []
        rank: i64 = 0
        while len(servers) < self._nearest:
            if rank == len(around):
                if (further := system.nearest(gateway, rank)) is None:
                    break
                around.append(further)
            if system.permits(tasks, row, around[rank]):
                servers.append(around[rank])
            rank += 1
        return servers

    def _find_way(self, start: i64, end: i64) -> Way:
        if start == end:
            return Way(0.0, 0.0)
        route = self._system.path(end, start) if start == CLOUD else self._system.path(start, end)
        if route is None:
            return Way(math.inf, 0.0)
        return Way(route.latency_s, sum([1 / rate for rate in route.rates_bps], 0.0))
