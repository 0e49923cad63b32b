"""Nodes, and the links between them."""

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ...trace.codes import NONE
from .load import LoadGauge
from .power import Battery, MainsMeter
from .resource import Flow, Resource
from .roster import Roster
from .transmitter import Transmitter

# The states of a node or a cable
UP: Final = 0
DRAINING: Final = 1  # it takes no new work, and goes on with what it has
DOWN: Final = 2


@final
class Link:
    """One way across a cable, or through the air. A cell's links have NONE for the device's end.

    Transfers contend for its `resource`. Without one, each has the whole rate.
    """

    def __init__(
        self, start: i64, end: i64, rate_bps: float, latency_s: float, resource: Resource | None
    ) -> None:
        self.start: Final = start
        self.end: Final = end
        self.is_radio: Final = start == NONE or end == NONE
        self.rate_bps = rate_bps
        self.seconds_per_bit = 1 / rate_bps
        self.latency_s: Final = latency_s
        self.resource = resource
        self.bits = 0.0  # all that have set out on it, if it is a cable


@final
class Cable:
    """A device's link to its gateway, in both directions."""

    def __init__(self, outward: Link, inward: Link) -> None:
        self.outward: Final = outward
        self.inward: Final = inward
        self.state: i64 = UP


@final
class Processor:
    """A CPU, with the unfinished parts that are placed on it, whether their data has come or not.

    `kappa` turns its cycles into a task's energy, and is 0 where that isn't counted. `speedups`
    go by the kind of work, and are empty if all are 1.
    """

    def __init__(
        self,
        node: i64,
        resource: Resource,
        core_hz: float,
        kappa: float,
        gauge: LoadGauge | None,
        speedups: list[float] | None,
    ) -> None:
        self.node: Final = node
        self.resource = resource
        self.core_hz: Final = core_hz  # the most that one part gets, however large the CPU is
        self.kappa: Final = kappa
        self.gauge: Final = gauge
        self._speedups: Final = vec[float]() if speedups is None else vec[float](speedups)
        self.parts: Final = Roster()
        self.backlog_cycles = 0.0  # all of their cycles, done or not

    def speedup(self, kind: i64) -> float:
        return self._speedups[kind] if len(self._speedups) else 1.0

    def enter(self, part: Flow, cycles: float) -> None:
        self.parts.add(part)
        self.backlog_cycles += cycles

    def leave(self, part: Flow, cycles: float) -> None:
        self.parts.remove(part)
        # An empty one has exactly no cycles, whatever rounding has left behind.
        self.backlog_cycles = self.backlog_cycles - cycles if len(self.parts.flows) else 0.0

    def remaining_cycles(self, at_s: float) -> float:
        """What its parts will have left to do at `at_s`, if those that run keep their rate."""
        cpu = self.resource
        if len(self.parts.flows) == cpu.present:
            return cpu.work_left(at_s)
        return cpu.work_left(at_s) + max(self.backlog_cycles - cpu.present_work, 0.0)

    def load(self) -> float:
        gauge = self.gauge
        return self.resource.utilisation() if gauge is None else gauge.load(self.resource)

    def energy_j(self, cycles: float, most_hz: float) -> float:
        """At the present clock, or at `most_hz` if that is less (the priority paper, Eq. 4)."""
        cpu_hz = min(self.resource.capacity, most_hz)
        return self.kappa * (cpu_hz * cpu_hz) * cycles


@final
class Receiver:
    """What limits a cell's uplink: its noise, and the most bits that a second of a hertz holds."""

    def __init__(self, noise_w: float, top_efficiency: float) -> None:
        self.noise_w: Final = noise_w
        self.top_efficiency: Final = top_efficiency

    def efficiency(self, signal_w: float) -> float:
        """Shannon's bits for a second of one hertz, up to the cell's limit."""
        return min(math.log1p(signal_w / self.noise_w) / math.log(2), self.top_efficiency)


@final
class Node:
    """A server, a switch, an access point, the cloud or a device. They differ in what they have."""

    def __init__(
        self,
        index: i64,
        processor: Processor | None = None,
        *,
        relays: bool = False,
        cell: Link | None = None,
        downlink: Link | None = None,
        receiver: Receiver | None = None,
        cable: Cable | None = None,
        transmitter: Transmitter | None = None,
        power_w: float = 0.0,
        meter: MainsMeter | None = None,
        battery: Battery | None = None,
    ) -> None:
        self.index: Final = index
        self.processor: Final = processor
        self.computes = processor is not None and processor.resource.capacity > 0
        self.relays: Final = relays  # whether routes may pass through it
        self.cell: Final = cell
        self.downlink: Final = downlink
        self.receiver: Final = receiver
        self.cable: Final = cable
        self.transmitter: Final = transmitter  # if its radio sends one transfer at a time
        self.power_w: Final = power_w  # of its radio, while it sends at full power
        self.meter: Final = meter
        self.battery: Final = battery
        self.state: i64 = UP
        self.last_outage: i64 = 0  # the ticket of its latest outage

    def set_state(self, state: i64, now: float) -> None:
        self.state = state
        if self.meter is not None:
            self.meter.switch(state == UP, now)
        if self.battery is not None:
            self.battery.switch(state == UP, now)

    def is_connected(self) -> bool:
        """Whether a device can still finish what it is sending or receiving."""
        return self.state != DOWN and (self.cable is None or self.cable.state != DOWN)
