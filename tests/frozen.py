"""Seeded results of the bundled scenarios, which show whether a change to the engine changes any.

They are desim's own output, so they prove nothing right. After a change to the model that is
meant to move them, write them again with `python tests/frozen.py`. They are run under the rules
of 0.1.0, which a scenario can still name.
"""

import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np

import desim
from desim.scenario.migration import RULES_OF_VERSION_1

FILE = Path(__file__).parent / "saved/frozen.json"
SLOTS = {
    "cloud3x10": 6,
    "detour": 3,
    "factory": 4,
    "hex5x20": 40,
    "hotspot": 25,
    "priority3x10": 20,
}
RULES = ["on_device", "local_edge", "random", "greedy", "planner", "earliest_finish"]
ALLOCATORS = ["equal", "kkt", "priority", "fifo", "edf"]
CASES = [" ".join(case) for case in product(SLOTS, RULES, ALLOCATORS)]
TASK_COLUMNS = [
    *("server", "on_device", "in_cloud", "final_priority", "final_queue", "finish_s", "outcome"),
    *("hops", "energy_j", "cost", "wait_s", "uplink_s", "wired_s", "lost_s"),
]


def digest(column):
    """A weighted sum, which a change in any one row or in their order moves."""
    values = column.cat.codes + 1 if column.dtype == "category" else column
    weights = 1 + np.arange(len(values)) % 97 / 97
    return float(f"{np.nan_to_num(values.to_numpy(float)) @ weights:.12g}")


def simulated(case):
    name, rule, allocator = case.split()
    overrides = {"time.slots": SLOTS[name], "sharing.allocator": allocator}
    overrides |= {"time.warmup_slots": 0} | RULES_OF_VERSION_1
    if name == "factory":
        overrides |= {"radio.antenna_height": "1.5 m", "radio.line_of_sight": "never"}
    scenario = desim.Scenario.load(name, overrides)
    with warnings.catch_warnings(action="ignore"):
        return desim.simulate(scenario, rule, seed=1)


def figures(case):
    run = simulated(case)
    return [
        *(digest(run.tasks[column]) for column in TASK_COLUMNS),
        *(digest(run.servers[column]) for column in ("up", "utilisation", "peak_load")),
        run.summary["interruptions"],
    ]


if __name__ == "__main__":
    lines = (f"{json.dumps(case)}: {json.dumps(figures(case))}" for case in CASES)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
