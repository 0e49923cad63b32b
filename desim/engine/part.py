"""The state of a task in flight. A whole task is one part, and a split task up to three."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .hosts import Host
    from .links import Link
    from .resource import Resource, Wire


class Part:
    """`Journeys.launch` fills it in, because a call to a constructor would cost more than that."""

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
        "legs",
        "links",
        "lost_s",
        "origin",
        "resource",
        "routed",
        "server",
        "since",
        "split",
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

    task: int
    origin: int  # its device's node, if events are logged
    home: int
    bits: float
    cycles: float
    work: float  # of its first stage: cycles on its device, or the uplink's seconds on one hertz
    server: int  # the scheduler's choice for its task
    tier: int  # where that sent this part: device, server or cloud
    split: Split | None

    host: Host  # where it is to run now
    resource: Resource | Wire | None  # what it uses now
    since: float  # when it began to
    end: float  # when it will be done, by that resource's clock
    ticket: int  # of its place in that resource

    # While it is offloaded
    links: list[Link]  # its route
    wire_s: float  # the time along that route, if nothing contends
    routed: int  # how many outages there had been when that route was chosen
    hop: int  # the link that it is on, or -1 before the first
    stop: int  # the first link that it won't take: the route's end, unless an outage cut it short
    legs: tuple[tuple[list[Link], int, int], ...]  # `links`, `hop` and `routed` at each reroute
    uploaded_s: float

    # For the tasks table
    wait_s: float
    uplink_s: float
    wired_s: float
    lost_s: float
    air_s: float
    device_cycles: float
    hops: int

    def absorb(self, sibling: Part) -> None:
        """Take over the totals of a part that has ended. The last part reports for its task."""
        self.air_s += sibling.air_s
        self.device_cycles += sibling.device_cycles
        self.hops += sibling.hops


class Split:
    """What the parts of one task share."""

    __slots__ = ("carrier", "rider", "unfinished")

    def __init__(self, parts: list[Part]) -> None:
        self.unfinished = parts
        # The server's part rides in the cloud's transfer, while the two are on the uplink.
        self.carrier: Part | None = None
        self.rider: Part | None = None
