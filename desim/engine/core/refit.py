"""Changes to the hardware of a running system. Work that is under way goes on at the new speed."""

import math
from typing import cast

from ...trace import codes
from ...trace.codes import NONE
from .network import Network
from .node import Link, Processor
from .part import Part
from .routers import Fault
from .transfer import Transfer


def set_cpu(network: Network, processor: Processor, cpu_hz: float) -> None:
    now = network.agenda.now
    for part in processor.parts.flows:
        cast(Part, part).settle_energy(now)
    processor.resource.resize(cpu_hz, processor.core_hz, now)
    network.nodes[processor.node].computes = True
    if network.log is not None:
        network.log.add(now, codes.NEW_CPU, NONE, NONE, processor.node, NONE, cpu_hz)


def set_rates(network: Network, rates_bps: dict[Fault, float]) -> None:
    """Change both directions of the cable between each pair of nodes."""
    now = network.agenda.now
    transfers = [cast(Transfer, flow) for flow in network.transfers.all()]
    for transfer in transfers:
        transfer.catch_up(now)
    slowdowns: dict[Link, float] = {}
    for (a, b), rate_bps in rates_bps.items():
        for link in network.links_between(min(a, b), max(a, b)):
            slowdowns[link] = link.rate_bps / rate_bps
            link.rate_bps, link.seconds_per_bit = rate_bps, 1 / rate_bps
            if link.resource is not None:
                link.resource.resize(rate_bps, math.inf, now)
        if network.log is not None:
            network.log.add(now, codes.NEW_RATE, NONE, NONE, a, b, rate_bps)
    for transfer in transfers:
        transfer.retime(slowdowns.get(transfer.link, 1.0), now)
    network.note_new_rates()
