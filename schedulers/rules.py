"""The simplest rules.

Compiled plugins are ordinary classes, and `self: Any` lets users' subclasses call their methods.
"""

from typing import Any, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from desim import CLOUD, DEFER, ON_DEVICE, Placement, Scheduler, SystemView, Tasks


@mypyc_attr(native_class=False)
class OnDevice(Scheduler):
    """Keeps every task on its device, or if it can't stay sends it to the nearest place."""

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        return Placement([_device_first(tasks, index, system) for index in range(len(tasks))])


@mypyc_attr(native_class=False)
class LocalEdge(Scheduler):
    """Sends every task to its home server, or keeps it on its device while that is down."""

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        return Placement([_home_first(tasks, index, system) for index in range(len(tasks))])


def _device_first(tasks: Tasks, index: i64, system: SystemView) -> int:
    return ON_DEVICE if system.allows(tasks, index, ON_DEVICE) else _nearest(tasks, index, system)


def _home_first(tasks: Tasks, index: i64, system: SystemView) -> int:
    home = tasks.home_at(index)
    if system.allows(tasks, index, home):
        return home
    if system.servers_for(tasks, index):  # it may not run at home
        return _nearest(tasks, index, system)
    return _device_first(tasks, index, system)


def _nearest(tasks: Tasks, index: i64, system: SystemView) -> int:
    """The nearest server that the task can use, or else the cloud."""
    rank: i64 = 0
    while (server := system.nearest(tasks.gateway_at(index), rank)) is not None:
        if system.allows(tasks, index, server):
            return server
        rank += 1
    if servers := system.servers_for(tasks, index):  # a stage can do without its gateway
        return servers[0]
    return CLOUD if system.allows(tasks, index, CLOUD) else DEFER


@mypyc_attr(native_class=False)
class Random(Scheduler):
    """Picks evenly among the places that a task can use: its device, servers and the cloud."""

    def start(self: Any, system: SystemView, rng: Any) -> None:
        self._dice = _Dice(rng)

    def decide(self: Any, tasks: Tasks, system: SystemView) -> Placement:
        dice: _Dice = self._dice
        choices: list[int] = []
        for index in range(len(tasks)):
            servers = system.servers_for(tasks, index)
            may_stay: i64 = 1 if system.allows(tasks, index, ON_DEVICE) else 0
            may_leave: i64 = 1 if system.allows(tasks, index, CLOUD) else 0
            pick = dice.roll(len(servers) + may_stay + may_leave)
            if pick < len(servers):
                choices.append(servers[pick])
            elif pick < len(servers) + may_stay:
                choices.append(ON_DEVICE)
            else:
                choices.append(CLOUD if may_leave else DEFER)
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
