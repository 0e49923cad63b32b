"""The state of a task in flight. A whole task is one part, and a split task up to three."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .hosts import Host
    from .links import Link
    from .resource import Resource, Wire


class Part:
    """`Journeys` fills it in, at half the cost of a call to a constructor."""

    __slots__ = (
        "air_s",
        "bits",
        "cycles",
        "device_cycles",
        "end",
        "home",
        "hop",
        "hops",
        "host",
        "links",
        "lost_s",
        "origin",
        "resource",
        "serial",
        "server",
        "siblings",
        "since",
        "stop",
        "task",
        "ticket",
        "tier",
        "uplink_s",
        "uploaded_s",
        "wait_s",
        "wire_s",
        "wired_s",
        "work",
    )

    serial: int  # in order of placement
    task: int
    origin: int  # its device's node, if events are logged
    home: int
    bits: float
    cycles: float
    work: float  # of its first stage: cycles on its device, or the uplink's seconds on one hertz
    server: int  # the scheduler's choice for its task
    tier: int  # where that sent this part: device, server or cloud
    siblings: list[Part] | None  # its task's unfinished parts, if there are several

    host: Host  # where it is to run now
    resource: Resource | Wire | None  # what it uses now, or None while it rides with a sibling
    since: float  # when it began to
    end: float  # when it will be done, by that resource's clock
    ticket: int  # of its place in that resource

    # While it is offloaded
    links: list[Link]  # its route
    wire_s: float  # the time along that route, if nothing contends
    hop: int  # the link that it is on, or -1 before the first
    stop: int  # the first link that it won't take: the route's end, unless an outage cut it short
    uploaded_s: float

    # For the tasks table
    wait_s: float
    uplink_s: float
    wired_s: float
    lost_s: float
    air_s: float
    device_cycles: float
    hops: int

    def rider(self) -> Part | None:
        """The sibling that crosses the uplink in this part's transfer."""
        for sibling in self.siblings or ():
            if sibling.resource is None and sibling is not self:
                return sibling
        return None

    def absorb(self, sibling: Part) -> None:
        """Take over the totals of a part that has ended. The last part reports for its task."""
        self.air_s += sibling.air_s
        self.device_cycles += sibling.device_cycles
        self.hops += sibling.hops
