"""MADDPG, the priority paper's off-policy baseline, with discrete actions."""

import copy
from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from desim.api.learning import (
    PRIORITY_PAPER,
    SHORT_MEMORY,
    Actor,
    Batch,
    Interface,
    Learned,
    Mlp,
    OffPolicy,
    PlaceScores,
    Seen,
    Settings,
    chosen,
    dueling,
    gumbel_noise,
)

_SUMMARY = 32


class Critic(nn.Module):
    """The value of each of a seat's actions, given what all other seats saw and did.

    It is linear in the seat's own action, so the gradient through Gumbel-softmax is not misled
    by the network's slopes between the actions that exist.
    """

    def __init__(self, interface: Interface, settings: Settings) -> None:
        super().__init__()
        self._choices = interface.choices
        self.embed = Mlp([interface.features + interface.choices, _SUMMARY], last_gain=1)
        self.head = Mlp(
            [interface.features + _SUMMARY, *settings.critic_hidden, 1 + interface.choices]
        )
        self.places = PlaceScores(interface) if interface.observation == "estimates" else None

    def forward(self, seen: Seen, actions: Tensor) -> Tensor:
        played = torch.cat([seen.rows, functional.one_hot(actions, self._choices)], -1)
        each = self.embed(played, seen.taken).relu()
        others = (each.sum(1, keepdim=True) - each) / seen.taken.sum(1)[:, None, None]
        values = dueling(self.head(torch.cat([seen.rows, others], -1), seen.taken))
        return values if self.places is None else values + self.places(seen.rows)


class DeterministicPolicyGradient(OffPolicy):
    """Fits the critic to one-step returns, and moves the actor up the critic's gradient."""

    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__(actor, interface, settings)
        self.critic = Critic(interface, settings)
        self.target_critic = copy.deepcopy(self.critic)
        self.add_optimiser("actor", actor, settings.actor_lr)
        self.add_optimiser("critic", self.critic, settings.critic_lr)

    def followers(self) -> Iterable[tuple[nn.Module, nn.Module]]:
        return [*super().followers(), (self.target_critic, self.critic)]

    def learn(self, batch: Batch) -> None:
        def following_values(seen: Seen) -> Tensor:
            actions = self.target_actor(seen).argmax(-1)
            return chosen(self.target_critic(seen, actions), actions)

        seen, values = batch.seen, self.critic(batch.seen, batch.actions)
        errors = chosen(values, batch.actions) - self.targets(batch, following_values)
        self.descend("critic", errors.square(), seen.taken)

        # Straight-through Gumbel-softmax: each seat tries its own action against the played ones.
        scores = self.actor(seen)
        soft = (scores + gumbel_noise(scores)).softmax(-1)
        tried = functional.one_hot(soft.argmax(-1), self.interface.choices) + soft - soft.detach()
        # A saturated softmax passes no gradient, so large scores are held back.
        excess = (scores * seen.masks).square().sum(-1) / seen.masks.sum(-1)
        gain = (tried * values.detach()).sum(-1) - self.settings.score_penalty * excess
        self.descend("actor", -gain, seen.taken)


class Maddpg(Learned):
    """Learned: deterministic policy gradients through a centralised critic of actions."""

    learner = DeterministicPolicyGradient
    presets: ClassVar = {
        "tuned": SHORT_MEMORY | {"critic_hidden": (128, 128)},
        "paper": PRIORITY_PAPER | {"minibatch": 64, "epochs": 4, "replay": 10_000},
    }
