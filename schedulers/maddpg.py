"""MADDPG, the priority paper's off-policy baseline, with discrete actions."""

import copy
from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from desim.rl import Interface

from .learning.learner import OffPolicy, gumbel_noise
from .learning.networks import Actor, Pooled, Seen
from .learning.rollouts import Batch
from .learning.scheduler import Learned
from .learning.settings import PRIORITY_PAPER, Settings


class DeterministicPolicyGradient(OffPolicy):
    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__(actor, interface, settings)
        self.critic = Pooled(interface.features + interface.choices, settings.critic_hidden, 1)
        self.target_critic = copy.deepcopy(self.critic)
        self.add_optimiser("actor", actor, settings.actor_lr)
        self.add_optimiser("critic", self.critic, settings.critic_lr)

    def followers(self) -> Iterable[tuple[nn.Module, nn.Module]]:
        return [*super().followers(), (self.target_critic, self.critic)]

    def learn(self, batch: Batch) -> None:
        def following_values(seen: Seen) -> Tensor:
            joint = self._joined(seen, self._one_hot(self.target_actor(seen).argmax(-1)))
            values: Tensor = self.target_critic(joint, seen.taken)[..., 0]
            return values

        seen = batch.seen
        played = self._joined(seen, self._one_hot(batch.actions))
        errors = self.critic(played, seen.taken)[..., 0] - self.targets(batch, following_values)
        self.descend("critic", errors.square(), seen.taken)

        # Straight-through Gumbel-softmax: each seat tries its own action against the played ones.
        scores = self.actor(seen)
        soft = (scores + gumbel_noise(scores)).softmax(-1)
        tried = self._one_hot(soft.argmax(-1)) + soft - soft.detach()
        values = self.critic(self._joined(seen, tried), seen.taken, played)[..., 0]
        entropy = -(scores.softmax(-1) * scores.log_softmax(-1)).sum(-1)
        self.descend("actor", -values - self.settings.entropy * self.left * entropy, seen.taken)

    def _one_hot(self, actions: Tensor) -> Tensor:
        return functional.one_hot(actions, self.interface.choices).float()

    def _joined(self, seen: Seen, actions: Tensor) -> Tensor:
        return torch.cat([seen.rows, actions], -1)


class Maddpg(Learned):
    """Learned: deterministic policy gradients through a centralised critic of actions."""

    learner = DeterministicPolicyGradient
    presets: ClassVar = {
        "tuned": {"critic_hidden": (128, 128), "epochs": 1, "entropy": 0.1},
        "paper": PRIORITY_PAPER | {"minibatch": 64, "epochs": 4, "replay": 10_000},
    }
