"""The command line and the environment, each as a ratio."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
from measuring import POISSON, SIZES, against_yardstick, command, hex_scenario, process, yardstick

import desim


def play(env: object, slots: int) -> None:
    draws = np.random.default_rng(0).integers(
        env.interface.choices, size=(10, len(env.possible_agents))
    )
    actions = [dict(zip(env.possible_agents, row, strict=True)) for row in draws.tolist()]
    env.reset(seed=0)
    for slot in range(slots):
        env.step(actions[slot % 10])


def play_tasks(env: object, tasks: int) -> None:
    env.reset(seed=0)
    for _ in range(tasks):
        env.step(1 + env.tasks.home_at(0))


def rows() -> Iterator[list]:
    def best(measure: object, *arguments: object, **options: object) -> float:
        return min(measure(*arguments, **options)[0] for _ in range(3))

    yield ["What", "Over", "Ratio"]
    yield [
        "The time of `desim --help`",
        "importing NumPy",
        best(command, "--help") / best(process, "-c", "import numpy"),
    ]
    run_s, yardstick_s = (
        best(command, "run", "hex5x20"),
        60_000 / max(yardstick(20) for _ in range(3)),
    )
    yield ["The time of `desim run hex5x20`", "the yardstick's", run_s / yardstick_s]
    yield ["The time of `desim run factory`", "the run's", best(command, "run", "factory") / run_s]
    yield [
        "`desim run hex5x20 --json`, which seeks no causes of lateness",
        "the run's",
        best(command, "run", "hex5x20", "--json") / run_s,
    ]
    with tempfile.TemporaryDirectory() as folder:
        command("run", "hex5x20", "--out", folder)
        yield [
            "The time of `desim report` on that run",
            "the run's",
            best(command, "report", folder) / run_s,
        ]
        load = f"import desim; run = desim.load({folder!r}); run.tasks, run.events, run.servers"
        yield [
            "The time to start Python and load its tables",
            "the run's",
            best(process, "-c", load) / run_s,
        ]

    for servers, devices, slots in SIZES:
        scenario = hex_scenario(servers, devices, slots := slots // 3)
        size = f"{servers} x {devices:,}"
        for observation in ("paper", "rich"):
            env = desim.parallel_env(scenario, observation=observation)
            speed = against_yardstick(partial(play, env, slots), devices, slots)
            yield [
                f"The PettingZoo environment's speed, {observation}, {size}",
                "the yardstick",
                speed,
            ]
        env = desim.gym_env(hex_scenario(servers, devices, 1000, POISSON), agents="task")
        speed = against_yardstick(partial(play_tasks, env, 4000), devices, 4000 / devices)
        yield [f"The Gymnasium environment's, one task a step, {size}", "the yardstick", speed]
