"""One policy for any plant: the same weights score each of a task's most promising options."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor

import desim
from desim.api.learning import Actor, Interface, OptionScorer, Seen, Settings, Unchanged

from ..mappo import Mappo
from .nearest import NearestHosts, PairScorer
from .plants import random_plant
from .waves import Waves


class ShortlistScorer(Actor):
    """Scores each option of a task's shortlist with the same small network."""

    def __init__(self, interface: Interface, settings: Settings) -> None:
        super().__init__(interface.features)
        self.standardise = Unchanged(interface.features)
        self.scorer = OptionScorer(settings.hidden)

    def scores(self, seen: Seen) -> Tensor:
        scores: Tensor = self.scorer(seen.rows)
        return scores


class Portable(Mappo):
    """Learned: one policy for any topology and size, which needs no retraining."""

    presets: ClassVar = {
        "tuned": {
            "observation": "estimates",
            "steps": 200_000,
            "envs": 32,
            "episode_steps": 300,
            "rollout": 1024,
            "minibatch": 256,
            "hidden": (32, 16),
            "critic_hidden": (32,),
            "actor_lr": 5e-3,
        }
    }
    for_each_task: ClassVar = {"steps": 40_000, "rollout": 512}

    @classmethod
    def interface_type(cls, observation: str) -> type[Interface]:
        """The policies of desim 0.1.0 have the `rich` observation."""
        if observation == "paper":
            raise desim.InputError("portable's observation must be estimates or rich.")
        return Waves if observation == "estimates" else NearestHosts

    @classmethod
    def actor_for(cls, interface: Interface, settings: Settings) -> Actor:
        if settings.agents not in (None, "task") or {*settings.clocks, *settings.powers} != {1}:
            raise desim.InputError("portable has agents of its own, and sets no clocks or powers.")
        scorer = ShortlistScorer if isinstance(interface, Waves) else PairScorer
        return scorer(interface, settings)

    @classmethod
    def vary(cls, scenario: desim.Scenario, rng: np.random.Generator) -> desim.Scenario:
        """A hex grid stands for plants of all kinds. Any other is trained on as it is."""
        return random_plant(scenario, rng)

    @classmethod
    def _was_trained_for(cls, record: dict[str, Any], scenario: desim.Scenario) -> bool:
        return True
