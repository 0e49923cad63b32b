"""One CPU as a plugin sees it."""

from typing import Final, final

from mypy_extensions import i64

from ..engine.core.network import Network
from ..engine.core.node import Processor


@final
class HostView:
    """A server, a device or the cloud, read-only. Each reading is a plain number, as of now."""

    def __init__(self, network: Network, processor: Processor) -> None:
        self._network: Final = network
        self._processor: Final = processor

    @property
    def up(self) -> bool:
        node, up = self._processor.node, self._network.router.up
        return node >= len(up) or up[node]

    @property
    def cpu_hz(self) -> float:
        return self._processor.resource.capacity

    @property
    def cpu_per_task_hz(self) -> float:
        return self._processor.resource.cap

    @property
    def active_tasks(self) -> i64:
        """The parts that are placed here and unfinished, whether their data has come or not."""
        return len(self._processor.stages.flows)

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
