"""Reads what the plant has used, between the end of the warm-up and the end of its work."""

import math
from functools import cached_property
from typing import cast

import numpy as np

from ..trace.energy import RESOURCE_READINGS, RESOURCE_TOTALS, Usage
from ..world.plant import Plant
from .core.network import Network
from .core.node import Link
from .core.resource import Resource
from .core.transfer import Transfer


class MeterBook:
    usage: Usage

    def __init__(self, plant: Plant, network: Network) -> None:
        self._plant, self._network = plant, network
        self._first: Usage | None = None  # there is none without a warm-up

    def open(self, at_s: float) -> None:
        if at_s:
            self._first = self._read(at_s)
            for _, _, resource, _ in self._resources():
                if resource is not None:
                    resource.most_present = resource.present

    def close(self) -> None:
        self.usage = last = self._read(self._network.agenda.now)
        if first := self._first:
            totals = np.s_[:, len(RESOURCE_READINGS) :]
            last.resources[totals] -= first.resources[totals]
            self.usage = last._replace(
                start_s=first.duration_s,
                duration_s=last.duration_s - first.duration_s,
                node_j=last.node_j - first.node_j,
                site_bits=last.site_bits - first.site_bits,
                cloud_bits=last.cloud_bits - first.cloud_bits,
                cloud_cycles=last.cloud_cycles - first.cloud_cycles,
            )

    @cached_property
    def _cables(self) -> list[list[Link]]:
        """Both ways of those on the site, and of those to the cloud."""
        cables, between = self._plant.cables, self._network.links_between
        return [
            [link for cable in own for link in between(*sorted(cable[:2]))]
            for own in (cables.on_site, cables.to_cloud)
        ]

    def _resources(self) -> list[tuple[int, int, Resource | None, Link | None]]:
        """As of now, since a placement may have had some replaced."""
        nodes = list(self._network.nodes)
        cells = [link for node in nodes for link in (node.cell, node.downlink) if link is not None]
        links = [*self._cables[0], *self._cables[1], *cells]
        return [
            *((n.index, n.index, n.processor.resource, None) for n in nodes if n.processor),
            *((link.start, link.end, link.resource, link) for link in links),
        ]

    def _read(self, at_s: float) -> Usage:
        network, plant = self._network, self._plant
        node_j, charge_j = np.zeros(len(network.nodes)), np.full(plant.devices, np.nan)
        first_empty_s = np.full(plant.devices, np.inf)
        for node in (network.nodes[index] for index in plant.power.metered):
            if node.meter is not None:
                node_j[node.index] = node.meter.energy_j(at_s)
            if node.battery is not None:
                charge_j[node.index - plant.first_device] = node.battery.level_j(at_s)
                first_empty_s[node.index - plant.first_device] = node.battery.first_empty_s
        for transfer in network.transfers.all():
            cast(Transfer, transfer).catch_up(network.agenda.now)
        site_bits, cloud_bits = (sum(link.bits for link in own) for own in self._cables)
        cloud = None if plant.cloud is None else network.processor(plant.cloud).resource
        rows = [
            (a, b, *_readings(own, link, network.processor(a).core_hz if a == b else None, at_s))
            for a, b, own, link in self._resources()
        ]
        return Usage(
            0.0,
            at_s,
            node_j,
            site_bits,
            cloud_bits,
            cloud.work_done(at_s) if cloud else 0.0,
            charge_j,
            first_empty_s,
            np.array(rows, float).reshape(-1, len(RESOURCE_READINGS) + len(RESOURCE_TOTALS)),
        )


def _readings(
    resource: Resource | None, link: Link | None, core_hz: float | None, at_s: float
) -> tuple[float, ...]:
    """A CPU's cap is its core, which stays the same if a process changes its capacity."""
    latency_s = 0.0 if link is None else link.latency_s
    bits = math.nan if link is None or link.is_radio else link.bits
    if resource is None:  # an uncontended link, which has no queue
        assert link is not None
        rate, none = link.rate_bps, math.nan
        return rate, rate, latency_s, none, none, bits / rate, none, bits
    totals = float(resource.visits), resource.busy_s(at_s), resource.present_s(at_s), bits
    cap = core_hz or resource.cap
    return resource.capacity, cap, latency_s, float(resource.most_present), *totals
