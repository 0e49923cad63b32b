"""Builds a plant's resources, each with the rule that the scenario divides it by."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from .._plumbing import plugins
from .._plumbing.arrays import Floats
from .._plumbing.errors import InputError, PluginError
from ..api.allocator import Allocator, Claim
from ..scenario import Scenario
from ..scenario.hardware import Cloud
from ..world.plant import Plant
from .agenda import OUTAGES, Agenda, Clock, Lane
from .allocated import AllocatedResource, Rule
from .hosts import Host
from .ledger import Ledger
from .links import Link, Route, route_along
from .part import Part
from .resource import Resource
from .routes import Network

_LEAST_WEIGHT = 1e-9  # so that a part of no weight still ends
_MOST = 1e100  # so that sums and products of weights stay finite


class Hardware:
    def __init__(
        self, scenario: Scenario, plant: Plant, channel_hz: Floats, agenda: Agenda, ledger: Ledger
    ) -> None:
        self._agenda, self._cloud_bps = agenda, plant.cloud_bps
        self.reserved = scenario.sharing.mode == "reserved"
        self._first_device = plant.first_device
        self._by_backlog = scenario.interruptions.load == "backlog"
        shared = _rule(scenario.sharing.allocator, None, ledger)
        max_active = scenario.priorities.max_active if scenario.priorities else None
        on_servers = scenario.servers.allocator or scenario.sharing.allocator
        server_rule = _rule(on_servers, max_active, ledger)

        cpus = zip(plant.cpu_hz.tolist(), plant.cpu_per_task_hz.tolist(), strict=True)
        self.servers = [self._host(node, *cpu, server_rule) for node, cpu in enumerate(cpus)]
        self.devices = [
            self._host(node, cpu_hz, cpu_hz, None)
            for node, cpu_hz in enumerate(plant.device_cpu_hz.tolist(), plant.first_device)
        ]
        self.cells = [
            self._resource(agenda.transfers, *spectrum, shared)
            for spectrum in zip(plant.bandwidth_hz.tolist(), channel_hz.tolist(), strict=True)
        ]

        self.contended = scenario.links.contention
        self.links = [
            Link(start, end, rate, latency, self._line(rate) if self.contended else None)
            for a, b, rate, latency in plant.cables
            for start, end in ((a, b), (b, a))
        ]
        self.network = Network(plant.first_device, plant.servers, self.links)

        self.remote_hosts = self.servers.copy()  # the servers, then the cloud if there is one
        self.cloud_routes: list[Route] = []
        if plant.cloud is not None:
            cpu = plant.cloud_cpu_hz, plant.cloud_cpu_per_task_hz
            self.remote_hosts.append(self._host(plant.cloud, *cpu, shared))
            lines = zip(plant.cloud_bps.tolist(), plant.cloud_latency_s.tolist(), strict=True)
            for server, (rate, latency) in enumerate(lines):
                self.links.append(Link(server, plant.cloud, rate, latency, self._line(rate)))
                self.cloud_routes.append(route_along(self.links[-1:]))

    def vary_cloud_rate(
        self, env: simpy.Environment, cloud: Cloud, rng: np.random.Generator
    ) -> ProcessGenerator:
        """The SimPy process that draws each server's rate to the cloud again and again."""
        clock = Clock(env, OUTAGES)
        for change in count(1):
            yield clock.at(now := change * (cloud.rate_changes_every or math.inf))
            self._cloud_bps[:] = cloud.rate.draw(rng, len(self._cloud_bps))
            for (links, _, _), rate in zip(
                self.cloud_routes, self._cloud_bps.tolist(), strict=True
            ):
                line = links[0].resource
                assert line
                line.resize(rate if self.contended else math.inf, rate, now)

    def _host(self, node: int, cpu_hz: float, cap_hz: float, rule: Rule | None) -> Host:
        cpu = self._resource(self._agenda.cpus, cpu_hz, cap_hz, rule)
        return Host(node, cpu, self._by_backlog, is_remote=node < self._first_device)

    def _line(self, rate_bps: float) -> Resource:
        capacity = rate_bps if self.contended else math.inf
        return self._resource(self._agenda.hops, capacity, rate_bps, None)

    def _resource(self, lane: Lane, capacity: float, cap: float, rule: Rule | None) -> Resource:
        if rule is None or capacity == math.inf:
            return Resource(self._agenda, lane, capacity, cap, self.reserved)
        return AllocatedResource(self._agenda, lane, capacity, cap, self.reserved, rule)


def _rule(spec: str, max_active: int | None, ledger: Ledger) -> Rule | None:
    """What the allocator `spec` asks for, or None if that is plain equal sharing."""
    plugin = plugins.find("allocator", spec, Allocator)
    weighs, ranks = plugin.weight is not Allocator.weight, plugin.rank is not Allocator.rank
    if not (weighs or ranks or max_active):
        return None
    try:
        allocator = plugin()
    except Exception as error:
        raise PluginError.wrapping(error, f"Allocator {spec} failed to start") from error

    weigh, order = allocator.weight, allocator.rank

    def ask(name: str, method: Callable[[Claim], float], claim: Claim, least: float) -> float:
        try:
            answer = float(method(claim))
        except Exception as error:
            what = f"Allocator {spec} failed on task {claim.task}, from {claim.arrival_s:g} s"
            raise PluginError.wrapping(error, what) from error
        if not least <= answer <= _MOST:
            raise InputError(
                f"Allocator {spec} gave task {claim.task} a {name} of {answer}. "
                f"It must be from {least:g} to {_MOST:g}."
            )
        return answer

    def weight(part: Part, work: float) -> float:
        answer = ask("weight", weigh, ledger.claim(part.task, work), 0.0)
        return answer if answer > _LEAST_WEIGHT else _LEAST_WEIGHT

    def rank(part: Part, work: float) -> tuple[float, ...]:
        claim = ledger.claim(part.task, work)
        own = ask("rank", order, claim, -_MOST) if ranks else -claim.priority
        return (claim.queue, own) if max_active else (own,)

    return Rule(
        weight if weighs else None,
        rank if ranks or max_active else None,
        ranks,
        max_active or math.inf,
    )
