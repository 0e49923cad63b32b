"""`simulate` with the tasks table, in units of the yardstick."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import HEADER, POISSON, REALISTIC, SIZES, against_yardstick, hex_scenario

import desim

PLUGINS = Path(__file__).parent.parent / "examples/plugins/schedulers.py"
# A name, a scheduler, changes to hex5x20, the trace, and by how much to shorten a slow case.
CASES = [
    *(
        (f"`{name}`", name, {}, "tasks", 1)
        for name in ("on_device", "local_edge", "random", "greedy")
    ),
    ("`planner`", "planner", {}, "tasks", 10),
    ("`portable`", "portable", {}, "tasks", 10),
    ("A plugin with arrays", f"{PLUGINS}:HomeUnlessBusy", {}, "tasks", 1),
    ("A plugin with a loop", f"{PLUGINS}:SoonestDone", {}, "tasks", 5),
    ("`random`, with all three tables", "random", {}, "events", 1),
    ("`greedy`, realistic", "greedy", REALISTIC, "tasks", 1),
    ("`greedy`, realistic, with all three tables", "greedy", REALISTIC, "events", 1),
    ("`greedy`, realistic, Poisson", "greedy", POISSON, "tasks", 4),
    *(
        (f"`greedy`, reserved `{a}`", "greedy", {"sharing.allocator": a}, "tasks", 5)
        for a in ("kkt", "fifo")
    ),
    *(
        (f"`greedy`, realistic `{a}`", "greedy", REALISTIC | {"sharing.allocator": a}, "tasks", 10)
        for a in ("kkt", "priority", "edf")
    ),
]


def rows() -> Iterator[list]:
    yield ["Case", *HEADER]
    for name, scheduler, overrides, trace, share in CASES:
        figures = []
        for servers, devices, slots in SIZES:
            scenario = hex_scenario(servers, devices, slots // share, overrides)
            work = partial(desim.simulate, scenario, scheduler, trace=trace)
            figures.append(against_yardstick(work, devices, slots // share))
        yield [name, *figures]
