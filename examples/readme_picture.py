"""Draws the README's picture: python examples/readme_picture.py docs/overview.png"""

import sys

import matplotlib.pyplot as plt
from matplotlib.layout_engine import ConstrainedLayoutEngine

import desim

scenario = desim.Scenario.load("hotspot", overrides={"time.slots": 100})
runs = [desim.simulate(scenario, name, seed=1) for name in ("local_edge", "greedy", "planner")]

layout = ConstrainedLayoutEngine(wspace=0.08)
_, (network, timeline, tail) = plt.subplots(1, 3, figsize=(13, 3.7), layout=layout)
desim.plots.topology(runs[1], ax=network)
desim.plots.server_timeline(runs[1], ax=timeline)
desim.plots.delay_distribution(runs, ax=tail)
plt.savefig(sys.argv[1] if len(sys.argv) > 1 else "overview.png", dpi=130)
