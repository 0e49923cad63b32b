"""Runs the benchmarks: python benchmarks/run.py [GROUP...]. Leave the machine otherwise idle."""

import importlib
import os
import platform
import sys
import warnings

from desim.engine import compiled

GROUPS = [
    "peers",
    "engine",
    "features",
    "interfaces",
    "scale",
    "growth",
    "sweeps",
    "sizing",
    "training",
    "portable",
]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"There is no group {unknown.pop()}. Use some of: {', '.join(GROUPS)}.")
    warnings.simplefilter("ignore")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print(f"The engine is {compiled.status()}.")
    for group in sys.argv[1:] or GROUPS:
        module = importlib.import_module(group)
        print(f"\n{module.__doc__}\n")
        for row in module.rows():
            print(
                f"| {' | '.join(f'{c:.3g}' if isinstance(c, float) else c for c in row)} |",
                flush=True,
            )
