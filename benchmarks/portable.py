"""The bundled `portable` over `planner`, on plants that its training never saw."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from measuring import REALISTIC, time_ratio
from scipy import stats

import desim

CLOUD = {"cpu": "60 GHz", "cpu_per_task": "4 GHz", "rate": "200 Mbit/s", "latency": "15 ms"}
RING = {
    "topology": {"kind": "ring", "servers": 8, "devices": 56},
    "interruptions.sensitivity": 0,
    "time.slots": 25,
}
CONSTRAINED = RING | {
    "cloud": CLOUD,
    "tasks.arrivals": {"kind": "poisson", "rate": "0.6 /s"},
    "classes": {"private": {"run_on": ["device", "edge"]}, "heavy": {"run_on": ["edge", "cloud"]}},
}
GRAPHS = {
    "topology": {"kind": "tree", "depth": 2, "devices": 40},
    "time.slots": 20,
    "interruptions.sensitivity": 0,
    "tasks.arrivals": {"kind": "poisson", "rate": "0.08 /s"},
    "tasks.cycles_per_bit": None,
    "tasks.workflow": {"kind": "random", "stages": 12, "cpu": "5 GHz", "rate": "100 Mbit/s"},
    "tasks.deadline": "4 s",
}
BURSTS = {"kind": "bursts", "rate": "10 /s", "on": "0.5 s", "off": "4 s"}


def grid(servers: int, devices: int, slots: int) -> dict:
    side = f"{round(400 * servers**0.5)} m"
    layout = {"kind": "grid", "servers": servers, "devices": devices, "width": side, "length": side}
    return {"topology": layout, "time.slots": slots}


PLANTS = [  # the base scenario, the changes to it, and the seeds
    ("A grid of 13 x 61, with interruptions", "hex5x20", grid(13, 61, 60), 20),
    ("`priority3x10`, with splits and a cloud", "priority3x10", {"time.slots": 160}, 20),
    ("A ring of 8 x 56, with a cloud and `run_on`", "hotspot", CONSTRAINED, 10),
    ("A tree of 7 x 40, with graphs of 12 stages", "hotspot", GRAPHS, 20),
    ("A grid of 100 x 1,000, realistic", "hex5x20", grid(100, 1000, 20) | REALISTIC, 5),
    ("The ring, in bursts", "hotspot", RING | {"tasks.arrivals": BURSTS}, 10),
]


def rows() -> Iterator[list]:
    yield ["Plant", "Mean objective", "Its 95% interval", "CPU time"]
    for name, base, changes, seeds in PLANTS:
        scenario = desim.Scenario.load(base, changes)
        ours, theirs = (
            partial(desim.simulate, scenario, scheduler, trace="none")
            for scheduler in ("portable", "planner")
        )
        costs, planned = (
            np.array([run(seed=seed).summary["mean_cost"] for seed in range(seeds)])
            for run in (ours, theirs)
        )
        low, high = stats.ttest_rel(costs, planned).confidence_interval()
        margin = f"± {(high - low) / 2 / planned.mean():.3f}"
        yield [name, f"{costs.mean() / planned.mean():.3f}", margin, time_ratio(ours, theirs, 2)]
