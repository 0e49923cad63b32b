"""Writes a part's transfers and setbacks in the event log."""

import math

from ..trace.codes import HOP, NONE, QUEUED, UPLINK
from ..trace.events import EventLog, pack
from .part import Part
from .resource import Step


class Narrator:
    def __init__(self, log: EventLog) -> None:
        self.write = log.append

    def of_task(self, kind: int, task: int, now: float) -> None:
        self.write(pack(now, kind, task, NONE, NONE, NONE, math.nan))

    def of_part(self, kind: int, part: Part, node: int, now: float) -> None:
        self.write(pack(now, kind, part.task, part.tier, node, NONE, math.nan))

    def uplink(self, part: Part, now: float) -> None:
        self.write(pack(now, UPLINK, part.task, part.tier, part.origin, part.home, part.bits))
        if part.siblings is not None and (rider := part.rider()):
            self.uplink(rider, now)

    def wait_for_uplink(self, part: Part, now: float) -> None:
        self.of_part(QUEUED, part, part.origin, now)

    def hops(self, part: Part, stop: int) -> None:
        """Hops are logged once they are over. Until then, an outage might still change them."""
        write, task, tier, bits, time_s = self.write, part.task, part.tier, part.bits, part.since
        for link in part.links[part.hop : stop]:
            write(pack(time_s, HOP, task, tier, link.start, link.end, bits))
            time_s = time_s + bits * link.seconds_per_bit + link.latency_s

    def hop_and(self, then: Step) -> Step:
        """`then`, for a part that has crossed one link."""
        write = self.write

        def step(part: Part, now: float) -> None:
            link = part.links[part.hop]
            write(pack(part.since, HOP, part.task, part.tier, link.start, link.end, part.bits))
            then(part, now)

        return step

    def route_and(self, then: Step) -> Step:
        """`then`, for a part that has crossed the rest of its route."""

        def step(part: Part, now: float) -> None:
            self.hops(part, part.stop)
            then(part, now)

        return step
