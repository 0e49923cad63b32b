"""Each feature through each interface, in yardsticks, on a site of 4 or 100 halls."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from interfaces import play_tasks
from measuring import command, cpu_seconds, yardstick

import desim

HALLS = (4, 100)  # each has a switch, two access points, a server and 20 devices
TASKS, ENVIRONMENT_STEPS = 40_000, 3000
STAGES = {
    "filter": {"cycles": 4e7, "output": "40 kB"},
    "detect": {"after": ["filter"], "cycles": [1e8, 2e8], "output": "4 kB"},
    "track": {"after": ["filter"], "cycles": 6e7, "output": "4 kB"},
    "decide": {"after": ["detect", "track"], "cycles": 1e7, "output": "1 kB"},
}
CLOUD = {"cpu": "400 GHz", "cpu_per_task": "3 GHz", "rate": "1 Gbit/s", "latency": "20 ms"}
FEATURES = {
    "None of these": {},
    "Results that return": {"tasks.result_size": "20 kB"},
    "Power, batteries and prices": {
        "servers.idle_power": "100 W",
        "servers.busy_power": "300 W",
        "servers.price": 4000,
        "devices.idle_power": "2 W",
        "devices.battery": "10 Wh",
    },
    "Moving devices with fading": {"groups.cart.speed": "1.5 m/s", "radio.fading": "rayleigh"},
    "Failures and rescheduling": {
        "failures.servers": {"mtbf": "60 s", "mttr": "3 s"},
        "failures.access_points": {"mtbf": "120 s", "mttr": "3 s"},
        "tasks.on_failure": "reschedule",
    },
    "A cloud and `run_on`": {"cloud": CLOUD | {"at": ["sw0"]}, "tasks.run_on": ["edge", "cloud"]},
    "Dynamic priorities": {"priorities.mode": "dynamic", "sharing.allocator": "priority"},
    "Pipelines, for each stage": {"tasks.cycles": None, "tasks.stages": STAGES},
}


class LeastLoaded(desim.Scheduler):
    """A plugin with arrays, which suits any plant."""

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        allowed = system.allowed(tasks)
        loads = np.where(allowed.server, system.active_tasks + system.hops[tasks.home], np.inf)
        elsewhere = np.where(allowed.device, desim.ON_DEVICE, desim.CLOUD)
        return desim.Placement(np.where(allowed.server.any(1), loads.argmin(1), elsewhere))


def site(halls: int, changes: dict, tasks: int) -> desim.Scenario:
    side = f"{round(60 * halls**0.5)} m"
    counts = {"access_points": 2 * halls, "switches": halls}
    radio = {"bandwidth": "40 MHz", "power": "20 dBm", "noise": "-165 dBm/Hz"}
    needs = {"size": ["50 kB", "150 kB"], "cycles": [2e8, 4e8], "deadline": "250 ms"}
    plant = {
        "time": {"slots": tasks // (40 * halls)},
        "topology": {"kind": "grid", "width": side, "length": side, **counts},
        "links": {"rate": "1 Gbit/s", "latency": "0.1 ms"},
        "radio": {**radio, "path_loss": "factory_sh", "frequency": "5.5 GHz"},
        "server_types": {"rack": {"count": halls, "at": [f"sw{n}" for n in range(halls)]}},
        "servers": {"cpu": "24 GHz", "cpu_per_task": "3 GHz"},
        "groups": {"cart": {"count": 20 * halls, "cpu": "1 GHz"}},
        "tasks": {**needs, "arrivals": {"kind": "poisson", "rate": "2 /s"}},
    }
    return desim.Scenario.from_dict(plant).with_overrides(changes)


def speeds(halls: int, changes: dict, unit: float) -> Iterator[float]:
    rows_in_a_task = len(changes.get("tasks.stages", [None]))
    scenario = site(halls, changes, TASKS // rows_in_a_task)
    rows = len(desim.simulate(scenario, trace="tasks").tasks) * rows_in_a_task
    env = desim.gym_env(scenario, agents="task")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.toml").write_text(scenario.to_toml())
        for count, work in (
            (rows, partial(desim.simulate, scenario, trace="tasks")),
            (rows, partial(desim.simulate, scenario, LeastLoaded, trace="tasks")),
            (ENVIRONMENT_STEPS, partial(play_tasks, env, ENVIRONMENT_STEPS)),
            (rows, partial(command, "run", "site.toml", cwd=folder)),
        ):
            yield count / min(cpu_seconds(work) for _ in range(2)) / unit


def rows() -> Iterator[list]:
    for halls, devices in zip(HALLS, (20, 2000), strict=True):
        yield [f"{halls} halls", "`simulate`", "A plugin", "The task environment", "`desim run`"]
        for name, changes in FEATURES.items():
            yield [name, *speeds(halls, changes, max(yardstick(devices) for _ in range(2)))]
