"""How soon each task could have ended in the best place for it."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._plumbing.arrays import Array, Bools, Floats, Ints
from ...trace.codes import NONE
from ...trace.run import Run
from ..chains import distinct
from ..readings import cpu_name
from ..tasks import sinks_of
from .faults import Faults
from .routes import Down, Routes, Way, joined
from .work import Work

_RIVALS = 8  # a host is left out if so many nearer ones are at least as fast
_DEVICE = 0  # its column, which the hosts follow


class Offer(NamedTuple):
    """One place, with the ways from a gateway to it and from it to the gateway of the result."""

    host: int
    out: Way
    back: Way


class Best(NamedTuple):
    time_s: Floats
    places: Ints  # for each task and depth, the column in which that stage would end soonest


class Offers:
    """The places that are worth a look, from each gateway and for each class."""

    def __init__(self, run: Run, routes: Routes, work: Work) -> None:
        self.routes, self.work = routes, work
        self.sink = lru_cache(None)(lambda name: sinks_of(run, [name])[name])
        self.of = lru_cache(4096)(self._find)

    def _find(self, gateway: str, task_class: str, down: Down) -> list[Offer]:
        routes, work, sink = self.routes, self.work, self.sink(task_class)
        end = gateway if sink is None else routes.gateway_of(sink)
        has_cloud = "cloud" in work.column and routes.path(gateway, "cloud", down)
        hosts = {work.column["cloud"]} if has_cloud else set()
        for needs in {id(own): own for own in work.all_needs(task_class)}.values():
            near = (work.column[n] for n in routes.by_distance(gateway, down) if n in work.column)
            hosts.update(_unbeaten(near, work.core_hz * needs.speedups))
        offers = [Offer(NONE, Way(), routes.between(end, gateway, down))]
        for host in sorted(hosts):
            name = work.hosts[host]
            out = routes.between(gateway, name, down)
            offers.append(
                Offer(host, out, out if end == gateway else routes.between(end, name, down))
            )
        return offers


def _unbeaten(hosts: Iterator[int], speeds: Floats) -> Iterator[int]:
    fastest, top = [0.0] * _RIVALS, float(speeds.max(initial=0))
    for host in hosts:
        if (speed := speeds.item(host)) > fastest[0]:
            heapq.heapreplace(fastest, speed)
            yield host
        if fastest[0] == top:
            return


class Alternatives:
    """Arrays have a row for each task and a column for each place. Routes avoid what is `down`."""

    def __init__(
        self,
        offers: Offers,
        tasks: pd.DataFrame,
        chains: pd.DataFrame,
        down: list[Down] | None = None,
    ) -> None:
        self._routes, self.work, self._tasks = offers.routes, offers.work, tasks
        chains = chains[chains["task"].isin(tasks["task"])]
        self._chains = chains.assign(
            row=pd.Index(tasks["task"]).get_indexer(pd.Index(chains["task"]))
        )
        self._result_bits = self._chains.groupby("row")["output_bits"].last().to_numpy()[:, None]
        states = pd.Series(down or [Down()] * len(tasks), tasks.index, object)
        codes, keys = distinct(tasks[["gateway", "task_class"]].assign(down=states))
        lists = [offers.of(*key) for key in keys]
        self._offers = [Offer(NONE, Way(latency_s=math.inf), Way())]  # it fills the short rows
        index = np.zeros((len(lists), max(2, *map(len, lists))), np.int64)
        for row, own in enumerate(lists):
            index[row, : len(own)] = range(len(self._offers), len(self._offers) + len(own))
            self._offers += own
        self._offer = index[codes]
        self.hosts: Ints = np.array([offer.host for offer in self._offers])[self._offer]

        self._access, keys = distinct(tasks[["device", "gateway", "task_class"]])
        self._first = [self._routes.access(device, gateway) for device, gateway, _ in keys]
        self._last = [self._way_down(offers.sink(key[2]), *key[:2]) for key in keys]
        settings = [self.work.settings(key[2]) for key in keys]
        self._returns, self._is_splittable, self._ends_at_home, self._device_hz = (
            np.array(values)[self._access]
            for values in (
                [bool(own.returns) for own in settings],
                [bool(own.splittable) for own in settings],
                [offers.sink(key[2]) in (None, key[0]) for key in keys],
                [self._routes.cpus.get(key[0], (0.0, 0.0))[1] for key in keys],
            )
        )

    @property
    def is_whole(self) -> Bools:
        """Whether each task runs in one place."""
        is_whole: Bools = ~self._is_splittable & (np.bincount(self._chains["row"]) == 1)
        return is_whole

    def at_the_door(self, faults: Faults, time_s: Floats) -> Ints:
        """The outage of each task's own gateway or cable."""
        return faults.first_on([way.things for way in self._first], self._access, time_s)

    def blocked(self, faults: Faults, time_s: Floats) -> Ints:
        """The outage that kept each task from each place, or its result from its receiver."""

        def first_on(ways: list[Way], way: Ints) -> Ints:
            return faults.first_on([own.things for own in ways], way, time_s[:, None])

        access = self._access[:, None]
        out = _either(
            self.at_the_door(faults, time_s)[:, None],
            first_on([o.out for o in self._offers], self._offer),
        )
        back = _either(
            first_on(self._last, access), first_on([o.back for o in self._offers], self._offer)
        )
        back[self._ends_at_home, _DEVICE] = out[:, _DEVICE] = NONE
        return _either(out, np.where(self._result_bits > 0, back, NONE))

    def best(self, usable: Array | bool = True, load: Floats | None = None) -> Best:
        """Alone in the plant, or beside each CPU's `load` and the usual traffic on the way."""
        is_busy, routes, work = load is not None, self._routes, self.work
        first, last, out, back = (own.busy() if is_busy else own for own in self._timers)
        load = np.zeros(self.hosts.shape) if load is None else load
        usable = np.broadcast_to(usable, self.hosts.shape)
        time_s = np.full(self.hosts.shape, np.inf)
        time_s[:, _DEVICE], places = 0, []
        for _, steps in self._chains.groupby("depth"):
            rows, bits = steps["row"].to_numpy(), steps[["bits"]].to_numpy()
            time_s[rows] = _moved(time_s[rows], first(rows, bits), out(rows, bits), routes, bits)
            speedups = self._speedups(steps) * usable[rows]
            cycles = steps[["cycles"]].to_numpy() / speedups
            speed_hz = work.speed_hz(self.hosts[rows], load[rows], cycles)
            speed_hz[:, _DEVICE] = self._device_hz[rows]
            time_s[rows] += np.where(speedups * speed_hz > 0, cycles / speed_hz, np.inf)
            places.append(np.full(len(time_s), NONE))
            places[-1][rows] = time_s[rows].argmin(axis=1)
        rows, bits = np.arange(len(time_s)), self._result_bits
        way_back_s = back(rows, bits) + last(rows, bits)
        way_back_s[:, [_DEVICE]] += first(rows, bits)
        way_back_s[self._ends_at_home, _DEVICE] = way_back_s[~self._returns] = 0
        time_s += way_back_s
        air_s = first(rows, self._tasks[["size_bits"]].to_numpy())
        best_s = np.where(self._is_splittable, self._split_s(time_s, air_s), time_s.min(axis=1))
        return Best(best_s, np.column_stack([time_s.argmin(axis=1), *places]))

    def ways_there_s(self) -> Floats:
        """How long each task's data would take to each place, up to its deadline."""
        rows, bits = np.arange(len(self._tasks)), self._tasks[["size_bits"]].to_numpy()
        first, _, out, _ = self._timers
        deadline_s = self._tasks[["deadline_s"]].to_numpy()
        ways_s: Floats = np.fmin(first(rows, bits) + out(rows, bits), deadline_s)
        return ways_s

    def busiest(self, row: int, column: int, load: Floats) -> str:
        """Of a place's CPU and all that a task would use on its way there."""
        offer = self._offers[self._offer[row, column]]
        way = joined([self._first[self._access[row]], offer.out])
        is_the_way = offer.host == NONE or way.utilisation > load[row, column]
        return str(way.resource) if is_the_way else cpu_name(self.work.hosts[offer.host])

    def _way_down(self, sink: str | None, device: str, gateway: str) -> Way:
        if sink not in (None, device):
            device, gateway = sink, self._routes.gateway_of(sink)
        return Way() if device == gateway else self._routes.access(device, gateway, is_up=False)

    @cached_property
    def _timers(self) -> list["_Timer"]:
        """Those of the first and the last step, and of the ways out and back between them."""
        ends = [self._timer(ways, self._access[:, None]) for ways in (self._first, self._last)]
        _, out, back = zip(*self._offers, strict=True)
        return [*ends, self._timer(out, self._offer), self._timer(back, self._offer)]

    def _timer(self, ways: Sequence[Way], way: Ints) -> "_Timer":
        latency_s, s_per_bit, slowdown = np.array([own[1:4] for own in ways]).T[:, way]
        is_air = np.array([bool(own.resource) and not own.s_per_bit for own in ways])[way]
        s_per_bit = np.where(is_air, 1 / self._tasks[["uplink_bps"]].to_numpy(), s_per_bit)
        return _Timer(latency_s, s_per_bit, slowdown)

    def _speedups(self, steps: pd.DataFrame) -> Floats:
        codes, keys = distinct(steps[["task_class", "stage"]])
        needs = [self.work.needs(*key) for key in keys]
        table = np.array([[*own.speedups, own.may_stay] for own in needs])
        speedups: Floats = table[codes[:, None], self.hosts[steps["row"]]]
        return speedups

    def _split_s(self, time_s: Floats, air_s: Floats) -> Floats:
        """Each part is as large as makes all end together. The offloaded ones share the air."""
        rate = 1 / np.maximum(time_s[:, 1:] - air_s, 0)
        in_cloud = self.hosts[:, 1:] == self.work.column.get("cloud", len(self.work.hosts))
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
