"""The greedy rule of the interruption paper."""

import math
from bisect import bisect_left
from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from desim import CLOUD, DEFER, ON_DEVICE, Placement, Scheduler, SystemView, Tasks

_SERVERS_IN_A_BLOCK: Final = 32


@mypyc_attr(native_class=False)
class Greedy(Scheduler):
    """Gives the most demanding task first to the least loaded server, the nearest on a tie."""

    def start(self: Any, system: SystemView, rng: object) -> None:
        self._slot_s = system.scenario.time.slot

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        reachable, slot_s = system.reachable_from, float(self._slot_s)
        if system.stage_names:  # a stage's inputs may cross what drains, from island to island
            reachable = (tuple(range(len(reachable))),) * len(reachable)
        order: list[int] = [0]
        if len(tasks) > 1:
            order = (-tasks.cycles / tasks.deadline_s).argsort(kind="stable").tolist()
        choices = [ON_DEVICE] * len(tasks)
        islands: dict[int, _Island] = {}
        for index in order:
            servers = system.servers_for(tasks, index)
            if servers:
                everyone = reachable[servers[0]]
                island = islands.get(everyone[0])
                if island is None:
                    island = islands[everyone[0]] = _Island(everyone, system, slot_s)
                choices[index] = island.place(tasks, index, servers)
            elif not system.allows(tasks, index, ON_DEVICE):
                choices[index] = CLOUD if system.allows(tasks, index, CLOUD) else DEFER
        return Placement(choices)


@final
class _Island:
    """Servers that reach each other. Each block of them knows its least load, to be passed over."""

    def __init__(self, servers: tuple[int, ...], system: SystemView, slot_s: float) -> None:
        self._servers: Final = servers
        self._system: Final = system
        self._slot_s: Final = slot_s
        self._loads: Final = vec[float]([system.server(s).backlog_cycles for s in servers])
        blocks = -(-len(servers) // _SERVERS_IN_A_BLOCK)
        self._least: Final = vec[float]([self._least_in(block) for block in range(blocks)])

    def place(self, tasks: Tasks, index: i64, usable: tuple[int, ...]) -> i64:
        """A task's server, or if it may its device, where that would hold over a slot of work."""
        system, gateway = self._system, tasks.gateway_at(index)
        if len(usable) == len(self._servers):
            member = self._least_loaded(gateway)
        else:
            member = self._least_loaded_of(usable, gateway)
        server = self._servers[member]
        host = system.server(server)
        cycles = tasks.cycles_at(index) / host.speedup(tasks.kind_at(index))
        load = self._loads[member] + cycles
        if load > host.cpu_hz * self._slot_s and system.allows(tasks, index, ON_DEVICE):
            return ON_DEVICE
        self._loads[member] = load
        block = member // _SERVERS_IN_A_BLOCK
        self._least[block] = self._least_in(block)
        return server

    def _least_loaded_of(self, usable: tuple[int, ...], home: i64) -> i64:
        members: list[int] = [bisect_left(self._servers, server) for server in usable]
        least = min([self._loads[member] for member in members])
        tied = [member for member in members if self._loads[member] == least]
        distances = [self._system.distance(home, self._servers[member]) for member in tied]
        return tied[distances.index(min(distances))]

    def _least_loaded(self, home: i64) -> i64:
        least = math.inf
        for load in self._least:
            if load < least:
                least = load
        best: i64 = -1
        shortest = -1.0  # looked up only if there is a tie
        for block in range(len(self._least)):
            if self._least[block] > least:
                continue
            for member in range(block * _SERVERS_IN_A_BLOCK, self._end_of(block)):
                if self._loads[member] > least:
                    continue
                if self._servers[member] == home:
                    return member
                if best >= 0:
                    if shortest < 0:
                        shortest = self._system.distance(home, self._servers[best])
                    distance = self._system.distance(home, self._servers[member])
                    if distance >= shortest:
                        continue
                    shortest = distance
                best = member
        return best

    def _least_in(self, block: i64) -> float:
        least = math.inf
        for member in range(block * _SERVERS_IN_A_BLOCK, self._end_of(block)):
            if self._loads[member] < least:
                least = self._loads[member]
        return least

    def _end_of(self, block: i64) -> i64:
        return min((block + 1) * _SERVERS_IN_A_BLOCK, len(self._loads))
