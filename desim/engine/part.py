"""The state of a task in flight. A whole task is one part, and a split task up to three."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..trace.codes import COMPLETED

if TYPE_CHECKING:
    from .hosts import Host
    from .resource import Resource, Wire
    from .routes import Route


class Part:
    __slots__ = (
        "air_s",
        "bits",
        "cycles",
        "device",
        "device_cycles",
        "efficiency",
        "fallbacks",
        "holders",
        "home",
        "hop",
        "hops",
        "host",
        "lost_s",
        "outcome",
        "reroutes",
        "resource",
        "rider",
        "rides",
        "route",
        "server",
        "siblings",
        "since",
        "spectrum",
        "task",
        "ticket",
        "tier",
        "uplink_s",
        "wait_s",
        "wired_s",
    )

    # Set when the part is placed.
    tier: int  # where the scheduler sent it: device, server or cloud
    host: Host  # where it is to run now
    route: Route  # its way from the server that holds it, while it is offloaded
    hop: int  # the link of `route` that it is on, or will take next
    spectrum: float  # its uplink's work: seconds on one hertz
    ticket: int  # of its timer on the agenda

    def __init__(
        self,
        task: int,
        server: int,
        now: float,
        arrival_s: float,
        device: int,
        home: int,
        bits: float,
        cycles: float,
        efficiency: float,
    ) -> None:
        self.task = task
        self.device = device
        self.home = home
        self.server = server
        self.bits = bits
        self.cycles = cycles
        self.efficiency = efficiency
        self.resource: Resource | Wire | None = None
        self.siblings: list[Part] | None = None  # the task's unfinished parts, if it is split
        self.rider: Part | None = None  # the server's part, while it shares this one's uplink
        self.rides = False
        self.holders: list[int] | None = None  # live servers that held it before `route` began

        self.since = now  # when its present stage began
        self.wait_s = now - arrival_s
        self.uplink_s = self.wired_s = self.lost_s = self.air_s = self.device_cycles = 0.0
        self.hops = self.reroutes = self.fallbacks = 0
        self.outcome = COMPLETED

    def absorb(self, sibling: Part) -> None:
        """Take over the counts of a part that has ended. The last part reports for its task."""
        self.air_s += sibling.air_s
        self.device_cycles += sibling.device_cycles
        self.hops += sibling.hops
        self.reroutes += sibling.reroutes
        self.fallbacks += sibling.fallbacks
        self.outcome = max(self.outcome, sibling.outcome)
