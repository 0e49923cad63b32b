"""The simplest rules.

Compiled plugins are ordinary classes, and `self: Any` lets users' subclasses call their methods.
"""

from typing import Any, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from desim import CLOUD, ON_DEVICE, Placement, Scheduler, SystemView, Tasks


@mypyc_attr(native_class=False)
class OnDevice(Scheduler):
    """Keeps every task on its device."""

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        return Placement(ON_DEVICE)


@mypyc_attr(native_class=False)
class LocalEdge(Scheduler):
    """Sends every task to its home server, or keeps it on its device while that is down."""

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        homes: list[int] = [tasks.home_at(index) for index in range(len(tasks))]
        return Placement([home if system.server(home).up else ON_DEVICE for home in homes])


@mypyc_attr(native_class=False)
class Random(Scheduler):
    """Picks evenly among the device, the reachable servers and the cloud."""

    def start(self: Any, system: SystemView, rng: Any) -> None:
        self._dice = _Dice(rng)

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        dice: _Dice = self._dice
        reachable = system.reachable_from
        has_cloud = system.cloud is not None
        choices: list[int] = []
        for index in range(len(tasks)):
            home = tasks.home_at(index)
            servers = reachable[home]
            others = 2 if has_cloud and system.reaches_cloud(home) else 1
            pick = dice.roll(len(servers) + others)
            if pick < len(servers):
                choices.append(servers[pick])
            else:
                choices.append(ON_DEVICE if pick == len(servers) else CLOUD)
        return Placement(choices)


@final
class _Dice:
    """Draws in bulk, and hands out one draw at a time."""

    def __init__(self, rng: Any) -> None:
        self._rng = rng
        self._draws = vec[float]()
        self._used: i64 = 0

    def __reduce__(self) -> tuple[object, object]:
        return _Dice, (self._rng,)

    def roll(self, sides: i64) -> i64:
        if self._used == len(self._draws):
            self._draws, self._used = vec[float](self._rng.random(1024)), 0
        self._used += 1
        return int(self._draws[self._used - 1] * float(sides))
