"""`desim size`: how often it passes a plant that falls just short, and what its answers cost."""

import tempfile
from collections.abc import Iterator
from math import log
from pathlib import Path

from measuring import command

import desim

TRIALS, BUDGET, MISSES = 200, 1e5, 0.0102  # against a target of 99%
PLANT = {
    "scheduler": "local_edge",
    "time": {"slot": "100 s", "slots": 50},
    "topology": {"kind": "star", "servers": 1, "devices": 1},
    "devices": {"cpu": "0 Hz"},
    "servers": {"cpu": "1 GHz", "allocator": "fifo"},
    "radio": {"rate": "1 Gbit/s"},
    "tasks": {
        "arrivals": {"kind": "periodic", "period": "1 s"},
        "size": "0 bit",
        "cycles": 1e6,
        "deadline": "2 ms",
    },
}
HALL = ["hall", "--vary", "server_types.gpu.count=1..4", "--vary", "server_types.cpu.count=1..3"]
HALL += ["--require", "on_time_ratio>=0.999", "--survive", "any-one"]


def stalls(length_s: float):
    """Outages that the scenario doesn't declare, so that only meeting one shows them."""

    def process(sim: desim.Control):
        is_down = sim.rng.random() < MISSES
        while True:
            sim.take_down(0) if is_down else sim.bring_up(0)
            mean_s = length_s if is_down else length_s * (1 - MISSES) / MISSES
            yield sim.env.timeout(sim.rng.exponential(mean_s))
            is_down = not is_down

    return process


# Each misses exactly MISSES in the long run. In an M/M/1 queue, a task's delay is exponential.
CASES = {
    "Independent misses": (
        {"tasks.cycles": {"exponential": 1e6}, "tasks.deadline": f"{-log(MISSES)} ms"},
        {},
    ),
    "An M/M/1 queue at 90% load": (
        {
            "tasks.arrivals": {"kind": "poisson", "rate": "0.9 /s"},
            "tasks.cycles": {"exponential": 1e9},
            "tasks.deadline": f"{-10 * log(MISSES)} s",
        },
        {},
    ),
    "Failures of 100 tasks each": (
        {"failures.servers": {"mtbf": f"{100 * (1 - MISSES) / MISSES} s", "mttr": "100 s"}},
        {},
    ),
    "Stalls of 50 tasks, with `incident` at 50": ({}, {"processes": [stalls(50)], "incident": 50}),
}


def rows() -> Iterator[list]:
    yield ["Case", "Figure"]
    for name, (changes, own) in CASES.items():
        scenario = desim.Scenario.from_dict(PLANT).with_overrides(changes)
        options = {"require": "on_time_ratio>=0.99", "budget": BUDGET, **own}
        verdicts = [
            desim.size(scenario, overrides={"seed": seed}, jobs=1, **options).verdict[0]
            for seed in range(1000, 1000 + TRIALS)
        ]
        yield [f"{name}: passed, of {TRIALS}", str(verdicts.count("meets"))]
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = command("size", *HALL, "--jobs", 2, "--out", Path(folder))
        yield ["Seconds for 12 designs of `hall` that must survive any one loss", seconds]
