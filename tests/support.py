"""Small scenarios and schedulers that the tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import desim

ROOT = Path(__file__).parent.parent


def detour(outages=(), **overrides):
    """The scenario of the worked cases. A double underscore in a keyword stands for a dot."""
    listed = [
        {"server": server, "start": f"{start} s", "duration": f"{rest[0] if rest else 5} s"}
        for server, start, *rest in outages
    ]
    return load("detour", outages=listed, **overrides)


def load(name, **overrides):
    return desim.Scenario.load(name, {k.replace("__", "."): v for k, v in overrides.items()})


def one_server(**overrides):
    """One 1 GHz server whose tasks have no size, so that its CPU alone matters."""
    basics = {
        "topology": {"kind": "explicit", "servers": ["a"], "devices": {"press": "a"}},
        "servers__cpu": "1 GHz",
        "tasks__size": "0 bit",
        "tasks__deadline": "1e6 s",
    }
    return detour(**(basics | overrides))


def replaying(folder, log, **overrides):
    """`one_server`, with the tasks of a log that is given as text or bytes."""
    (folder / "log.csv").write_bytes(log if isinstance(log, bytes) else log.encode())
    return one_server(
        **{"time": {}, "tasks__file": str(folder / "log.csv"), "tasks__arrivals": None} | overrides
    )


AWKWARD_NAMES = ["<script>", "=1+1", "$a_$", "_Säge"]


def awkward():
    server = "</script><b>"
    topology = {
        "kind": "explicit",
        "servers": [server],
        "devices": dict.fromkeys(AWKWARD_NAMES, server),
    }
    return detour([(server, 1.2)], topology=topology, time__slots=3)


def exactly(value):
    return pytest.approx(value, abs=1e-9, rel=0)


class Fixed(desim.Scheduler):
    """Gives every batch the same answer. Servers may be named."""

    def __init__(self, server, on_device=0.0, in_cloud=0.0):
        self.answer = server, on_device, in_cloud

    def decide(self, tasks, system):
        server, *fractions = self.answer
        if isinstance(server, str):
            server = system.server_names.index(server)
        return desim.Placement(server, *fractions)


class Script(desim.Scheduler):
    """Sends task i to `targets[i]`."""

    def __init__(self, *targets):
        self.targets = np.array(targets)

    def decide(self, tasks, system):
        return desim.Placement(self.targets[tasks.id])


class Spy(desim.Scheduler):
    """Calls `look` at each decision, and then sends tasks to random servers."""

    def __init__(self, look):
        self.look = look

    def start(self, system, rng):
        self.rng = rng

    def decide(self, tasks, system):
        self.look(tasks, system)
        return desim.Placement(self.rng.integers(len(system.up), size=len(tasks)))


def command(*arguments, cwd, **options):
    line = [sys.executable, "-m", "desim", *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True, check=False, **options)
