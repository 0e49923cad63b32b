"""How soon each task could have ended in the best place for it."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..._plumbing.arrays import Array, Bools, Floats, Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..names import cpu_name
from ..table import Groups, Table, distinct, is_among
from .down import Down, Outages
from .routes import Path, Routes, joined, routes_of
from .work import Needs, Work

_RIVALS = 8  # a host is left out if so many nearer ones are at least as fast
_DEVICE = 0  # its column, which the hosts follow


class Candidate(NamedTuple):
    """One place, with the paths from a gateway to it and from it to the gateway of the result."""

    host: int  # NONE for the task's device
    out: Path
    back: Path


class Best(NamedTuple):
    time_s: Floats
    places: Ints  # for each task and depth, the column in which that stage would end soonest


class Candidates:
    """The places that are worth a look, `of` a class between two gateways with some things down."""

    def __init__(self, run: Run) -> None:
        self.routes, self.work = routes_of(run), Work(run)
        self.of = lru_cache(4096)(self._find)

    def _find(self, task_class: int, gateway: int, end: int, down: Down) -> list[Candidate]:
        routes, cloud, count = self.routes, self.routes.nodes.cloud, len(self.routes.nodes.hosts)
        hosts = {cloud} if cloud != NONE and routes.relays_on(gateway, cloud, down) else set()
        for needs in self.work.all_needs(task_class):
            near = (node for node in routes.by_distance(gateway, down) if node < count)
            hosts.update(_unbeaten(near, needs))
        found = [Candidate(NONE, Path(), routes.between(end, gateway, down))]
        for host in sorted(hosts):
            out = routes.between(gateway, host, down)
            back = out if end == gateway else routes.between(end, host, down)
            found.append(Candidate(host, out, back))
        return found


def _unbeaten(hosts: Iterator[int], needs: Needs) -> Iterator[int]:
    fastest = [0.0] * _RIVALS
    for host in hosts:
        if (speed_hz := needs.core_hz[host]) > fastest[0]:
            heapq.heapreplace(fastest, speed_hz)
            yield host
        if fastest[0] == needs.fastest_hz:
            return


class Alternatives:
    """Arrays have a row for each task and a column for each place.

    Routes are as they were built, or avoid what was down for each task, as `Outages.down_at` says.
    """

    def __init__(
        self,
        candidates: Candidates,
        tasks: Table,
        chains: Table,
        down: tuple[Ints, list[Down]] | None = None,
    ) -> None:
        self._routes, self._work, self._tasks = candidates.routes, candidates.work, tasks
        routes, chains = self._routes, chains[is_among(chains.task, tasks.task)]
        self._chains = chains.assign(row=tasks.task.searchsorted(chains.task))
        self._result_bits = chains.output_bits[Groups(chains.task).lasts, None]
        self._ends_at_home = tasks.receiver == tasks.device
        rows, receivers = distinct(np.where(self._ends_at_home, NONE, tasks.receiver))
        end = np.array([routes.gateway_of(receiver) for (receiver,) in receivers])[rows]
        end = np.where(self._ends_at_home, tasks.gateway, end)

        state, states = down or (np.zeros(len(tasks), np.int64), [Down()])
        rows, keys = distinct(tasks.task_class, tasks.gateway, end, state)
        lists = [candidates.of(*key, states[own]) for *key, own in keys]
        self._places = [Candidate(NONE, Path(latency_s=math.inf), Path())]  # it fills short rows
        index = np.zeros((len(lists), max(2, *map(len, lists))), np.int64)
        for row, places in enumerate(lists):
            index[row, : len(places)] = range(len(self._places), len(self._places) + len(places))
            self._places += places
        self._place = index[rows]
        self.hosts: Ints = np.array([place.host for place in self._places])[self._place]

        alike = routes.nodes.alike
        self._access, keys = distinct(
            alike(tasks.device), tasks.gateway, alike(tasks.receiver), end
        )
        self._first = [routes.access(device, gateway) for device, gateway, _, _ in keys]
        self._last = [
            Path() if receiver == gateway else routes.access(receiver, gateway, is_up=False)
            for _, _, receiver, gateway in keys
        ]
        rows, classes = distinct(tasks.task_class)
        settings = [self._work.settings(task_class) for (task_class,) in classes]
        self._returns = np.array([bool(own.returns) for own in settings])[rows]
        self._is_splittable = np.array([bool(own.splittable) for own in settings])[rows]

    @property
    def is_whole(self) -> Bools:
        """Whether each task runs in one place."""
        is_whole: Bools = ~self._is_splittable & (np.bincount(self._chains.row) == 1)
        return is_whole

    def access_outage(self, outages: Outages, time_s: Floats) -> Ints:
        """The outage of each task's own gateway or cable."""
        return outages.first_on([path.elements for path in self._first], self._access, time_s)

    def blocked(self, outages: Outages, time_s: Floats) -> Ints:
        """The outage that kept each task from each place, or its result from its receiver."""

        def first_on(paths: Sequence[Path], path: Ints) -> Ints:
            return outages.first_on([own.elements for own in paths], path, time_s[:, None])

        _, paths_out, paths_back = zip(*self._places, strict=True)
        out = _either(
            self.access_outage(outages, time_s)[:, None], first_on(paths_out, self._place)
        )
        out[:, _DEVICE] = NONE
        if not self._result_bits.any():
            return out
        back = _either(
            first_on(self._last, self._access[:, None]), first_on(paths_back, self._place)
        )
        back[self._ends_at_home, _DEVICE] = NONE
        return _either(out, np.where(self._result_bits > 0, back, NONE))

    def best(self, usable: Array | bool = True, load: Floats | None = None) -> Best:
        """Alone in the plant, or beside each CPU's `load` and the usual traffic on the way."""
        is_busy, routes, work = load is not None, self._routes, self._work
        first, last, out, back = (own.busy() if is_busy else own for own in self._timers)
        load = np.zeros(self.hosts.shape) if load is None else load
        usable = np.broadcast_to(usable, self.hosts.shape)
        time_s = np.full(self.hosts.shape, np.inf)
        time_s[:, _DEVICE], places = 0, []
        for steps in map(self._chains.__getitem__, Groups(self._chains.depth).split()):
            rows, bits = steps.row, steps.bits[:, None]
            time_s[rows] = _moved(time_s[rows], first(rows, bits), out(rows, bits), routes, bits)
            speedups = work.speedups(steps, self.hosts[rows]) * usable[rows]
            cycles = steps.cycles[:, None] / speedups
            speed_hz = work.speed_hz(self.hosts[rows], load[rows], cycles)
            speed_hz[:, _DEVICE] = routes.core_hz[self._tasks.device[rows]]
            time_s[rows] += np.where(speedups * speed_hz > 0, cycles / speed_hz, np.inf)
            places.append(np.full(len(time_s), NONE))
            places[-1][rows] = time_s[rows].argmin(axis=1)
        rows, bits = np.arange(len(time_s)), self._result_bits
        way_back_s = back(rows, bits) + last(rows, bits)
        way_back_s[:, [_DEVICE]] += first(rows, bits)
        way_back_s[self._ends_at_home, _DEVICE] = way_back_s[~self._returns] = 0
        time_s += way_back_s
        air_s = first(rows, self._tasks.size_bits[:, None])
        best_s = np.where(self._is_splittable, self._split_s(time_s, air_s), time_s.min(axis=1))
        return Best(best_s, np.column_stack([time_s.argmin(axis=1), *places]))

    def ways_there_s(self) -> Floats:
        """How long each task's data would take to each place, up to its deadline."""
        rows, bits = np.arange(len(self._tasks)), self._tasks.size_bits[:, None]
        first, _, out, _ = self._timers
        ways_s: Floats = np.fmin(
            first(rows, bits) + out(rows, bits), self._tasks.deadline_s[:, None]
        )
        return ways_s

    def busiest(self, rows: Ints, columns: Ints, load: Floats) -> Array:
        """The name of that of a place's CPU and of all that a task would use on its way there."""
        key, keys = distinct(self._access[rows], self._place[rows, columns])
        paths = [joined([self._first[access], self._places[place].out]) for access, place in keys]
        host, nodes = self.hosts[rows, columns], self._routes.nodes
        is_the_way = np.array([path.utilisation for path in paths])[key] > load[rows, columns]
        on_the_way = np.array([str(path.resource) for path in paths], object)
        cpus = np.array([cpu_name(nodes[self._places[place].host]) for _, place in keys], object)
        return np.where(is_the_way | (host == NONE), on_the_way[key], cpus[key])

    @cached_property
    def _timers(self) -> list["_Timer"]:
        """Those of the first and the last step, and of the paths out and back between them."""
        ends = [self._timer(paths, self._access[:, None]) for paths in (self._first, self._last)]
        _, out, back = zip(*self._places, strict=True)
        return [*ends, self._timer(out, self._place), self._timer(back, self._place)]

    def _timer(self, paths: Sequence[Path], path: Ints) -> "_Timer":
        latency_s, s_per_bit, slowdown = np.array([own[1:4] for own in paths]).T[:, path]
        is_air = np.array([bool(own.resource) and not own.s_per_bit for own in paths])[path]
        s_per_bit = np.where(is_air, 1 / self._tasks.uplink_bps[:, None], s_per_bit)
        return _Timer(latency_s, s_per_bit, slowdown)

    def _split_s(self, time_s: Floats, air_s: Floats) -> Floats:
        """Each part is as large as makes all end together. The offloaded ones share the air."""
        rate = 1 / np.maximum(time_s[:, 1:] - air_s, 0)
        in_cloud = self.hosts[:, 1:] == len(self._routes.nodes.servers)
        rate = np.where(in_cloud, 0, rate).max(axis=1) + np.where(in_cloud, rate, 0).max(axis=1)
        split_s: Floats = 1 / (1 / time_s[:, _DEVICE] + 1 / (air_s[:, 0] + 1 / rate))
        return split_s


class _Timer(NamedTuple):
    latency_s: Floats
    s_per_bit: Floats
    slowdown: Floats

    def busy(self) -> "_Timer":
        return self._replace(s_per_bit=self.s_per_bit * self.slowdown)

    def __call__(self, rows: Ints, bits: Floats) -> Floats:
        return self.latency_s[rows] + self.s_per_bit[rows] * bits


def _moved(time_s: Floats, first_s: Floats, out_s: Floats, routes: Routes, bits: Floats) -> Floats:
    """The soonest that data can be in each place, given when it is ready in each."""
    soonest_s = np.minimum(time_s, time_s[:, [_DEVICE]] + first_s + out_s)
    soonest_s[:, _DEVICE] = np.minimum(time_s[:, _DEVICE], (time_s + out_s + first_s).min(axis=1))
    one_hop_s = routes.least_latency_s + routes.least_s_per_bit * bits
    for column in 1 + np.flatnonzero(np.isfinite(time_s[:, 1:]).any(axis=0)):
        # No way between two hosts is shorter than one hop, or than their distances differ.
        between_s = np.fmax(abs(out_s[:, 1:] - out_s[:, [column]]), one_hop_s)
        soonest_s[:, 1:] = np.minimum(soonest_s[:, 1:], time_s[:, [column]] + between_s)
    return soonest_s


def _either(first: Ints, second: Ints) -> Ints:
    return np.where(first == NONE, second, first)
