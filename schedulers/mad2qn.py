"""MAD2QN, the interruption paper's value-based baseline: double Q-learning for each agent."""

from typing import ClassVar

import torch
from torch import Tensor

from desim.api.learning import (
    INTERRUPTION_PAPER,
    SHORT_MEMORY,
    Actor,
    Batch,
    Interface,
    Learned,
    OffPolicy,
    RowActor,
    Seen,
    Settings,
    chosen,
    dueling,
)


class ActionValues(RowActor):
    """An actor whose scores are the values of the actions."""

    def scores(self, seen: Seen) -> Tensor:
        return dueling(super().scores(seen))


class DoubleQ(OffPolicy):
    """Learns those values by double Q-learning, and explores with a share of random actions."""

    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__(actor, interface, settings)
        self.add_optimiser("actor", actor, settings.critic_lr)

    def explore(self, seen: Seen) -> tuple[Tensor, Tensor]:
        at_random = (torch.rand_like(seen.masks, dtype=torch.float) + seen.masks).argmax(-1)
        best, share = self.actor(seen).argmax(-1), self.settings.exploration * self.left
        actions = at_random.where(torch.rand_like(seen.taken, dtype=torch.float) < share, best)
        return actions, share / seen.masks.sum(-1) + (1 - share) * (actions == best)

    def learn(self, batch: Batch) -> None:
        def following_values(seen: Seen) -> Tensor:
            # The online network picks among the next step's allowed actions. The target values it.
            return chosen(self.target_actor(seen), self.actor(seen).argmax(-1))

        targets = self.targets(batch, following_values)
        errors = chosen(self.actor(batch.seen), batch.actions) - targets
        self.descend("actor", errors.square(), batch.seen.taken)


class Mad2qn(Learned):
    """Learned: double deep Q-learning, with an agent for each device."""

    learner = DoubleQ
    presets: ClassVar = {
        "tuned": SHORT_MEMORY | {"steps": 20_000},
        "paper": INTERRUPTION_PAPER | {"separate_actors": True},
    }

    @classmethod
    def build_actor(cls, interface: Interface, settings: Settings) -> Actor:
        copies = settings.actor_copies(interface.agent_count)
        return ActionValues(interface.features, settings.hidden, 1 + interface.choices, copies)
