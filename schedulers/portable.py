"""One policy for any topology and size: shared weights score each pair of a task and a host."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

import desim
from desim.api.arrays import Bools, Floats, Ints
from desim.api.learning import Actor, Interface, Mlp, Rich, Seen, Settings, by_home

from .mappo import Mappo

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

    def owners(self, tasks: desim.Tasks) -> Ints:
        return np.arange(len(tasks)) % self.agent_count

    def observe(self, tasks: desim.Tasks, system: desim.SystemView) -> tuple[Floats, Bools]:
        rich, hosts = Rich(tasks, system), _hosts(tasks, system)
        pairs = np.zeros((len(tasks), _NEAREST, Rich.HOST_FEATURES))
        pairs[:, : hosts.shape[1]] = rich.of_hosts(hosts)
        rows = np.concatenate([rich.of_tasks(), pairs.reshape(len(tasks), -1)], axis=1)
        masks = np.ones((len(tasks), 1 + _NEAREST), dtype=bool)
        masks[:, 1:] = pairs[..., 0]
        if not system.is_uniform:
            masks[:, 0] = system.allowed(tasks).device | ~masks[:, 1]
        return rows, masks

    def servers_of(self, tasks: desim.Tasks, system: desim.SystemView, chosen: Ints) -> Ints:
        return _hosts(tasks, system)[np.arange(len(tasks)), np.maximum(chosen - 1, 0)]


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


class Portable(Mappo):
    """Learned: one policy for any topology and size, which needs no retraining."""

    presets: ClassVar = {"tuned": {"hidden": (64, 64)}}
    interface_type = NearestHosts

    @classmethod
    def build_actor(cls, interface: Interface, settings: Settings) -> Actor:
        return PairScorer(interface, settings)

    @classmethod
    def vary(cls, scenario: desim.Scenario, rng: np.random.Generator) -> desim.Scenario:
        """From a hex grid, a small one with other hardware, links, sharing and risks."""
        if scenario.topology.kind != "hex" or not (scenario.servers.cpu and scenario.devices.cpu):
            return scenario

        def pick(*options: object) -> object:
            return options[rng.integers(len(options))]

        servers, realistic = int(rng.integers(3, 11)), bool(rng.integers(2))
        cpu_hz, device_hz = scenario.servers.cpu.mean, scenario.devices.cpu.mean
        return scenario.with_overrides(
            {
                "topology.servers": servers,
                "topology.devices": int(min(servers * rng.uniform(2, 7), _SEATS_IN_TRAINING)),
                "topology.hotspots": pick(0, 0, 1, 2),
                "topology.hotspot_share": rng.uniform(0.1, 0.5),
                "servers.cpu": pick(f"{cpu_hz} Hz", [f"{cpu_hz / 6} Hz", f"{cpu_hz * 1.2} Hz"]),
                "devices.cpu": [f"{device_hz} Hz", f"{device_hz * rng.uniform(1, 2)} Hz"],
                "links.rate": f"{scenario.links.rate.mean * rng.uniform(0.5, 2)} bit/s",
                "links.contention": realistic,
                "time.carry_over": realistic or scenario.time.carry_over,
                "sharing.mode": "dynamic" if realistic else "reserved",
                "interruptions.load": pick("backlog", "utilisation"),
                "interruptions.sensitivity": pick(0, 0.01, 0.02, 0.02, 0.04),
            }
        )

    @classmethod
    def _was_trained_for(cls, record: dict[str, Any], scenario: desim.Scenario) -> bool:
        return True
