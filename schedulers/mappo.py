"""MAPPO, the priority paper's baseline (its Eq. 30 to 35)."""

from typing import ClassVar

import torch
from torch import Tensor

from desim.api.learning import PRIORITY_PAPER, ActorCritic, Learned


class ProximalPolicyOptimisation(ActorCritic):
    """An actor-critic that gains nothing from moving an action's chance by more than `clip`."""

    def objective(self, log_ratio: Tensor, advantages: Tensor) -> Tensor:
        """Eq. 30."""
        ratio, clip = log_ratio.exp(), self.settings.clip
        return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


class Mappo(Learned):
    """Learned: proximal policy optimisation, with many agents and a centralised critic."""

    learner = ProximalPolicyOptimisation
    presets: ClassVar = {"tuned": {}, "paper": PRIORITY_PAPER}
