"""Nodes, and the links between them."""

from typing import Final, final

from mypy_extensions import i64

from ...trace.codes import NONE
from .load import LoadGauge
from .resource import Flow, Resource
from .roster import Roster


@final
class Link:
    """One way across a cable, or through the air into a cell.

    Transfers contend for its `resource`. Without one, each has the whole rate.
    """

    def __init__(
        self, start: i64, end: i64, rate_bps: float, latency_s: float, resource: Resource | None
    ) -> None:
        self.start: Final = start  # NONE for a cell, which any device may send to
        self.end: Final = end
        self.rate_bps = rate_bps
        self.seconds_per_bit = 1 / rate_bps
        self.latency_s: Final = latency_s
        self.resource: Final = resource

    @property
    def is_radio(self) -> bool:
        return self.start == NONE


@final
class Processor:
    """A CPU, with the unfinished stages that are placed on it, whether their data has come or not.

    `kappa` turns its cycles into a task's energy, and is 0 where that isn't counted.
    """

    def __init__(
        self, node: i64, resource: Resource, core_hz: float, kappa: float, gauge: LoadGauge | None
    ) -> None:
        self.node: Final = node
        self.resource: Final = resource
        self.core_hz: Final = core_hz  # the most that one stage gets, however large the CPU is
        self.kappa: Final = kappa
        self.gauge: Final = gauge
        self.stages: Final = Roster()
        self.backlog_cycles = 0.0  # all of their cycles, done or not

    def enter(self, stage: Flow, cycles: float) -> None:
        self.stages.add(stage)
        self.backlog_cycles += cycles

    def leave(self, stage: Flow, cycles: float) -> None:
        self.stages.remove(stage)
        # An empty one has exactly no cycles, whatever rounding has left behind.
        self.backlog_cycles = self.backlog_cycles - cycles if len(self.stages.flows) else 0.0

    def remaining_cycles(self, at_s: float) -> float:
        """What its stages will have left to do at `at_s`, if those that run keep their rate."""
        cpu = self.resource
        if len(self.stages.flows) == cpu.present:
            return cpu.work_left(at_s)
        return cpu.work_left(at_s) + max(self.backlog_cycles - cpu.present_work, 0.0)

    def load(self) -> float:
        gauge = self.gauge
        return self.resource.utilisation() if gauge is None else gauge.load(self.resource)

    def energy_j(self, cycles: float) -> float:
        """P Eq. 4, at the present clock."""
        cpu_hz = self.resource.capacity
        return self.kappa * (cpu_hz * cpu_hz) * cycles


@final
class Node:
    """A server, a switch, the cloud or a device. They differ only in what they have."""

    def __init__(
        self,
        index: i64,
        processor: Processor | None = None,
        cell: Link | None = None,
        relays: bool = False,
        power_w: float = 0.0,
    ) -> None:
        self.index: Final = index
        self.processor: Final = processor
        self.cell: Final = cell
        self.relays: Final = relays  # whether routes may pass through it
        self.power_w: Final = power_w  # of its radio, while it sends
        self.last_outage: i64 = 0  # the ticket of its latest outage
