"""MAPPO-PGAM, the method of the priority paper. With the low queue in the cloud, it is DPTORA."""

import torch
from torch import Tensor, nn

from desim.api.learning import MASKED, Actor, Interface, Mlp, Seen, Settings

from .mappo import Mappo

_CONTEXT = 32


class PriorityGatedAttention(nn.Module):
    """Eq. 24 to 27. The history ends with the present step, so there is no future to mask."""

    def __init__(self, states: int, priorities: int, size: int, copies: int) -> None:
        super().__init__()
        self.features = Mlp([states, size], copies, last_gain=1)
        self.gate = Mlp([priorities, size], copies, last_gain=1)
        self.bias = nn.Parameter(torch.zeros(copies, 1, size))
        self.score = nn.Parameter(torch.randn(copies, 1, size) / size**0.5)

    def forward(self, states: Tensor, priorities: Tensor, known: Tensor) -> Tensor:
        """From (steps, agents, past steps, ...) to a context for each step and agent."""
        gated = self.features(states.flatten(1, 2)) * self.gate(priorities.flatten(1, 2)).sigmoid()
        gated = gated.unflatten(1, known.shape[1:])
        scores = ((gated + self.bias).tanh() * self.score).sum(-1)
        attention = scores.masked_fill(~known, MASKED).softmax(-1)
        context: Tensor = (attention[..., None] * gated).sum(2)
        return context


class PgamActor(Actor):
    """Eq. 28 for each of an agent's tasks, from that task's row and the agent's context."""

    history = 8

    def __init__(self, interface: Interface, settings: Settings) -> None:
        super().__init__(interface.features)
        copies = settings.actor_copies(interface.agent_count)
        self._sizes = [interface.features, interface.rows, 1]
        self.pgam = PriorityGatedAttention(interface.features, interface.rows, _CONTEXT, copies)
        self.mlp = Mlp([interface.features + _CONTEXT, *settings.hidden, interface.choices], copies)

    def prepare(self, seen: Seen) -> Seen:
        states, *rest = seen.history.split(self._sizes, -1)
        return (
            super().prepare(seen)._replace(history=torch.cat([self.standardise(states), *rest], -1))
        )

    def scores(self, seen: Seen) -> Tensor:
        states, priorities, known = seen.history.split(self._sizes, -1)
        context = self.pgam(states, priorities, known[..., 0] > 0)
        rows = torch.cat([seen.rows, context.repeat_interleave(self._sizes[1], 1)], -1)
        scores: Tensor = self.mlp(rows, seen.taken)
        return scores


class MappoPgam(Mappo):
    """Learned: MAPPO with a priority gate and attention over the last 8 observations."""

    @classmethod
    def build_actor(cls, interface: Interface, settings: Settings) -> Actor:
        return PgamActor(interface, settings)
