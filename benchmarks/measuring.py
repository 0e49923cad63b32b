"""The workloads, and how they are timed."""

import gc
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import desim

SIZES = [(5, 20, 3000), (100, 2000, 100)]  # servers, devices and slots
HEADER = ["5 x 20", "100 x 2,000"]
REALISTIC = {
    "sharing.mode": "dynamic",
    "time.carry_over": True,
    "links.contention": True,
    "links.rate": "10 Gbit/s",
}
POISSON = REALISTIC | {"tasks.arrivals": {"kind": "poisson", "rate": "1 /s"}}


def hex_scenario(
    servers: int, devices: int, slots: int, overrides: dict | None = None
) -> desim.Scenario:
    size = {"topology.servers": servers, "topology.devices": devices, "time.slots": slots}
    return desim.Scenario.load("hex5x20", size | (overrides or {}))


def cpu_seconds(work: Callable[[], object]) -> float:
    """Those of this process, and of any that the work starts and waits for."""

    def so_far() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    gc.collect()
    start = so_far()
    work()
    return so_far() - start


def yardstick(devices: int) -> float:
    """At its best: warm, and in its own process, where no other imports slow its collector."""
    slots = next(slots for _, own, slots in SIZES if own == devices)
    code = "from yardstick import tasks_per_cpu_second as speed; speed(20, 1000);"
    code += f"print(speed({devices}, {slots}))"
    alone = {"cwd": Path(__file__).parent, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    return float(subprocess.check_output([sys.executable, "-c", code], **alone))


def against_yardstick(work: Callable[[], object], devices: int, slots: float) -> float:
    """Tasks per CPU second over the yardstick's. They take turns, and the best of 5 counts."""
    ours, theirs = [], []
    for _ in range(5):
        ours.append(devices * slots / cpu_seconds(work))
        theirs.append(yardstick(devices))
    return max(ours) / max(theirs)


def time_ratio(work: Callable[[], object], unit: Callable[[], object], rounds: int = 5) -> float:
    """The CPU time of `work` over that of `unit`. They take turns, and the best of each counts."""
    ours, theirs = zip(
        *((cpu_seconds(work), cpu_seconds(unit)) for _ in range(rounds)), strict=True
    )
    return min(ours) / min(theirs)


def process(*arguments: object, cwd: str | None = None) -> tuple[float, float]:
    """The seconds by the clock, and the peak megabytes, of a Python process."""
    with tempfile.TemporaryDirectory() as scratch:
        line = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
        report = subprocess.run(
            line, cwd=cwd or scratch, capture_output=True, text=True, check=True
        )
        seconds, kilobytes = map(float, report.stdout.split())
        return seconds, kilobytes / 1024


# A child's peak memory starts at its parent's, so a small parent of its own starts it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments: object, cwd: str | None = None) -> tuple[float, float]:
    return process("-m", "desim", *arguments, cwd=cwd)
