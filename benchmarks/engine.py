"""`simulate` with the tasks table, in units of the yardstick."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import HEADER, POISSON, REALISTIC, SIZES, against_yardstick, hex_scenario, time_ratio

import desim

PLUGINS = Path(__file__).parent.parent / "examples/plugins/schedulers.py"
# A name, a scheduler, changes to hex5x20, and by how much to shorten a slow case.
CASES = [
    *((f"`{name}`", name, {}, 1) for name in ("on_device", "local_edge", "random", "greedy")),
    ("`planner`", "planner", {}, 10),
    ("`portable`", "portable", {}, 10),
    ("A plugin with arrays", f"{PLUGINS}:HomeUnlessBusy", {}, 1),
    ("A plugin with a loop", f"{PLUGINS}:SoonestDone", {}, 5),
    ("`greedy`, realistic", "greedy", REALISTIC, 1),
    ("`greedy`, realistic, Poisson", "greedy", POISSON, 4),
    *(
        (f"`greedy`, reserved `{a}`", "greedy", {"sharing.allocator": a}, 5)
        for a in ("kkt", "fifo")
    ),
    *(
        (f"`greedy`, realistic `{a}`", "greedy", REALISTIC | {"sharing.allocator": a}, 10)
        for a in ("kkt", "priority", "edf")
    ),
]


def rows() -> Iterator[list]:
    yield ["Case", *HEADER]
    for name, scheduler, overrides, share in CASES:
        figures = []
        for servers, devices, slots in SIZES:
            scenario = hex_scenario(servers, devices, slots // share, overrides)
            work = partial(desim.simulate, scenario, scheduler, trace="tasks")
            figures.append(against_yardstick(work, devices, slots // share))
        yield [name, *figures]

    yield ["The time with all three tables, over that with the tasks table", *HEADER]
    for name, scheduler, overrides in (
        ("`random`", "random", {}),
        ("`greedy`, realistic", "greedy", REALISTIC),
    ):
        runs = (
            partial(desim.simulate, hex_scenario(*size, overrides), scheduler) for size in SIZES
        )
        yield [name, *(time_ratio(run, partial(run, trace="tasks")) for run in runs)]
