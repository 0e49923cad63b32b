"""Data on its way from a device: through the air, and then from link to link."""

import math
from typing import Final, final

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import HOPS
from .claim import Claim
from .network import Network
from .node import Link, Node
from .resource import Flow
from .router import Route

# A transfer's states
READY: Final = 0  # a node has all of its data, or its carrier has
SHARING: Final = 1  # it uses its link's resource, or waits for a place there
COASTING: Final = 2  # nothing can hold it up until its timer: a latency, or uncontended links

ON_THE_AIR: Final = -1  # in place of a hop


class Recipient(Flow):
    """Work that waits for data. `task_id` and `part` name it in the log."""

    def __init__(self, task_id: i64, part: i64) -> None:
        super().__init__()
        self.task_id: Final = task_id
        self.part: Final = part

    def receive(self, transfer: "Transfer", now: float) -> None:
        raise NotImplementedError


@final
class Transfer(Flow):
    """Each link is store-and-forward. The transfer keeps the times that it has spent."""

    def __init__(
        self,
        network: Network,
        recipient: Recipient,
        sender: Node,
        cell: Link,
        route: Route,
        target: i64,
        bits: float,
        efficiency: float,
    ) -> None:
        super().__init__()
        self.work = bits / efficiency  # the uplink's seconds on one hertz
        self._network: Final = network
        self.recipient: Final = recipient
        self._sender: Final = sender
        self.target: Final = target
        self._bits: Final = bits
        self.state: i64 = READY
        self.passenger: Transfer | None = None  # crosses the air as part of this transfer
        self.carrier: Transfer | None = None  # whose passenger it is
        self.pays_for_air = True
        self.is_wanted = True

        self.link = cell  # the one that it is on
        self.links = route.links
        self.hop: i64 = ON_THE_AIR  # which of `links` that is
        self.stop: i64 = len(route.links)  # the first hop that it won't take
        self._since_s = 0.0  # when it came to this link
        self._hop_end_s = 0.0  # when it will leave it, if it is coasting
        self._routed: i64 = network.agenda.ticket()
        self._holders: list[int] | None = None  # the nodes that got its data on earlier routes

        self.wait_s = 0.0
        self.air_s = 0.0
        self.uploaded_s = 0.0
        self.lost_s = 0.0
        self.hops: i64 = 0
        network.transfers.add(self)

    # The usual way

    def carry(self, passenger: "Transfer") -> None:
        self.passenger, passenger.carrier, passenger.pays_for_air = passenger, self, False
        self.work += passenger.work

    def reserve_uplink(self, now: float) -> None:
        spectrum = self.link.resource
        if spectrum is not None and spectrum.reserved and self.carrier is None:
            spectrum.reserve(self, self.work, now)

    def reserve_links(self, now: float) -> None:
        for link in self.links:
            if link.resource is not None and link.resource.reserved:
                link.resource.reserve(self, self._bits, now)

    def set_off(self, now: float) -> None:
        if self.carrier is None:
            self._cross(self.work, now)

    def claim(self, work: float) -> Claim:
        return self.recipient.claim(work)

    def queued(self, now: float) -> None:
        self._log(now, codes.QUEUED, self._sender.index, NONE, math.nan)

    def started(self, now: float) -> None:
        if self.hop == ON_THE_AIR:
            self.wait_s, self._since_s = now - self._since_s, now
            if self._network.log is not None:
                self._log_uplink(now)
            if self.passenger is not None:
                self.passenger.wait_s = self.wait_s
                self.passenger._log_uplink(now)

    def finished(self, now: float) -> None:
        if self.hop == ON_THE_AIR:
            self._uploaded(now)
        elif self.link.latency_s:
            self._coast(now + self.link.latency_s)
        else:
            self.hops += 1
            self.go_on(now)

    def _uploaded(self, now: float) -> None:
        self.air_s, self.uploaded_s = now - self._since_s, now
        rider, self.passenger = self.passenger, None
        if self.is_wanted:
            self.go_on(now)
        if rider is not None and rider.is_wanted:
            rider.air_s, rider.uploaded_s, rider.carrier = self.air_s, now, None
            rider.pays_for_air = not self.is_wanted
            rider.go_on(now)

    def go_on(self, now: float) -> None:
        """Take the next link, or hand over the data if there is none."""
        self.hop = hop = self.hop + 1
        if hop < self.stop:
            self.link = link = self.links[hop]
            if self._network.log is not None:
                self._log(now, codes.HOP, link.start, link.end, self._bits)
            self._cross(self._bits, now)
        elif hop < len(self.links):  # an outage has cut its route short
            self.reroute(self.link.end, now)
            self.go_on(now)
        else:
            self.state = READY
            self._network.transfers.remove(self)
            self.recipient.receive(self, now)

    def _cross(self, work: float, now: float) -> None:
        link, self._since_s = self.link, now
        if link.resource is None:
            self._coast(now + work * link.seconds_per_bit + link.latency_s)
        else:
            self.state = SHARING
            link.resource.start(self, work, now)

    # Coasting. A run of uncontended links takes one timer, unless each hop is to be logged.

    def _coast(self, hop_end_s: float) -> None:
        self.state, self._hop_end_s = COASTING, hop_end_s
        end_s, hop = hop_end_s, self.hop + 1
        while self._network.log is None and self._is_uncontended(hop):
            link = self.links[hop]
            end_s = end_s + self._bits * link.seconds_per_bit + link.latency_s
            hop += 1
        self._network.agenda.set(self, end_s, HOPS + self._routed)

    def _is_uncontended(self, hop: i64) -> bool:
        return hop < self.stop and self.links[hop].resource is None

    def catch_up(self, now: float) -> None:
        """Find the link that it has come to."""
        while (
            self.state == COASTING and self._hop_end_s <= now and self._is_uncontended(self.hop + 1)
        ):
            self.hop += 1
            self.hops += 1
            self.link = link = self.links[self.hop]
            self._since_s = self._hop_end_s
            self._hop_end_s = self._since_s + self._bits * link.seconds_per_bit + link.latency_s
            if self._network.log is not None:
                self._log(now, codes.HOP, link.start, link.end, self._bits)
                self._coast(self._hop_end_s)

    def fire(self, now: float) -> None:
        self.catch_up(now)
        if self._hop_end_s <= now:
            self._network.agenda.cancel(self)
            self.hops += 1
            self.go_on(now)

    def retime(self, slowdown: float, now: float) -> None:
        """Rates have changed, and a bit takes `slowdown` times as long on its present link."""
        if self.state == COASTING:
            sending_s = max(self._hop_end_s - self.link.latency_s - now, 0.0)
            self._coast(self._hop_end_s + sending_s * (slowdown - 1))

    # When an outage touches it

    def cut_short(self) -> None:
        """End its route at the next node, where it will look for a new one."""
        self._release_links()
        self.stop = self.hop + 1
        if self.state == COASTING:
            self._coast(self._hop_end_s)

    def last_holder(self) -> i64:
        """The last node that has had all of its data and hasn't been down since, or NONE."""
        holders = self._intact_holders()
        return holders[-1] if holders else NONE

    def lose_hop(self, now: float) -> None:
        self._halt(now)
        self._release_links()
        self.lost_s += now - self._since_s

    def reroute(self, start: i64, now: float) -> None:
        """Take the live route from `start`, which has its data. `go_on` sends it along that."""
        route = self._network.router.route(start, self.target)
        assert route is not None, "a transfer without a live route has been given up"
        self._holders = self._intact_holders()
        self.links, self.hop, self.stop = route.links, -1, len(route.links)
        self._routed = self._network.agenda.ticket()
        self.reserve_links(now)

    def abandon(self, now: float) -> float:
        """Give it up, and return the time on the air that it has to pay for."""
        self.catch_up(now)
        self._network.transfers.remove(self)
        self._release_links()
        self.stop, self.is_wanted = self.hop + 1, False
        rider, carrier = self.passenger, self.carrier
        if rider is not None and rider.is_wanted:
            return 0.0  # the uplink goes on for its passenger, at its full length
        if carrier is None:
            return self._end(now)
        self.carrier = None
        return 0.0 if carrier.is_wanted else carrier._end(now)

    def _end(self, now: float) -> float:
        if self.hop == ON_THE_AIR and self.pool is not None:
            self.air_s = now - self._since_s
        self._halt(now)
        self.passenger = None
        return self.air_s if self.pays_for_air else 0.0

    def _halt(self, now: float) -> None:
        resource = self.link.resource
        if self.state == COASTING:
            self._network.agenda.cancel(self)
        elif self.state == SHARING and resource is not None:
            resource.withdraw(self, now)
        self.state = READY

    def _release_links(self) -> None:
        for hop in range(self.hop + 1, self.stop):
            resource = self.links[hop].resource
            if resource is not None:
                resource.release(self)

    def _intact_holders(self) -> list[int]:
        passed: list[int] = [self.links[hop].start for hop in range(self.hop + 1)]
        nodes = self._network.nodes
        return [n for n in (self._holders or []) + passed if nodes[n].last_outage < self._routed]

    def _log_uplink(self, now: float) -> None:
        self._log(now, codes.UPLINK, self._sender.index, self.link.end, self._bits)

    def _log(self, now: float, kind: i64, node: i64, to_node: i64, value: float) -> None:
        log, recipient = self._network.log, self.recipient
        if log is not None and self.is_wanted:
            log.add(now, kind, recipient.task_id, recipient.part, node, to_node, value)
