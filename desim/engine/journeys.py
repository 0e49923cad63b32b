"""The life of a task, from its placement to its outcome.

place -> uplink -> hop by hop -> compute -> end
           \\________ fall back to the device, or take another route, when `Detours` says so
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, groupby, repeat
from operator import attrgetter
from typing import Any

from ..api.placement import CLOUD, DEFER, ON_DEVICE, Orders
from ..trace import codes
from ..trace.codes import CLOUD_PART, COMPUTE_END, COMPUTE_START, DEVICE_PART, NONE, SERVER_PART
from ..trace.events import EventLog, pack
from .agenda import Agenda
from .backlog import Backlog
from .hardware import Hardware
from .hosts import Host
from .ledger import RESULT_BYTES, Ledger, write_result
from .narrator import Narrator
from .part import Part
from .resource import Wire


class Journeys:
    def __init__(
        self, hardware: Hardware, agenda: Agenda, ledger: Ledger, log: EventLog | None
    ) -> None:
        self._hardware, self._ledger = hardware, ledger
        self._network, self._cells = hardware.network, hardware.cells
        self._reserved, self._first_device = hardware.reserved, hardware.devices[0].node
        self._links_contend = any(link.resource for link in hardware.links)
        self._narrator = narrator = Narrator(log) if log else None
        self._log = log.append if log else None  # for what every part meets, to save a call
        crossed = narrator.hop_and(self.forward) if narrator else self.forward
        reached = narrator.route_and(self._reached) if narrator else self._reached
        self._wire, self._latency = Wire(agenda.transfers, reached), Wire(agenda.hops, crossed)

        self.serials = count()
        self.offloaded: dict[int, Part] = {}  # by serial
        self.on_devices: dict[int, Part] = {}
        self.backlog = Backlog(hardware.devices[-1].node + 1, (self.offloaded, self.on_devices))
        self.by_task: dict[int, list[Part]] | None = None  # kept only if tasks may be dropped
        self.ended: list[int] | None = None  # kept only if someone observes
        self.on_idle: Callable[[float], None] | None = None
        self.on_overload: Callable[[Host, int, float], None]
        self.on_dead_end: Callable[[Part, float], None]

        for cell in hardware.cells:
            cell.on_finish = self._uploaded
            if narrator:
                cell.on_start, cell.on_wait = narrator.uplink, narrator.wait_for_uplink
        for link in hardware.links:
            if link.resource:
                link.resource.on_finish = self._transmitted if link.latency_s else crossed
        computed, computing = self._computed, self._computing if log else None
        for host in hardware.devices:
            host.cpu.on_finish, host.cpu.on_start = computed, computing
        for host in hardware.remote_hosts:
            host.cpu.on_finish, host.cpu.on_start = self._computed, self._computing
            host.cpu.on_wait, host.cpu.on_change = self._queued, partial(self.watch, host, NONE)

    # From the decision to the CPU

    def launch(self, ids: range | list[int], orders: Orders, now: float) -> list[int]:
        """Carry out one decision, and return the tasks that it deferred."""
        targets, splits = orders
        if splits is None:
            parts, deferred = self._place(ids, targets, repeat(1.0), now)
            starters = parts
        else:
            self._ledger.record_splits(ids, splits)
            parts, deferred = self._place(splits.tasks, targets, splits.shares, now)
            starters = self._join(parts)
        if self.backlog.is_kept:
            self.backlog.add(parts)
        if self.by_task is not None:
            for part in parts:
                self.by_task[part.task] = part.siblings or [part]
        self.set_off(starters, now)
        return deferred

    def _place(
        self, ids: range | list[int], targets: list[int], shares: Iterable[float], now: float
    ) -> tuple[list[Part], list[int]]:
        """Make a part for each share of a task, with its host and its route, or defer the task."""
        hardware, ledger, log, live = self._hardware, self._ledger, self._log, self._network.live
        base, (device, arrival_s, bits, cycles, efficiency) = ledger.base, ledger.demands
        homes = ledger.homes(ids)
        orders = zip(ids, homes, targets, shares, live.routes(homes, targets), self.serials)
        parts, deferred = [], []
        for task, home, target, share, route, serial in orders:
            row = task - base
            if target >= 0:
                tier, host = SERVER_PART, hardware.servers[target]
            elif target == ON_DEVICE:
                tier, host = DEVICE_PART, hardware.devices[device[row]]
            elif target == CLOUD:
                tier, host = CLOUD_PART, hardware.remote_hosts[-1]
                route = hardware.cloud_routes[home] if live.up[home] else None
            elif target == DEFER:
                deferred.append(task)
                if self._narrator:
                    self._narrator.of_task(codes.DEFERRAL, task, now)
                continue
            else:
                self.drop(task, now)
                continue
            part = Part()
            part.serial = serial
            part.task = task
            part.home = home
            part.server = target
            part.tier = tier
            part.bits = size = bits[row] * share
            part.cycles = work = cycles[row] * share
            part.siblings = None
            part.wait_s = now - arrival_s[row]
            part.uplink_s = part.wired_s = part.lost_s = part.air_s = part.device_cycles = 0.0
            part.hops = 0
            if log is not None:
                part.origin = self._first_device + device[row]
                log(pack(now, codes.DECISION, task, tier, part.origin, host.node, size))
            if route is not None:
                part.links, seconds_per_bit, latency_s = route
                part.hop, part.stop = -1, len(part.links)
                part.wire_s = size * seconds_per_bit + latency_s
                part.resource, part.work = self._cells[home], size / efficiency[row]
                self.offloaded[serial] = part
                if self._reserved:
                    host.cpu.reserve(part, work, now)
                    if self._links_contend:
                        self._reserve_links(part, now)
            else:
                if target != ON_DEVICE:
                    self.note(codes.NO_ROUTE, part, host.node, now)
                    ledger.note_setback(task, codes.UNREACHABLE)
                    host = hardware.devices[device[row]]
                part.resource, part.work = host.cpu, work
                self.on_devices[serial] = part
            part.host = host
            parts.append(part)
        return parts, deferred

    def _join(self, parts: list[Part]) -> list[Part]:
        """Tie together the parts of each task, and return those that don't ride with another."""
        for _, group in groupby(parts, attrgetter("task")):
            if len(siblings := list(group)) > 1:
                middle, last = siblings[-2:]
                server = max(middle.server, last.server, NONE)
                for part in siblings:
                    part.siblings, part.server = siblings, server
                if middle.host.is_remote and last.host.is_remote:
                    # The server's part crosses the uplink in the transfer of the cloud's.
                    middle.resource = None
                    last.work += middle.work
        return [part for part in parts if part.resource is not None]

    def set_off(self, parts: list[Any], now: float) -> None:
        """Start parts on their devices' CPUs or radios, once all of them are counted in shares."""
        if self._reserved:
            for part in parts:
                part.resource.reserve(part, part.work, now)
        for part in parts:
            part.resource.start(part, part.work, now)

    def _uploaded(self, part: Part, now: float) -> None:
        part.uplink_s = part.air_s = now - part.since
        part.uploaded_s = now
        self.forward(part, now)
        if part.siblings is not None and (rider := part.rider()):
            rider.wait_s, rider.uplink_s, rider.uploaded_s = part.wait_s, part.uplink_s, now
            self.forward(rider, now)

    def forward(self, part: Part, now: float) -> None:
        """Send on a part whose data a server holds. An uncontended route takes one timer."""
        part.hop = hop = part.hop + 1
        if hop == part.stop:
            self._reached(part, now)
        elif (line := part.links[hop].resource) is not None:
            line.start(part, part.bits, now)
        else:
            part.since = now
            self._wire.carry(part, now + part.wire_s)

    def _transmitted(self, part: Part, now: float) -> None:
        self._latency.carry(part, now + part.links[part.hop].latency_s)

    def _reached(self, part: Part, now: float) -> None:
        part.hop = stop = part.stop
        if stop < len(part.links):
            self.on_dead_end(part, now)
            return
        part.hops += stop
        part.wired_s = now - part.uploaded_s - part.lost_s
        host = part.host
        if host.by_backlog:
            host.present += 1
            host.present_cycles += part.cycles
        host.cpu.start(part, part.cycles, now)

    # On the CPU

    def _computing(self, part: Part, now: float) -> None:
        host = part.host
        if (log := self._log) is not None:
            host.started += 1
            log(pack(now, COMPUTE_START, part.task, part.tier, host.node, NONE, host.sample(now)))
        if host.tolerance < host.most_load and host.load() > host.tolerance:
            self.on_overload(host, part.task, now)

    def _queued(self, part: Part, now: float) -> None:
        self.note(codes.QUEUED, part, part.host.node, now)
        self.watch(part.host, part.task, now)

    def watch(self, host: Host, task: int, now: float) -> None:
        """The load of `host` has changed, because of `task` if that isn't NONE."""
        if (host.sample(now) if self._log else host.load()) > host.tolerance:
            self.on_overload(host, task, now)

    def _computed(self, part: Part, now: float) -> None:
        host = part.host
        if host.is_remote:
            del self.offloaded[part.serial]
            if host.by_backlog:
                host.see_off(part.cycles)
        else:
            del self.on_devices[part.serial]
            part.device_cycles += part.cycles
        if self.backlog.is_kept:
            self.backlog.remove(part)
        if (log := self._log) is not None:
            log(pack(now, COMPUTE_END, part.task, part.tier, host.node, NONE, host.sample(now)))
        if (siblings := part.siblings) is not None:
            siblings.remove(part)
            if siblings:
                siblings[0].absorb(part)
                return
        ledger = self._ledger
        write_result(
            ledger.results,
            (part.task - ledger.base) * RESULT_BYTES,
            now,
            part.wait_s,
            part.uplink_s,
            part.wired_s,
            now - part.since,
            part.lost_s,
            part.air_s,
            part.device_cycles,
            part.server,
            part.hops,
        )
        self._end(part.task, now)

    def _end(self, task: int, now: float) -> None:
        if self.by_task is not None:
            self.by_task.pop(task, None)
        if self.ended is not None:
            self.ended.append(task)
        if self.on_idle is not None and not (self.offloaded or self.on_devices):
            self.on_idle(now)

    # When things go wrong

    def drop(self, task: int, now: float) -> None:
        """Abandon a task, whether it was placed or not."""
        parts = self.by_task.get(task, []) if self.by_task else []
        for part in parts:
            self._abort(part, now)
        self._ledger.record_drop(task, parts)
        if self._narrator:
            self._narrator.of_task(codes.DROP, task, now)
        self._end(task, now)

    def fall_back(self, part: Part, now: float) -> None:
        """Throw away all that `part` has done, and place it on its device (I Eq. 18 and 20)."""
        self.note(codes.FALLBACK, part, part.host.node, now)
        self._ledger.note_setback(part.task, codes.FELL_BACK)
        self._abort(part, now)
        part.lost_s = now - self._ledger.arrival_s(part.task) - part.wait_s
        part.uplink_s = part.wired_s = 0.0
        host = part.host = self._hardware.devices[self._ledger.device(part.task)]
        part.resource, part.work = host.cpu, part.cycles
        if self.backlog.is_kept:
            self.backlog.add([part])
        self.on_devices[part.serial] = part

    def turn_back(self, part: Part, now: float) -> None:
        """The hop that `part` is on is lost (I Eq. 19)."""
        self._stop_travelling(part, now)
        part.lost_s += now - part.since

    def cut_short(self, part: Part, now: float) -> None:
        """End the route of `part` at the next server that it reaches."""
        self._release_links(part, part.hop + 1)
        part.stop = part.hop + 1
        if part.resource is self._wire:
            link = part.links[part.hop]
            end_s = part.since + part.bits * link.seconds_per_bit + link.latency_s
            self._wire.carry(part, max(end_s, now))

    def reroute(self, part: Part, start: int, now: float) -> None:
        """Give `part` the shortest live path from `start`, which holds its data."""
        route = self._network.live[start, part.host.node]
        assert route, "a part without a live path has fallen back"
        part.hops += part.hop
        part.links, seconds_per_bit, latency_s = route
        part.hop, part.stop = -1, len(part.links)
        part.wire_s = part.bits * seconds_per_bit + latency_s
        if self._reserved:
            self._reserve_links(part, now)

    def catch_up(self, part: Part, now: float) -> None:
        """Find the link that a part has come to, if it crosses its route on one timer."""
        if part.resource is not self._wire:
            return
        hop, since, bits = part.hop, part.since, part.bits
        for link in part.links[hop : part.stop - 1]:
            end_s = since + bits * link.seconds_per_bit + link.latency_s
            if end_s > now:
                break
            hop, since = hop + 1, end_s
        if self._narrator:
            self._narrator.hops(part, hop)
        part.hop, part.since = hop, since

    def _abort(self, part: Part, now: float) -> None:
        """Take `part` off all that it uses or has reserved. Energy that it spent stays spent."""
        host, cell = part.host, self._cells[part.home]
        del (self.offloaded if host.is_remote else self.on_devices)[part.serial]
        if self.backlog.is_kept:
            self.backlog.remove(part)
        if part.resource is host.cpu:
            left = host.cpu.withdraw(part, now)
            if not host.is_remote:
                part.device_cycles += part.cycles - left
            elif host.by_backlog:
                host.see_off(part.cycles)
        else:
            host.cpu.release(part)
            if part.resource is cell:
                part.air_s += now - part.since if cell.serves(part) else 0.0
                cell.withdraw(part, now)
            if part.hop < 0:
                self._release_links(part, 0)
            else:
                self.catch_up(part, now)
                self._stop_travelling(part, now)
                part.hops += part.hop

    def _stop_travelling(self, part: Part, now: float) -> None:
        assert part.resource
        part.resource.withdraw(part, now)
        self._release_links(part, part.hop + 1)
        if self._narrator and now > part.since:
            self._narrator.hops(part, part.hop + 1)

    def _reserve_links(self, part: Part, now: float) -> None:
        for link in part.links:
            if link.resource:
                link.resource.reserve(part, part.bits, now)

    def _release_links(self, part: Part, first: int) -> None:
        if self._reserved:
            for link in part.links[first : part.stop]:
                if link.resource:
                    link.resource.release(part)

    def note(self, kind: int, part: Part, node: int, now: float) -> None:
        if self._narrator:
            self._narrator.of_part(kind, part, node, now)
