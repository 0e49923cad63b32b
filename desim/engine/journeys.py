"""The life of a task, from its placement to its outcome.

place -> uplink -> hop by hop -> compute -> end
           \\________ fall back to the device, or reroute, when something goes down
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from ..placement import CLOUD, DEFER, ON_DEVICE, REJECT, Split
from ..trace import codes
from ..trace.codes import CLOUD_PART, DEVICE_PART, NONE, SERVER_PART
from ..trace.events import EventLog, pack
from .agenda import Agenda
from .hardware import Hardware
from .hosts import Host
from .ledger import RESULT_BYTES, Ledger, write_result
from .part import Part
from .resource import Resource, Wire
from .routes import Fault, Route

_WORTH_A_BULK_SEARCH = 32


class Journeys:
    def __init__(
        self, hardware: Hardware, agenda: Agenda, ledger: Ledger, log: EventLog | None
    ) -> None:
        self._hardware, self._ledger, self._log = hardware, ledger, log and log.append
        self._network, self._cells = hardware.network, hardware.cells
        self._reserved, self._first_device = hardware.reserved, hardware.devices[0].node
        self._wire = Wire(agenda, self._crossed)
        self._to_divide: dict[Resource, None] = {}
        self._turned_back: list[Part] = []
        self._passing: dict[int, list[Part]] | None = (
            None  # by node, from an outage until a decision
        )

        self.offloaded: dict[Part, None] = {}
        self.on_devices: dict[Part, None] = {}
        self.by_task: dict[int, list[Part]] | None = None  # kept only if tasks may be dropped
        self.ended: list[int] | None = None  # kept only if someone observes
        self.on_idle: Callable[[float], None] | None = None
        self.on_overload: Callable[[Host, int, float], None]

        for cell in hardware.cells:
            cell.on_finish = self._uploaded
            if log:
                cell.on_start, cell.on_wait = self._note_uplink, self._note_wait
        for link in hardware.links:
            if link.resource:
                link.resource.on_finish = self._transmitted if link.latency_s else self._crossed
        computed, computing = self._computed, self._computing if log else None
        for host in hardware.devices:
            host.cpu.on_finish, host.cpu.on_start = computed, computing
        for host in hardware.remote_hosts:
            host.cpu.on_finish, host.cpu.on_start = self._computed, self._computing
            host.cpu.on_wait, host.cpu.on_change = self._queued, partial(self.watch, host, NONE)

    # From the decision to the CPU

    def launch(
        self,
        ids: range | list[int],
        targets: list[int],
        splits: dict[int, Split] | None,
        now: float,
    ) -> list[int]:
        """Carry out one decision, and return the tasks that it deferred."""
        if len(targets) > _WORTH_A_BULK_SEARCH:
            self._network.live.prepare(targets)
        self._passing = None
        parts: list[Part] = []
        deferred = []
        base, cells = self._ledger.base, self._ledger.cells
        device, home, arrival_s = cells["device"], cells["home"], cells["arrival_s"]
        bits, cycles, efficiency = cells["size_bits"], cells["cycles"], cells["efficiency"]
        for index, task in enumerate(ids):
            row, target = task - base, targets[index]
            part = Part(
                task,
                target,
                now,
                arrival_s[row],
                device[row],
                home[row],
                bits[row],
                cycles[row],
                efficiency[row],
            )
            if target <= DEFER:
                if target == REJECT:
                    self.drop(task, now)
                else:
                    deferred.append(task)
                    self._note(codes.DEFERRAL, part, NONE, now)
            elif splits:
                parts += self._split(part, splits[task], now)
            else:
                self._place(part, target, now)
                parts.append(part)
        if self.by_task is not None:
            for part in parts:
                self.by_task[part.task] = part.siblings or [part]
        self._set_off(parts, now)
        return deferred

    def _split(self, whole: Part, split: Split, now: float) -> list[Part]:
        """Place each fraction as a part of its own."""
        row, cells = whole.task - self._ledger.base, self._ledger.cells
        cells["on_device"][row], cells["in_cloud"][row] = split.on_device, split.in_cloud
        server = whole.server if split.on_server else NONE
        parts = []
        for target, share in zip((ON_DEVICE, server, CLOUD), split, strict=True):
            if share:
                bits, cycles = whole.bits * share, whole.cycles * share
                origin = cells["arrival_s"][row], whole.device, whole.home
                parts.append(
                    part := Part(whole.task, server, now, *origin, bits, cycles, whole.efficiency)
                )
                self._place(part, target, now)
        if len(parts) > 1:
            for part in parts:
                part.siblings = parts
            if parts[-1] in self.offloaded and parts[-2] in self.offloaded:
                parts[-1].rider = rider = parts[-2]  # the two cross the uplink as one transfer
                rider.rides = True
                parts[-1].spectrum += rider.spectrum
        return parts

    def _place(self, part: Part, target: int, now: float) -> None:
        hardware = self._hardware
        if target >= 0:
            part.tier, host = SERVER_PART, hardware.servers[target]
            route = self._network.live[part.home, target]
        elif target == CLOUD:
            part.tier, host = CLOUD_PART, hardware.remote_hosts[-1]
            route = self._network.live[part.home, part.home] and hardware.cloud_routes[part.home]
        else:
            part.tier, host, route = DEVICE_PART, hardware.devices[part.device], None
        if self._log:
            origin = self._first_device + part.device
            self._log(pack(now, codes.DECISION, part.task, part.tier, origin, host.node, part.bits))
        if route:
            part.route, part.hop = route, 0
            part.spectrum = part.bits / part.efficiency
            self.offloaded[part] = None
        else:
            if target != ON_DEVICE:
                part.outcome = codes.UNREACHABLE
                self._note(codes.NO_ROUTE, part, host.node, now)
                host = hardware.devices[part.device]
            self.on_devices[part] = None
        part.host = host
        host.placed += 1
        host.backlog_cycles += part.cycles

    def _set_off(self, parts: list[Part], now: float) -> None:
        """Start parts on their devices' CPUs or radios, once all of them are counted in shares."""
        cells, to_divide = self._cells, self._to_divide
        if self._reserved:
            for part in parts:
                cpu = part.host.cpu
                cpu.reserve(part, part.cycles)
                to_divide[cpu] = None
                if part.host.is_remote:
                    if part.route.is_shared:
                        self._reserve_links(part)
                    if not part.rides:
                        cell = cells[part.home]
                        cell.reserve(part, part.spectrum)
                        to_divide[cell] = None
            self._divide(now)
        for part in parts:
            if not part.host.is_remote:
                part.host.cpu.start(part, part.cycles, now)
            elif not part.rides:
                cells[part.home].start(part, part.spectrum, now)

    def _uploaded(self, part: Part, now: float) -> None:
        part.uplink_s = now - part.since
        part.air_s += part.uplink_s
        rider = part.rider
        self._forward(part, now)
        if rider:
            part.rider = None
            if rider in self.offloaded:
                rider.wait_s, rider.uplink_s = part.wait_s, part.uplink_s
                self._forward(rider, now)

    def _forward(self, part: Part, now: float) -> None:
        """Send on a part whose data a server holds. An uncontended route takes one timer."""
        route, host = part.route, part.host
        if part.hop < route.hops:
            if line := route.links[part.hop].resource:
                line.start(part, part.bits, now)
            else:
                part.since = now
                self._wire.carry(part, now + part.bits * route.seconds_per_bit + route.latency_s)
        elif route.end == host.node:
            host.present += 1
            host.present_cycles += part.cycles
            host.cpu.start(part, part.cycles, now)
        else:
            self._choose_route(route.nodes, part)
            self._divide(now)
            self._forward(part, now)

    def _transmitted(self, part: Part, now: float) -> None:
        self._wire.carry(part, now + part.route.links[part.hop].latency_s)

    def _crossed(self, part: Part, now: float) -> None:
        count = 1 if part.route.is_shared else part.route.hops
        if self._log:
            self._note_hops(part, part.since, part.hop, count)
        part.wired_s += now - part.since
        part.hops += count
        part.hop += count
        self._forward(part, now)

    # On the CPU

    def _computing(self, part: Part, now: float) -> None:
        host = part.host
        if self._log:
            host.started += 1
            load = host.sample(now)
            self._log(pack(now, codes.COMPUTE_START, part.task, part.tier, host.node, NONE, load))
        if host.tolerance < host.most_load and host.load() > host.tolerance:
            self.on_overload(host, part.task, now)

    def _queued(self, part: Part, now: float) -> None:
        self._note(codes.QUEUED, part, part.host.node, now)
        self.watch(part.host, part.task, now)

    def watch(self, host: Host, task: int, now: float) -> None:
        """The load of `host` has changed, because of `task` if that isn't NONE."""
        if (host.sample(now) if self._log else host.load()) > host.tolerance:
            self.on_overload(host, task, now)

    def _computed(self, part: Part, now: float) -> None:
        host = part.host
        if not host.is_remote:
            part.device_cycles += part.cycles
        self._leave_host(part, True)
        if self._log:
            load = host.sample(now)
            self._log(pack(now, codes.COMPUTE_END, part.task, part.tier, host.node, NONE, load))
        if part.siblings and len(part.siblings) > 1:
            part.siblings.remove(part)
            part.siblings[0].absorb(part)
        else:
            part.siblings = None
            self._end(part, now, now - part.since, now)

    def _leave_host(self, part: Part, was_present: bool) -> None:
        # An empty host has exactly no cycles, whatever rounding has left behind.
        host = part.host
        host.placed = placed = host.placed - 1
        host.backlog_cycles = host.backlog_cycles - part.cycles if placed else 0.0
        if not host.is_remote:
            del self.on_devices[part]
            return
        del self.offloaded[part]
        if was_present:
            host.present = present = host.present - 1
            host.present_cycles = host.present_cycles - part.cycles if present else 0.0

    def _end(self, part: Part, finish_s: float, compute_s: float, now: float) -> None:
        ledger = self._ledger
        write_result(
            ledger.results,
            (part.task - ledger.base) * RESULT_BYTES,
            finish_s,
            part.wait_s,
            part.uplink_s,
            part.wired_s,
            compute_s,
            part.lost_s,
            part.air_s,
            part.device_cycles,
            part.server,
            part.hops,
            part.reroutes,
            part.fallbacks,
            part.outcome,
            True,
        )
        if self.by_task:
            self.by_task.pop(part.task, None)
        if self.ended is not None:
            self.ended.append(part.task)
        if self.on_idle and not (self.offloaded or self.on_devices):
            self.on_idle(now)

    # When things go wrong

    def drop(self, task: int, now: float) -> None:
        """Abandon a task, whether it was placed or not."""
        parts = self.by_task.get(task, []) if self.by_task else []
        report = Part(task, parts[0].server if parts else NONE, now, math.nan, NONE, NONE, 0, 0, 0)
        for part in parts:
            self._abort(part, now)
            report.absorb(part)
        report.uplink_s = report.wired_s = report.lost_s = math.nan
        report.outcome = codes.DROPPED
        self._note(codes.DROP, report, NONE, now)
        self._end(report, math.nan, math.nan, now)

    def survive(self, fault: Fault, cuts_network: bool, now: float) -> None:
        """A server or a link has just gone down. Deal with every part that it touches."""
        if self._passing is None:
            self._passing = defaultdict(list)
            for part in self.offloaded:
                for node in (*(part.holders or ()), *part.route.nodes, part.host.node):
                    self._passing[node].append(part)
        touched = dict.fromkeys(self.offloaded if cuts_network else self._passing[fault[0]])
        stranded = [
            part
            for part in touched
            if part in self.offloaded and not self._gets_through(part, fault, now)
        ]
        for part in stranded:
            self._fall_back(part, now)
        self._set_off(stranded, now)
        # Only now are all shares known, with the stranded parts gone from the links.
        turned_back, self._turned_back = self._turned_back, []
        for part in turned_back:
            self._forward(part, now)

    def _gets_through(self, part: Part, fault: Fault, now: float) -> bool:
        """Reroute `part` if it must be and can be. False if it has to start again on its device."""
        live, target = self._network.live, part.host.node
        if fault == (target,):
            return False
        if part.resource is part.host.cpu:
            return True
        on_uplink = part.resource is None or part.resource is self._cells[part.home]
        if not on_uplink:
            self._catch_up(part, now)
        nodes, hop = part.route.nodes, part.hop
        holders = [node for node in (*(part.holders or ()), *nodes[: hop + 1]) if (node,) != fault]
        ahead = 0 if on_uplink else 1  # the server that it reaches next, counted from `hop`
        if _breaks(fault, nodes[hop : hop + ahead + 1]):
            if on_uplink or not holders:
                return False
            if not (part.tier == SERVER_PART and live.connects(holders[-1], target)):
                return False
            self._stop_travelling(part, now)  # the hop is lost (I Eq. 19)
            part.lost_s += now - part.since
            self._note_reroute(part, holders[-1], now)
            part.holders = []
            self._choose_route(holders, part)
            self._turned_back.append(part)
        elif part.tier == SERVER_PART:
            if not live.connects(nodes[hop + ahead], target):
                return False
            if _breaks(fault, nodes[hop:]):  # it will choose a new way at the next server
                self._note_reroute(part, nodes[hop + ahead], now)
                self._release_links(part, hop + ahead)
                self._follow(part, hop, hop + ahead, now)
            elif hop:
                self._follow(part, hop, len(nodes) - 1, now)
            part.holders = holders[:-1]
        return True

    def _catch_up(self, part: Part, now: float) -> None:
        """Count the hops that a part has finished on an uncontended route."""
        links, first, since = part.route.links, part.hop, part.since
        while part.hop < len(links) - 1 and not (link := links[part.hop]).resource:
            end_s = part.since + part.bits * link.seconds_per_bit + link.latency_s
            if end_s > now:
                break
            part.since = end_s
            part.hop += 1
        part.wired_s += part.since - since
        part.hops += part.hop - first
        if self._log:
            self._note_hops(part, since, first, part.hop - first)

    def _follow(self, part: Part, first: int, end: int, now: float) -> None:
        """Cut a part's route down to its links from `first` to `end`, without stopping it."""
        route = part.route
        route = part.route = Route(route.nodes[first], route.links[first:end])
        part.hop = 0
        if part.resource is self._wire and not route.is_shared:
            end_s = part.since + part.bits * route.seconds_per_bit + route.latency_s
            self._wire.carry(part, max(end_s, now))

    def _choose_route(self, holders: list[int], part: Part) -> None:
        """Take the shortest live path from the last of `holders`."""
        route = self._network.live[holders[-1], part.host.node]
        assert route, "a part without a live path has fallen back"
        part.holders = [*(part.holders or ()), *holders[:-1]]
        part.route, part.hop = route, 0
        if self._passing is not None:
            for node in route.nodes:
                self._passing[node].append(part)
        if self._reserved and route.is_shared:
            self._reserve_links(part)

    def _fall_back(self, part: Part, now: float) -> None:
        """Throw away all that `part` has done, and place it on its device (I Eq. 18 and 20)."""
        self._note(codes.FALLBACK, part, part.host.node, now)
        self._abort(part, now)
        part.lost_s += part.uplink_s + part.wired_s + now - part.since
        part.uplink_s = part.wired_s = 0.0
        part.fallbacks += 1
        part.outcome = max(part.outcome, codes.FELL_BACK)
        part.resource = part.rider = None
        host = part.host = self._hardware.devices[part.device]
        host.placed += 1
        host.backlog_cycles += part.cycles
        self.on_devices[part] = None

    def _abort(self, part: Part, now: float) -> None:
        """Take `part` off all that it uses or has reserved. Energy that it spent stays spent."""
        cpu, cell = part.host.cpu, self._cells[part.home]
        was_present = part.resource is cpu
        if was_present:
            left = cpu.withdraw(part, now)
            if not part.host.is_remote:
                part.device_cycles += part.cycles - left
        else:
            cpu.release(part)
            if part.resource is cell:
                part.air_s += now - part.since if cell.serves(part) else 0.0
                cell.withdraw(part, now)
            if part.resource is cell or part.resource is None:
                self._release_links(part, 0)
            else:
                self._catch_up(part, now)
                self._stop_travelling(part, now)
        self._leave_host(part, was_present)

    def _stop_travelling(self, part: Part, now: float) -> None:
        assert part.resource
        part.resource.withdraw(part, now)
        self._release_links(part, part.hop + 1)
        if self._log and now > part.since:
            self._note_hops(part, part.since, part.hop, 1)

    # Reservations

    def _reserve_links(self, part: Part) -> None:
        for link in part.route.links:
            if link.resource:
                link.resource.reserve(part, part.bits)
                self._to_divide[link.resource] = None

    def _release_links(self, part: Part, first: int) -> None:
        for link in part.route.links[first:]:
            if link.resource:
                link.resource.release(part)

    def _divide(self, now: float) -> None:
        for resource in self._to_divide:
            resource.divide(now)
        self._to_divide.clear()

    # The event log

    def _note(self, kind: int, part: Part, node: int, now: float) -> None:
        if self._log:
            self._log(pack(now, kind, part.task, getattr(part, "tier", NONE), node, NONE, math.nan))

    def _note_hops(self, part: Part, time_s: float, first: int, count: int) -> None:
        """Hops are logged once they are over. Until then, an outage might still change them."""
        assert self._log
        bits = part.bits
        for link in part.route.links[first : first + count]:
            self._log(pack(time_s, codes.HOP, part.task, part.tier, link.start, link.end, bits))
            time_s = time_s + bits * link.seconds_per_bit + link.latency_s

    def _note_reroute(self, part: Part, node: int, now: float) -> None:
        part.reroutes += 1
        part.outcome = max(part.outcome, codes.REROUTED)
        self._note(codes.REROUTE, part, node, now)

    def _note_wait(self, part: Part, now: float) -> None:
        self._note(codes.QUEUED, part, self._first_device + part.device, now)

    def _note_uplink(self, part: Part, now: float) -> None:
        assert self._log
        origin = self._first_device + part.device
        self._log(pack(now, codes.UPLINK, part.task, part.tier, origin, part.home, part.bits))
        if part.rider and part.rider in self.offloaded:
            self._note_uplink(part.rider, now)


def _breaks(fault: Fault, nodes: list[int]) -> bool:
    """Whether a walk along `nodes` meets the server, or crosses the link, that is down."""
    if len(fault) == 1:
        return fault[0] in nodes
    return any(hop in (fault, fault[::-1]) for hop in pairwise(nodes))
