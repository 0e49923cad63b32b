"""Saves a trace of each frozen case, so that CI can compare the two forms of the engine.

Usage: python tests/traces.py FOLDER
"""

import sys
from pathlib import Path

from frozen import CASES, simulated

import desim

FAILING_HALL = {"time.slots": 12, "failures.servers": {"mtbf": "3 s", "mttr": "0.3 s"}}


def runs():
    for case in CASES:
        yield case, simulated(case)
    for scheduler in ("earliest_finish", "planner", "heft"):
        hall = desim.Scenario.load("hall", FAILING_HALL)
        yield f"hall-{scheduler}", desim.simulate(hall, scheduler)


if __name__ == "__main__":
    for name, run in runs():
        run.save(folder := Path(sys.argv[1], name))
        (folder / "run.json").unlink()  # which says whether the engine is compiled
