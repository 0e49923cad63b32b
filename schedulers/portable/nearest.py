"""`portable` with the `rich` observation, as desim 0.1.0 trained it: a task and its 7 hosts."""

import dataclasses
from typing import Any

import numpy as np
import torch
from torch import Tensor

import desim
from desim.api.arrays import Bools, Floats, Ints
from desim.api.learning import Actor, Interface, Mlp, Rich, Seating, Seen, Settings, by_home

_NEAREST = 7
_SEATS_IN_TRAINING = 48
_EMBEDDING = 32


class NearestHosts(Interface):
    """A whole task's actions are its device, and its most promising servers in order.

    A task that has only the cloud keeps action 0, which then takes it there.
    """

    @classmethod
    def of(cls, scenario: desim.Scenario, *_: Any, **__: Any) -> Interface:
        return cls("device", "rich", _SEATS_IN_TRAINING, 1, _NEAREST, cloud=False, splits=False)

    def fitted_to(self, system: desim.SystemView) -> Interface:
        return dataclasses.replace(self, agent_count=max(len(system.device_home), 1))

    def start(self, system: desim.SystemView) -> Seating:
        return _Seating(self, system)


class _Seating(Seating):
    def owners(self, tasks: desim.Tasks) -> Ints:
        return np.arange(len(tasks)) % self.interface.agent_count

    def observe(self, tasks: desim.Tasks) -> tuple[Floats, Bools]:
        system = self.system
        seen = Rich(tasks, system).rows(_hosts(tasks, system))
        rows = np.zeros((len(tasks), self.interface.features))  # a plant may have fewer servers
        rows[:, : seen.shape[1]] = seen
        masks = np.ones((len(tasks), 1 + _NEAREST), dtype=bool)
        masks[:, 1:] = rows[:, Rich.TASK_FEATURES :: Rich.HOST_FEATURES]
        if not system.is_uniform:
            masks[:, 0] = system.allowed(tasks).device | ~masks[:, 1]
        return rows, masks

    def servers_of(self, tasks: desim.Tasks, chosen: list[int]) -> list[int]:
        hosts = _hosts(tasks, self.system).tolist()
        return [own[max(action - 1, 0)] for own, action in zip(hosts, chosen, strict=True)]


def _hosts(tasks: desim.Tasks, system: desim.SystemView) -> Ints:
    """The servers nearest to each task's home or, if more sets them apart, where it ends first."""
    count = len(system.cpu_hz)
    if not system.is_uniform:
        turn = (np.arange(count) - tasks.id[:, None] * _NEAREST) % count
        return np.lexsort((turn, system.estimate(tasks).server_s))[:, :_NEAREST]

    def nearest(homes: Ints) -> Ints:
        # Each home breaks ties its own way, so that neighbours don't all pick the same server.
        turn = (np.arange(count) - homes[:, None]) % count / count
        return np.argsort(system.hops[homes] + turn, kind="stable")[:, :_NEAREST].copy()

    return by_home(tasks, system, NearestHosts, nearest)


class PairScorer(Actor):
    """Scores the device from a task and all its hosts, and each host beside that summary."""

    def __init__(self, interface: Interface, settings: Settings) -> None:
        super().__init__(interface.features)
        self.embed = Mlp([Rich.HOST_FEATURES, _EMBEDDING], last_gain=1)
        self.situation = Mlp([Rich.TASK_FEATURES + _EMBEDDING, *settings.hidden, 1 + _EMBEDDING])
        self.score = Mlp([2 * _EMBEDDING, _EMBEDDING * 2, 1])

    def prepare(self, seen: Seen) -> Seen:
        """Hosts' features are of a fair size already, and must read the same in every position."""
        standard = super().prepare(seen).rows[..., : Rich.TASK_FEATURES]
        return seen._replace(rows=torch.cat([standard, seen.rows[..., Rich.TASK_FEATURES :]], -1))

    def scores(self, seen: Seen) -> Tensor:
        rows = seen.rows[seen.taken]
        pairs = rows[:, Rich.TASK_FEATURES :].unflatten(1, (_NEAREST, -1))
        reachable = pairs[..., :1]
        hosts = self.embed(pairs).relu() * reachable
        around = hosts.sum(1) / reachable.sum(1).clamp(min=1)
        situation = self.situation(torch.cat([rows[:, : Rich.TASK_FEATURES], around], -1))
        on_hosts = self.score(torch.cat([hosts, situation[:, None, 1:].expand_as(hosts)], -1))
        scores = torch.cat([situation[:, :1], on_hosts[..., 0]], -1)
        return scores.new_zeros(seen.masks.shape).index_put((seen.taken,), scores)
