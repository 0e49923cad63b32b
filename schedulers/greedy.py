"""The greedy rule of the interruption paper."""

from bisect import insort
from collections.abc import Sequence
from heapq import heappop, heappush

import numpy as np

import desim

_WORTH_A_SHORTLIST = 16  # servers for each task

# Servers that reach each other: a heap of their distinct loads, and the servers at each load.
_Island = tuple[list[float], dict[float, list[int]]]


class Greedy(desim.Scheduler):
    """Gives the most demanding task first to the least loaded server, the nearest on a tie."""

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._room_cycles = (system.cpu_hz * system.scenario.time.slot).tolist()
        self._within: Sequence[int] = ()

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        homes, cycles = tasks.home.tolist(), tasks.cycles.tolist()
        reachable, room_cycles = system.reachable_from, self._room_cycles
        order = [0]
        if len(homes) > 1:
            order = (-tasks.cycles / tasks.deadline_s).argsort(kind="stable").tolist()
        choices = [desim.ON_DEVICE] * len(homes)
        islands: dict[int, _Island] = {}
        last = None
        for index in order:
            home = homes[index]
            servers = reachable[home]
            if not servers:
                continue
            if servers is not last:
                if servers[0] not in islands:
                    islands[servers[0]] = self._island(servers, len(homes), system)
                last, (loads, at_load) = servers, islands[servers[0]]
            least = loads[0]
            tied = at_load[least]
            alone = len(tied) == 1
            server = tied[0] if alone else _nearest(home, tied, system)
            load = least + cycles[index]
            if load > room_cycles[server]:
                continue
            choices[index] = server
            if alone:
                del at_load[heappop(loads)]
            else:
                tied.remove(server)
                tied = [server]
            if (equals := at_load.setdefault(load, tied)) is tied:
                heappush(loads, load)
            else:
                insort(equals, server)
        return desim.Placement(choices)

    def _island(self, servers: Sequence[int], tasks: int, system: desim.SystemView) -> _Island:
        backlog = system.backlog_cycles
        if len(servers) > _WORTH_A_SHORTLIST * tasks:
            # So few tasks can go only to as many of the least loaded servers, or to their equals.
            if servers is not self._within:  # `system.remember` would slow single decisions
                self._within = servers
                self._barriers = np.where(system.reachable[servers[0]], 0, np.inf)
            backlog += self._barriers
            last = backlog.argmin() if tasks == 1 else backlog.argpartition(tasks - 1)[tasks - 1]
            servers = (backlog <= backlog[last, ...]).nonzero()[0].tolist()
        at_load: dict[float, list[int]] = {}
        for server in servers:
            at_load.setdefault(backlog.item(server), []).append(server)
        return sorted(at_load), at_load


def _nearest(home: int, servers: list[int], system: desim.SystemView) -> int:
    if home in servers:
        return home
    hops = system.hops[home]
    if len(servers) > _WORTH_A_SHORTLIST:
        return servers[int(hops.take(servers).argmin())]
    return min(servers, key=hops.item)
