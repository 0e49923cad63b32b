"""The CPU time of ten times the job, over that of the job."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measuring import POISSON, REALISTIC, cpu_seconds, hex_scenario

import desim

STEADY = {"interruptions.sensitivity": 0}


class CentralQueue(desim.Scheduler):
    """Gives each idle server the oldest task, and defers the others until work ends."""

    decide_on_finish = True

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        idle = np.flatnonzero(system.up & (system.active_tasks == 0))[: len(tasks)]
        servers = np.full(len(tasks), desim.DEFER)
        servers[: len(idle)] = idle
        return desim.Placement(servers, until_s=math.inf)


class HeadOfTheQueue(CentralQueue):
    deferred_per_batch = 5


def overloaded(mode: str, max_active: int | None, slots: int, times: int) -> desim.Scenario:
    """Work comes at five thirds of what the servers can do."""
    changes = {"time": {"slots": slots * times}, "tasks.arrivals.per_device": 1}
    priorities = {"mode": mode, "max_active": max_active}
    return desim.Scenario.load("priority3x10", changes | {"priorities": priorities})


def queueing(times: int) -> desim.Scenario:
    """Tasks come twice as fast as five servers do them one at a time."""
    arrivals = {"tasks.arrivals": {"kind": "poisson", "rate": "2 /s"}, "tasks.deadline": "1 d"}
    return hex_scenario(5, 20, 50 * times, POISSON | STEADY | arrivals)


def sparse(changes: dict, seconds: float, times: int) -> desim.Scenario:
    """The same work in slots of 10 ms, and then of 1 ms."""
    slots = {"time.slot": f"{10 / times} ms", "time.slots": max(round(100 * times * seconds), 1)}
    return hex_scenario(5, 20, 1, REALISTIC | STEADY | slots | changes)


def wide(times: int) -> desim.Scenario:
    return hex_scenario(1000 * times, 20_000 * times, 5)


RARE = {"tasks.arrivals": {"kind": "poisson", "rate": "0.02 /s"}}
LONG = {"tasks.cycles_per_bit": 1e6}
CASES: list[tuple[str, Callable[[int], desim.Scenario], object]] = [
    ("Static priorities under overload", partial(overloaded, "static", None, 1000), None),
    ("The same with `max_active`", partial(overloaded, "static", 2, 1000), None),
    ("Dynamic priorities under overload", partial(overloaded, "dynamic", None, 100), None),
    ("The same with `max_active`", partial(overloaded, "dynamic", 2, 100), None),
    ("A central queue under overload", queueing, CentralQueue),
    ("The same with `deferred_per_batch`", queueing, HeadOfTheQueue),
    ("Shorter slots, with rare tasks", partial(sparse, RARE, 5000), "earliest_finish"),
    ("Shorter slots, with a long drain", partial(sparse, LONG, 0), "local_edge"),
    ("1,000 servers and 20,000 devices", wide, "earliest_finish"),
]


def least_seconds(scenario: desim.Scenario, scheduler: object) -> float:
    """The best of three runs, or of one if that is long."""
    work = partial(desim.simulate, scenario, scheduler, trace="none")
    first_s = cpu_seconds(work)
    return first_s if first_s > 5 else min(first_s, cpu_seconds(work), cpu_seconds(work))


def rows() -> Iterator[list]:
    yield ["Case", "Seconds", "Seconds at ten times", "Ratio"]
    for name, scenario, scheduler in CASES:
        small_s, large_s = (least_seconds(scenario(times), scheduler) for times in (1, 10))
        yield [name, small_s, large_s, large_s / small_s]
