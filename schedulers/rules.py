"""The three simplest rules."""

from collections.abc import Iterator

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
        self._draws = _uniform_draws(rng)
        self._others = (desim.ON_DEVICE, desim.CLOUD)[: 1 + bool(system.cloud_cpu_hz)]

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        reachable, others = system.reachable_from, self._others
        choices = []
        for home, draw in zip(tasks.home.tolist(), self._draws, strict=False):
            servers = reachable[home]
            pick = int(draw * (len(servers) + len(others))) - len(servers) if servers else 0
            choices.append(servers[pick] if pick < 0 else others[pick])
        return desim.Placement(choices)


def _uniform_draws(rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from rng.random(1024).tolist()
