"""One CPU, and one cell, as a plugin sees them."""

import math
from typing import Final, final

from mypy_extensions import i64

from ..engine.core.network import Network
from ..engine.core.node import UP, Node, Processor
from ..engine.core.resource import Resource


@final
class HostView:
    """A server, a device or the cloud, read-only. Each reading is a plain number, as of now."""

    def __init__(self, network: Network, processor: Processor) -> None:
        self._network: Final = network
        self._processor: Final = processor

    @property
    def up(self) -> bool:
        """Whether it takes new work, which it doesn't while it is down or draining."""
        return self._network.nodes[self._processor.node].state == UP

    @property
    def cpu_hz(self) -> float:
        """The cycles that its CPU does in a second, for all of its tasks together."""
        return self._processor.resource.capacity

    @property
    def cpu_per_task_hz(self) -> float:
        """The most cycles that one task gets in a second."""
        return self._processor.resource.cap

    def speedup(self, kind: i64) -> float:
        """The factor by which it divides the cycles of work of that `Tasks.kind`."""
        return self._processor.speedup(kind)

    @property
    def active_tasks(self) -> i64:
        """The number of unfinished parts placed here, whether their data has come or not."""
        return len(self._processor.parts.flows)

    @property
    def backlog_cycles(self) -> float:
        """All the cycles of those parts, done or not."""
        return self._processor.backlog_cycles

    @property
    def remaining_cycles(self) -> float:
        """The cycles that those parts have left."""
        return self._processor.remaining_cycles(self._network.agenda.now)

    @property
    def active_uplinks(self) -> i64:
        """The transfers that are on the air in its cell, if it has one."""
        cell = self._network.nodes[self._processor.node].cell
        return 0 if cell is None or cell.resource is None else cell.resource.running

    @property
    def battery_j(self) -> float:
        """What is left in its battery. Infinite if it has none."""
        battery = self._network.nodes[self._processor.node].battery
        return math.inf if battery is None else battery.level_j(self._network.agenda.now)


@final
class CellView:
    """The uplink of a server or an access point. A fixed rate is a cell without limit.

    A whole channel carries `channel_hz` x log2(1 + power x gain / `noise_w`) bits a second, and at
    most `max_rate_bps`. With a fixed rate, `noise_w` is NaN.
    """

    def __init__(self, node: Node) -> None:
        assert node.cell is not None and node.receiver is not None
        self._cell: Final = node.cell
        self.access_delay_s: Final = node.cell.latency_s
        self.noise_w: Final = node.receiver.noise_w
        self.max_rate_bps: Final = node.receiver.top_efficiency * self._spectrum().cap

    @property
    def bandwidth_hz(self) -> float:
        """The width of the spectrum that all of its uplinks share."""
        return self._spectrum().capacity

    @property
    def channel_hz(self) -> float:
        """The most spectrum that one transfer gets."""
        return self._spectrum().cap

    @property
    def active_uplinks(self) -> i64:
        """The number of transfers that are on the air now."""
        return self._spectrum().running

    def _spectrum(self) -> Resource:
        spectrum = self._cell.resource
        assert spectrum is not None
        return spectrum
