"""The three simplest rules."""

from itertools import chain
from math import floor

import numpy as np

import desim


class OnDevice(desim.Scheduler):
    """Keeps every task on its device."""

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        return desim.Placement(desim.ON_DEVICE)


class LocalEdge(desim.Scheduler):
    """Sends every task to its home server, or keeps it on its device while that is down."""

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        up = system.reachable_from
        return desim.Placement([h if up[h] else desim.ON_DEVICE for h in tasks.home.tolist()])


class Random(desim.Scheduler):
    """Picks evenly among the device, the reachable servers and the cloud."""

    def start(self, system: desim.SystemView, rng: np.random.Generator) -> None:
        self._draws = chain.from_iterable(iter(lambda: rng.random(1024).tolist(), None))

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        by_home = system.remember(_options, lambda: _options(system))
        draws = zip(map(by_home.__getitem__, tasks.home.tolist()), self._draws)
        return desim.Placement([own[floor(draw * len(own))] for own, draw in draws])


def _options(system: desim.SystemView) -> list[tuple[int, ...]]:
    """For each home, all the places that a task can go to."""
    reachable = system.reachable_from
    others = (desim.ON_DEVICE, desim.CLOUD)[: 1 + bool(system.cloud_cpu_hz)]
    islands = {servers[0]: servers for servers in reachable if servers}
    choices = {first: servers + others for first, servers in islands.items()}
    return [choices[servers[0]] if servers else (desim.ON_DEVICE,) for servers in reachable]
