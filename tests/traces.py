"""Saves a trace of each frozen case, so that CI can compare the two forms of the engine.

Usage: python tests/traces.py FOLDER
"""

import sys
from pathlib import Path

from frozen import CASES, simulated

if __name__ == "__main__":
    for case in CASES:
        simulated(case).save(folder := Path(sys.argv[1], case))
        (folder / "run.json").unlink()  # which says whether the engine is compiled
