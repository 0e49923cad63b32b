"""Data on its way: perhaps up through the air, from link to link, and perhaps down again."""

import math
from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .agenda import HOPS
from .allocated import allocated
from .allotment import Allotment
from .claim import Claim
from .endpoint import Endpoint
from .network import Network
from .node import Link, Node
from .resource import Flow
from .router import Route
from .traffic import ANYWHERE, Traveller

# A transfer's states
READY: Final = 0  # a node has all of its data, or its carrier has
IN_LINE: Final = 1  # it waits for its device's radio
SHARING: Final = 2  # it uses its link's resource, or waits for a place there
COASTING: Final = 3  # nothing can hold it up until its timer: a latency, or uncontended links

ON_THE_AIR: Final = -1  # in place of a hop


class Recipient(Flow):
    """Work that waits for data. `task_id` and `tag` name it in the log."""

    def __init__(self, task_id: i64, tag: i64, serial: i64, allotment: Allotment | None) -> None:
        super().__init__()
        self.task_id: Final = task_id
        self.tag: Final = tag
        self.serial: Final = serial  # a failure deals with the oldest first
        self.allotment: Final = allotment

    def own_rank(self) -> float:
        return math.nan if self.allotment is None else self.allotment.rank

    def receive(self, transfer: "Transfer", now: float) -> None:
        raise NotImplementedError

    def note_reroute(self, start: i64, now: float) -> None:
        raise NotImplementedError

    def strand(self, now: float) -> None:
        """It can't go on. `carry_on` follows, once a failure has stranded all that it does."""
        raise NotImplementedError

    def carry_on(self, now: float) -> None:
        raise NotImplementedError


@final
class Transfer(Traveller):
    """Each link is store-and-forward. The transfer keeps the times that it has spent.

    Its `route` ends at `exit`. A `sender` or a `receiver` is a device beyond that route's end.
    """

    def __init__(
        self,
        network: Network,
        recipient: Recipient,
        bits: float,
        sender: Endpoint | None,
        route: Route,
        exit: i64,
        receiver: Endpoint | None,
    ) -> None:
        super().__init__()
        self._network: Final = network
        self.recipient: Final = recipient
        self._bits: Final = bits
        self._sender: Final[Node | None] = None if sender is None else sender.node
        self._receiver: Final[Node | None] = None if receiver is None else receiver.node
        self._exit: Final = exit
        self._last_link: Final = None if receiver is None else link_to(receiver, network)
        self._down_efficiency: Final = 1.0 if receiver is None else receiver.down_efficiency
        self.state: i64 = READY
        self.passenger: Transfer | None = None  # crosses the air as part of this transfer
        self.carrier: Transfer | None = None  # whose passenger it is
        self.pays_for_air = True
        self.is_wanted = True
        self.is_stuck = False  # a failure has left it no way on

        cable = None if sender is None else sender.node.cable
        links = joined(None if cable is None else cable.outward, route, self._last_link)
        if sender is None or cable is not None:
            link = links[0]
        else:
            link, self.work = network.cell(sender.gateway), bits / sender.efficiency
        self.power_w = 0.0 if sender is None else sender.node.power_w
        self.link = link  # the one that it is on
        self.links = links
        self.hop: i64 = ON_THE_AIR  # which of `links` that is
        self.stop: i64 = len(links)  # the first hop that it won't take
        self._since_s = 0.0  # when it came to this link
        self._hop_end_s = 0.0  # when it will leave it, if it is coasting
        self._routed: i64 = network.agenda.ticket()
        self._holders: list[int] | None = None  # the nodes that got its data on earlier routes

        self.wait_s = 0.0
        self.air_s = 0.0
        self.uplink_s = 0.0
        self.uploaded_s = 0.0
        self.lost_s = 0.0
        self.hops: i64 = 0
        network.transfers.add(self)
        if recipient.allotment is not None:
            self._adopt(recipient.allotment, sender)

    # Setting off

    def _adopt(self, allotment: Allotment, sender: Endpoint | None) -> None:
        network = self._network
        if sender is not None and allotment.power_w < self.power_w:
            self.power_w, receiver = allotment.power_w, network.nodes[sender.gateway].receiver
            if receiver is not None and not math.isnan(sender.gain):
                self.work = self._bits / receiver.efficiency(self.power_w * sender.gain)
        if not math.isnan(allotment.radio_weight):
            for link in (self.link, self._last_link):
                if link is not None and link.is_radio and link.resource is not None:
                    link.resource = allocated(link.resource, network.agenda.now)

    def carry(self, passenger: "Transfer", has_same_data: bool) -> None:
        if self.link.start == NONE:
            self.passenger, passenger.carrier, passenger.pays_for_air = passenger, self, False
            self.work += 0.0 if has_same_data else passenger.work

    def reserve_uplink(self, now: float) -> None:
        spectrum = self.link.resource
        is_its_own = self.link.start == NONE and self.carrier is None
        if is_its_own and spectrum is not None and spectrum.reserved:
            spectrum.reserve(self, self.work, now)

    def reserve_links(self, now: float) -> None:
        for link in self.links:
            if link.resource is not None and link.resource.reserved:
                link.resource.reserve(self, self._work_on(link), now)

    def reserve_and_set_off(self, now: float) -> None:
        if self._network.reserved:
            self.reserve_links(now)
            self.reserve_uplink(now)
        self.set_off(now)

    def set_off(self, now: float) -> None:
        self._since_s, sender = now, self._sender
        if sender is None or sender.cable is not None:
            self.uploaded_s = now
            self.go_on(now)
        elif self.carrier is not None:
            return
        elif sender.transmitter is None or sender.transmitter.take(self):
            self.take_turn(now)
        else:
            self.state = IN_LINE
            self.queued(now)

    # On the air, and on each link

    def take_turn(self, now: float) -> None:
        spectrum, self.state = self.link.resource, SHARING
        assert spectrum is not None
        spectrum.start(self, self.work, now)

    def claim(self, work: float) -> Claim:
        return self.recipient.claim(work)

    def own_weight(self) -> float:
        allotment = self.recipient.allotment
        return math.nan if allotment is None else allotment.radio_weight

    def own_rank(self) -> float:
        return self.recipient.own_rank()

    def queued(self, now: float) -> None:
        sender = self._sender
        at = sender.index if sender is not None and self.hop == ON_THE_AIR else self.link.start
        self._log(now, codes.QUEUED, at, NONE, math.nan)

    def started(self, now: float) -> None:
        if self.hop == ON_THE_AIR:
            self.wait_s, self._since_s = now - self._since_s, now
            self._power_radio(1, now)
            if self._network.log is not None:
                self._log_uplink(now)
            if self.passenger is not None:
                self.passenger.wait_s = self.wait_s
                self.passenger._log_uplink(now)
        elif self.link.is_radio and self._receiver is not None:
            self._log(now, codes.DOWNLINK, self.link.start, self._receiver.index, self._bits)

    def finished(self, now: float) -> None:
        if self.hop == ON_THE_AIR:
            self._uploaded(now)
        else:
            self._sent(now)

    def _uploaded(self, now: float) -> None:
        self.air_s = now - self._since_s
        self._power_radio(-1, now)
        self._free_radio(now)
        rider, self.passenger = self.passenger, None
        if self.is_wanted:
            self._leave_the_air(now)
        if rider is not None and rider.is_wanted:
            rider.air_s, rider.carrier, rider.pays_for_air = self.air_s, None, not self.is_wanted
            rider._leave_the_air(now)

    def _leave_the_air(self, now: float) -> None:
        self.uplink_s, self.uploaded_s = self.air_s + self.link.latency_s, now + self.link.latency_s
        self._sent(now)

    def _sent(self, now: float) -> None:
        """Its last bit is on the link."""
        if self.link.latency_s:
            self._coast(now + self.link.latency_s)
        else:
            self._count_hop()
            self.go_on(now)

    def go_on(self, now: float) -> None:
        """Take the next link, or hand over the data if there is none."""
        self.hop = hop = self.hop + 1
        if hop < self.stop:
            link = self._enter(hop, now)
            if link.resource is None:
                self._coast(now + self._bits * link.seconds_per_bit + link.latency_s)
            else:
                self.state = SHARING
                link.resource.start(self, self._work_on(link), now)
        elif hop < len(self.links):  # an outage has cut its route short
            self.reroute(self.link.end, now)
            self.go_on(now)
        else:
            self.state = READY
            self._network.transfers.remove(self)
            self.recipient.receive(self, now)

    def _enter(self, hop: i64, since_s: float) -> Link:
        self.link = link = self.links[hop]
        self._since_s = since_s
        link.bits += self._bits
        if self._network.log is not None and not link.is_radio:
            self._log(self._network.agenda.now, codes.HOP, link.start, link.end, self._bits)
        return link

    def _work_on(self, link: Link) -> float:
        """Bits, or on the air the seconds that they take on one hertz."""
        return self._bits / self._down_efficiency if link.is_radio else self._bits

    def _count_hop(self) -> None:
        if not self.link.is_radio:
            self.hops += 1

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
            self._count_hop()
            self.hop += 1
            link = self._enter(self.hop, self._hop_end_s)
            self._hop_end_s = self._since_s + self._bits * link.seconds_per_bit + link.latency_s
            if self._network.log is not None:
                self._coast(self._hop_end_s)

    def fire(self, now: float) -> None:
        self.catch_up(now)
        if self._hop_end_s <= now:
            self._network.agenda.cancel(self)
            self._count_hop()
            self.go_on(now)

    def retime(self, slowdown: float, now: float) -> None:
        """Rates have changed, and a bit takes `slowdown` times as long on its present link."""
        if self.state == COASTING:
            sending_s = max(self._hop_end_s - self.link.latency_s - now, 0.0)
            self._coast(self._hop_end_s + sending_s * (slowdown - 1))

    # When node `a` goes down or, if `b` differs, the cable between them

    def nodes_needed(self) -> list[int]:
        if self.stop < len(self.links):  # its way on isn't chosen yet
            return [ANYWHERE]
        nodes: list[int] = [self.link.start, self.link.end]
        for hop in range(self.hop + 1, self.stop):
            nodes.append(self.links[hop].end)
        if self._sender is not None:
            nodes.append(self._sender.index)
        if self._receiver is not None:
            nodes.append(self._receiver.index)
        return [node for node in nodes if node != NONE]

    def is_on(self, a: i64, b: i64) -> bool:
        if self.hop == ON_THE_AIR and self._sender is not None and self._sender.index == a:
            return True
        return _is_broken(self.link, a, b)

    def needs(self, a: i64, b: i64) -> bool:
        if self.is_on(a, b) or (self._receiver is not None and not self._receiver.is_connected()):
            return True
        for hop in range(self.hop + 1, self.stop):
            if _is_broken(self.links[hop], a, b):
                return True
        return self.stop < len(self.links) and not self._can_arrive_from(self.link.end)

    def goes_on_from(self, a: i64, b: i64) -> i64:
        """The node that has or will have its data, and a way on. NONE if there is none."""
        start = self.link.end
        if self.is_on(a, b):
            holders = self._intact_holders()
            start = holders[-1] if holders else NONE
        return start if self._can_arrive_from(start) else NONE

    def cut_short(self) -> None:
        """End its route at the next node, where it will look for a new one."""
        self._release_links()
        self.stop = self.hop + 1
        self._network.transfers.note_new_route(self)
        if self.state == COASTING:
            self._coast(self._hop_end_s)

    def lose_hop(self, now: float) -> None:
        self._halt(now)
        self._release_links()
        self.lost_s += now - self._since_s

    def reroute(self, start: i64, now: float) -> None:
        """Take the live route from `start`, which has its data. `go_on` sends it along that."""
        route = self._network.onward_route(start, self._exit)
        assert route is not None, "a transfer without a live route has been given up"
        self._holders = self._intact_holders()
        self.links = joined(None, route, self._last_link)
        self.hop, self.stop = -1, len(self.links)
        self._network.transfers.note_new_route(self)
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
        if self.hop == ON_THE_AIR and (self.state == IN_LINE or self.state == SHARING):
            self._free_radio(now)
            if self.pool is not None:
                self.air_s = now - self._since_s
                self._power_radio(-1, now)
        self._halt(now)
        self.passenger = None
        return self.air_s if self.pays_for_air else 0.0

    def _halt(self, now: float) -> None:
        resource = self.link.resource
        if self.state == COASTING:
            self._network.agenda.cancel(self)
        elif self.state == SHARING and resource is not None:
            resource.withdraw(self, now)
        elif self.state == IN_LINE and resource is not None:
            resource.release(self)
        self.state = READY

    def _release_links(self) -> None:
        for hop in range(self.hop + 1, self.stop):
            resource = self.links[hop].resource
            if resource is not None:
                resource.release(self)

    def _can_arrive_from(self, start: i64) -> bool:
        return (
            0 <= start < self._network.wiring.size
            and self._network.still_connects(start, self._exit)
            and (self._receiver is None or self._receiver.is_connected())
        )

    def _intact_holders(self) -> list[int]:
        """The nodes that have had all of its data and haven't been down since, in order."""
        passed: list[int] = [self.links[hop].start for hop in range(self.hop + 1)]
        nodes = self._network.nodes
        return [n for n in (self._holders or []) + passed if nodes[n].last_outage < self._routed]

    # Its sender's radio, and the log

    def _free_radio(self, now: float) -> None:
        if self._sender is not None and self._sender.transmitter is not None:
            self._sender.transmitter.leave(self, now)

    def _power_radio(self, transfers: i64, now: float) -> None:
        if self._sender is not None and self._sender.battery is not None:
            self._sender.battery.add_radio(transfers, self.power_w, now)

    def _log_uplink(self, now: float) -> None:
        if self._sender is not None:
            self._log(now, codes.UPLINK, self._sender.index, self.link.end, self._bits)

    def _log(self, now: float, kind: i64, node: i64, to_node: i64, value: float) -> None:
        log, recipient = self._network.log, self.recipient
        if log is not None and self.is_wanted:
            log.add(now, kind, recipient.task_id, recipient.tag, node, to_node, value)


def link_from(device: Endpoint, network: Network) -> Link:
    """The link between a device and its gateway."""
    cable = device.node.cable
    return network.cell(device.gateway) if cable is None else cable.outward


def link_to(device: Endpoint, network: Network) -> Link:
    cable = device.node.cable
    link = network.nodes[device.gateway].downlink if cable is None else cable.inward
    assert link is not None
    return link


def joined(first: Link | None, route: Route, last: Link | None) -> vec[Link]:
    if first is None and last is None:
        return route.links
    links = vec[Link](capacity=len(route.links) + 2)
    links = extend(links if first is None else append(links, first), route.links)
    return links if last is None else append(links, last)


def _is_broken(link: Link, a: i64, b: i64) -> bool:
    if a == b:
        return link.start == a or link.end == a
    return (link.start == a and link.end == b) or (link.start == b and link.end == a)
