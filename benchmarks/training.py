"""MAPPO on hex5x20: 2 x 128 networks, 1,200-step rollouts, 4 epochs of 3 minibatches."""

import importlib.util
import tempfile
from collections.abc import Iterator

import torch
from measuring import cpu_seconds

import desim

ROLLOUT, MINIBATCH, EPOCHS, ENVS, ROLLOUTS = 1200, 400, 4, 10, 3
SCENARIO = desim.Scenario.load("hex5x20", {"time.slots": ROLLOUT // ENVS})


def with_desim(folder: str, rollouts: int) -> None:
    settings = {"rollout": ROLLOUT, "minibatch": MINIBATCH, "epochs": EPOCHS, "envs": ENVS}
    settings |= {
        "hidden": [128, 128],
        "critic_hidden": [128, 128],
        "episode_slots": ROLLOUT // ENVS,
    }
    settings |= {"observation": "paper", "reward": "team", "gamma": 0.99}
    desim.train(SCENARIO, "mappo", folder, steps=rollouts * ROLLOUT, settings=settings)


def steps_per_cpu_second(trainer: object) -> float:
    """The difference between a long and a short training, so that setting up doesn't count."""

    def seconds(rollouts: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return cpu_seconds(lambda: trainer(folder, rollouts))

    seconds(1)
    return ROLLOUTS * ROLLOUT / (seconds(ROLLOUTS + 1) - seconds(1))


def rows() -> Iterator[list]:
    torch.set_num_threads(1)
    yield ["Trainer", "Steps per CPU second"]
    yield ["desim", f"{steps_per_cpu_second(with_desim):,.0f}"]
    if importlib.util.find_spec("benchmarl") is None:
        yield ["BenchMARL", "not installed"]
        return
    from benchmarl_peer import with_benchmarl

    yield ["BenchMARL", f"{steps_per_cpu_second(with_benchmarl):,.0f}"]
