"""The greedy rule of the interruption paper."""

from bisect import insort
from heapq import heapify, heappop, heappush

import numpy as np

import desim


class Greedy(desim.Scheduler):
    """Gives the most demanding task first to the least loaded server, the nearest on a tie."""

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._room_cycles = (system.cpu_hz * system.scenario.time.slot).tolist()

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        homes, cycles = tasks.home.tolist(), tasks.cycles.tolist()
        backlog, reachable = system.backlog_cycles.tolist(), system.reachable_from
        order = [0]
        if len(homes) > 1:
            order = (-tasks.cycles / tasks.deadline_s).argsort(kind="stable").tolist()
        choices = [desim.ON_DEVICE] * len(homes)
        islands: dict[int, _Island] = {}
        for index in order:
            home = homes[index]
            if not (servers := reachable[home]):
                continue
            if servers[0] not in islands:
                islands[servers[0]] = _island(servers, backlog)
            loads, at_load = islands[servers[0]]
            tied = at_load[loads[0]]
            server = tied[0] if len(tied) == 1 else _nearest(home, tied, system)
            load = loads[0] + cycles[index]
            if load > self._room_cycles[server]:
                continue
            choices[index] = server
            tied.remove(server)
            if not tied:
                del at_load[heappop(loads)]
            if load in at_load:
                insort(at_load[load], server)
            else:
                at_load[load] = [server]
                heappush(loads, load)
        return desim.Placement(choices)


# Servers that reach each other: a heap of their distinct loads, and the servers at each load.
_Island = tuple[list[float], dict[float, list[int]]]


def _island(servers: tuple[int, ...], backlog: list[float]) -> _Island:
    at_load: dict[float, list[int]] = {}
    for server in servers:
        at_load.setdefault(backlog[server], []).append(server)
    loads = list(at_load)
    heapify(loads)
    return loads, at_load


def _nearest(home: int, servers: list[int], system: desim.SystemView) -> int:
    if home in servers:
        return home
    return min(servers, key=system.hops[home].tolist().__getitem__)
