"""`simulate` with the tasks table, in units of the yardstick."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import HEADER, POISSON, REALISTIC, SIZES, against_yardstick, hex_scenario

import desim
from desim.engine.compiled import is_compiled

PLUGINS = Path(__file__).parent.parent / "examples/plugins/schedulers.py"
# A name, a scheduler, changes to hex5x20, and by how much to shorten a slow case.
CASES = [
    *((f"`{name}`", name, {}, 1) for name in ("on_device", "local_edge", "random", "greedy")),
    ("`earliest_finish`", "earliest_finish", {}, 1),
    ("`planner`", "planner", {}, 2),
    ("`portable`", "portable", {}, 10),
    ("A plugin with arrays", f"{PLUGINS}:HomeUnlessBusy", {}, 1),
    ("A plugin with a loop", f"{PLUGINS}:SoonestDone", {}, 5),
    ("`greedy`, realistic", "greedy", REALISTIC, 1),
    ("`greedy`, realistic, Poisson", "greedy", POISSON, 1),
    ("`earliest_finish`, realistic, Poisson", "earliest_finish", POISSON, 1),
    ("A plugin with arrays, realistic, Poisson", f"{PLUGINS}:HomeUnlessBusy", POISSON, 2),
    *(
        (f"`greedy`, reserved `{a}`", "greedy", {"sharing.allocator": a}, 1)
        for a in ("kkt", "fifo")
    ),
    *(
        (f"`greedy`, realistic `{a}`", "greedy", REALISTIC | {"sharing.allocator": a}, 1)
        for a in ("kkt", "priority", "edf")
    ),
]
CHAIN = POISSON | {
    "tasks.cycles": None,
    "tasks.cycles_per_bit": None,
    "tasks.stages": {
        f"s{n}": {"cycles": [1e8, 3e8], "output": "1 Mbit"} | ({"after": f"s{n - 1}"} if n else {})
        for n in range(5)
    },
}
# The uncompiled engine gets shorter runs.
SHORTER = 1 if is_compiled() else 5


def speeds(
    scheduler: str, overrides: dict, share: int, trace: str = "tasks", rows_in_a_task: int = 1
) -> Iterator[float]:
    for servers, devices, slots in SIZES:
        slots //= share * SHORTER
        scenario = hex_scenario(servers, devices, slots, overrides)
        work = partial(desim.simulate, scenario, scheduler, trace=trace)
        yield against_yardstick(work, devices, slots * rows_in_a_task)


def speed_of(scenario: desim.Scenario, **options: object) -> float:
    work = partial(desim.simulate, scenario, trace="tasks", **options)
    run = work()
    rows = len(run.tasks)
    if run.has("stages"):
        rows += len(run.stages) - run.stages.task.nunique()
    return against_yardstick(work, 20, rows / 20)


def closed_loop(sim: desim.Control) -> None:
    def device(index: int) -> Iterator:
        while True:
            yield sim.submit(index)
            yield sim.env.timeout(0.7)

    for index in range(len(sim.system.device_names)):
        sim.env.process(device(index))


def rows() -> Iterator[list]:
    yield ["Case", *HEADER]
    for name, *case in CASES:
        yield [name, *speeds(*case)]
    yield ["`greedy`, realistic, with all three tables", *speeds("greedy", REALISTIC, 1, "events")]
    yield ["The scenario `factory`", speed_of(desim.Scenario.load("factory")), ""]
    hall = desim.Scenario.load("hall", {"time.slots": 120 // SHORTER})
    yield ["The scenario `hall`, for each task or stage", speed_of(hall), ""]
    for name in ("earliest_finish", "planner", "heft"):
        yield [
            f"`{name}`, a chain of 5, for each stage",
            *speeds(name, CHAIN, 10, rows_in_a_task=5),
        ]
    looped = hex_scenario(5, 20, 1000 // SHORTER, REALISTIC | {"tasks.arrivals": None})
    yield [
        "`greedy`, with a process for each device",
        speed_of(looped, processes=[closed_loop]),
        "",
    ]
