"""The two ends of a task's way: its device, and the node that gets its result."""

import math
from typing import Final

from mypy_extensions import i64

from .node import Node


class Endpoint:
    """A node, and how it joins the network at one time. Any but a device is its own gateway."""

    __slots__ = (
        "device", "down_efficiency", "efficiency", "fade", "gain", "gateway", "node", "uplink_bps",
        "x_m", "y_m",
    )  # fmt: skip

    def __init__(self, node: Node, device: i64) -> None:
        self.node: Final = node
        self.device: Final = device  # among the devices, or NONE
        self.gateway: i64 = node.index
        self.uplink_bps = 0.0
        self.efficiency = 0.0  # the bits that a second of one hertz carries
        self.down_efficiency = 0.0
        self.gain = 0.0  # NaN where the rate doesn't depend on the power
        self.fade = 1.0
        self.x_m = math.nan
        self.y_m = math.nan

    def copy_channel(self, other: "Endpoint") -> None:
        self.gateway, self.uplink_bps, self.fade = other.gateway, other.uplink_bps, other.fade
        self.efficiency, self.down_efficiency = other.efficiency, other.down_efficiency
        self.gain, self.x_m, self.y_m = other.gain, other.x_m, other.y_m


class Handover:
    """Finds devices another cell. The core knows nothing of positions."""

    def reattach(self, end: Endpoint) -> None:
        """If its cell is down, and another is in range."""
