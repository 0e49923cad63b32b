"""The scenario's own SimPy processes: outages that go by the clock, and the cloud's rate."""

from collections.abc import Iterator
from itertools import count, groupby

import numpy as np
from simpy.events import ProcessGenerator

from ..scenario.nodes import Cloud
from ..world.cables import Cable
from ..world.failures import Change
from .clock import OUTAGES, Clock
from .core import refit
from .core.network import Network
from .core.outages import Outages


def follow_outages(clock: Clock, changes: Iterator[Change], outages: Outages) -> ProcessGenerator:
    def turn(change: Change) -> int:
        """An outage that prolongs another leaves no gap, and reroutes can use what comes back."""
        return 1 if change.ends else 0 if outages.is_down(change.nodes) else 2

    for time_s, together in groupby(changes, lambda change: change.time_s):
        yield clock.at(time_s, OUTAGES)
        for change in sorted(together, key=turn):
            if change.ends:
                outages.end(change.nodes, change.cause)
            else:
                outages.begin(change.nodes, change.cause)


def vary_cloud_rate(
    clock: Clock, cloud: Cloud, cables: list[Cable], network: Network, rng: np.random.Generator
) -> ProcessGenerator:
    """Draw the rate of each link to the cloud again and again."""
    assert cloud.rate_changes_every
    for change in count(1):
        yield clock.at(change * cloud.rate_changes_every, OUTAGES)
        rates = zip(cables, cloud.rate.draw(rng, len(cables)).tolist(), strict=True)
        refit.set_rates(network, {(cable.a, cable.b): rate_bps for cable, rate_bps in rates})
