"""The hyperparameters of training, and the presets that the algorithms start from."""

from typing import Literal

from pydantic import Field

from ...scenario.fields import Count, Fraction, Section, Weight
from ..interface import Agents, Observation


class Settings(Section):
    """The hyperparameters of one training, whose defaults are those of the `tuned` preset.

    A preset, `--tune` or `desim.train(settings=...)` changes any of them by name. An unknown name
    or a value out of range is refused.
    """

    steps: Count = 60_000
    envs: Count = 16
    episode_slots: Count = 20
    episode_steps: Count | None = None  # after which no more tasks arrive
    rollout: Count = 128  # steps, over all environments, between two updates
    observation: Observation = "rich"
    agents: Agents | None = None  # by default each task, unless all come at the starts of slots
    clocks: tuple[float, ...] = (1.0,)  # that actions can set, as shares of a device's own
    powers: tuple[float, ...] = (1.0,)
    reward: Literal["team", "penalised", "marginal"] = "marginal"
    # A marginal reward already holds a decision's later effects, so nothing needs discounting.
    gamma: Fraction = 0.0
    gae_lambda: Fraction = 0.95

    # Learning to split from the start settles on every task splitting, which is a poor optimum.
    whole_tasks_first: Fraction = 0.4  # of the steps

    hidden: tuple[Count, ...] = Field((128, 128), min_length=1)
    critic_hidden: tuple[Count, ...] = Field((64, 64), min_length=1)
    separate_actors: bool = False

    actor_lr: Weight = 2e-3
    critic_lr: Weight = 2e-3
    anneal: bool = True  # the learning rates and the entropy bonus fall to nothing
    epochs: Count = 2
    minibatch: Count = 32  # steps
    entropy: Weight = 0.03
    clip: Weight = 0.2

    replay: Count = 4_000  # steps
    tau: Fraction = 0.01
    exploration: Fraction = 0.1
    score_penalty: Weight = 0.01

    def actor_copies(self, agents: int) -> int:
        """Return the number of sets of weights that an actor has for so many agents."""
        return agents if self.separate_actors else 1


# What `tuned` changes where a step decides one task, and not a whole slot's.
FOR_EACH_TASK = {
    "observation": "estimates",
    "steps": 40_000,
    "envs": 32,
    # Early play overloads the plant, and a task's cost is known only once that has drained.
    "episode_steps": 400,
    "rollout": 256,
    "minibatch": 256,
    "replay": 10_000,
    "hidden": (64,),
    "critic_hidden": (64,),
    "actor_lr": 5e-3,
    "critic_lr": 5e-3,
}

ONE_STEP_EACH_ROLLOUT = {"steps": 20_000, "rollout": 16, "minibatch": 16, "epochs": 1}

# The other agents keep changing, so what an action was worth long ago only misleads.
SHORT_MEMORY = {"rollout": 32, "epochs": 3, "replay": 300}

INTERRUPTION_PAPER = {
    "steps": 100_000,
    "envs": 1,
    "episode_slots": 3000,
    "rollout": 32,
    "minibatch": 32,
    "epochs": 1,
    "whole_tasks_first": 0,
    "observation": "paper",
    "reward": "penalised",
    "gamma": 0.99,
    "gae_lambda": 0.0,
    "critic_hidden": (128, 128),
    "actor_lr": 1e-5,
    "critic_lr": 1e-2,
    "anneal": False,
    "entropy": 0.0,
    "replay": 10_000,
}

PRIORITY_PAPER = {
    "steps": 600 * 300,
    "envs": 1,
    "episode_slots": 300,
    "rollout": 300,
    "minibatch": 300,
    "epochs": 15,
    "whole_tasks_first": 0,
    "observation": "paper",
    "reward": "team",
    "gamma": 0.99,
    "critic_hidden": (256, 512, 128),
    "separate_actors": True,
    "actor_lr": 3e-4,
    "critic_lr": 3e-4,
    "anneal": False,
    "entropy": 0.01,
    "clip": 0.4,
}
