"""One task as the search sees it: its costs, and its place in the plan."""

import math
from typing import Final, final

from mypy_extensions import i64

from desim import DEFER, ON_DEVICE, Plan, Tasks
from desim.api.equations import Prices, compute_energy_j

from .accounts import DeviceAccount, Uplink
from .candidates import Way, Ways

_NEVER_S: Final = 1e9  # for data without a way, since the search can't sum infinities


@final
class Recovery:
    """What becomes of a class's tasks when their server fails."""

    def __init__(self, on_failure: str | None, detection_s: float) -> None:
        self.falls_back: Final = on_failure in (None, "device")  # if the task may stay
        self.drops: Final = on_failure == "drop"
        self.detection_s: Final = detection_s


@final
class Job:
    """One task of a batch. Its figures are costs in the objective's units, unless they name a unit.

    Only data that is all on the device is entered in the accounts of cells and links. `plan`
    estimates the rest: inputs that lie elsewhere, the result's way, and the stages that follow.
    It is None if there is no such thing.
    """

    def __init__(
        self,
        tasks: Tasks,
        index: i64,
        now: float,
        prices: Prices,
        device: DeviceAccount,
        may_stay: bool,
        fetches: bool,
        uplink: Uplink,
        ways: Ways,
        plan: Plan | None,
        recovery: Recovery,
    ) -> None:
        per_second, priority = prices.per_second, tasks.priority_at(index)
        bits, cycles = 0.0 if fetches else tasks.size_bits_at(index), tasks.cycles_at(index)
        cpu_hz, air_s = device.capacity, bits / tasks.uplink_bps_at(index) if bits else 0.0
        left_s = tasks.arrival_s_at(index) + tasks.deadline_s_at(index) - now
        self._index: Final = index
        self._plan: Final = plan
        self._fetches: Final = fetches
        self._per_second: Final = per_second
        self._home: Final = tasks.home_at(index)
        self.gateway: Final = tasks.gateway_at(index)
        self.bits: Final = bits
        self.cycles: Final = cycles
        self.air_s: Final = air_s
        self._left_s: Final = left_s
        self.spectrum: Final = air_s * uplink.account.cap  # seconds on one hertz, or a cable's bits
        self.deadline: Final = per_second * left_s  # the cost of delay beyond which it is late
        self.late: Final = prices.lateness(priority)  # the cost of being late
        # The cost of the device's energy for computing it, and for sending it
        compute_j = compute_energy_j(device.kappa, cpu_hz, cycles)
        self.compute_energy: Final = prices.per_joule * compute_j
        self.radio_energy: Final = prices.per_joule * (device.power_w * air_s)
        # The cost of the time that sending adds to its own bits, and of the rest if it stays
        self.access: Final = 0.0 if fetches else per_second * tasks.access_s_at(index)
        rest_s = _rest_s(plan, index, ON_DEVICE, fetches) if may_stay else 0.0
        self.delivery: Final = per_second * rest_s
        setback_s = 0.0
        if recovery.drops:
            setback_s = max(left_s, 0.0)
        elif not (recovery.falls_back and may_stay):
            setback_s = recovery.detection_s + air_s
        alone_s, again_s = cycles / cpu_hz, cycles / cpu_hz + setback_s
        # The cost of running it alone on its device, and its cost if its server fails
        self._alone: Final = prices.task_cost(
            alone_s > left_s, priority, alone_s + rest_s, compute_j
        )
        self.restart: Final = prices.task_cost(
            again_s > left_s, priority, again_s + rest_s, compute_j
        )
        self._restart_s: Final = again_s
        self.device: Final = device
        self.may_stay: Final = may_stay
        self.uplink: Final = uplink
        self.ways: Final = ways

        self.way: Way | None = None  # None while it stays on its device
        self.offloading = 0.0  # its margin over the device, without the CPU that it goes to
        self.margin = 0.0  # what it adds to the cost of that CPU

    def target(self) -> i64:
        if self.way is None:
            return ON_DEVICE if self.may_stay else DEFER
        return self.way.host.target

    def server(self) -> i64:
        """Its target if that is a server, or else its first server, or else its home."""
        server = self.target()
        if server < 0 and len(self.ways.all):
            server = self.ways.all[0].host.target
        return server if server >= 0 else self._home

    def rest(self, way: Way) -> float:
        """The cost of the time that `plan` estimates."""
        return self._per_second * _rest_s(self._plan, self._index, way.host.target, self._fetches)

    def loss_after(self, time_s: float) -> float:
        """Its cost if its server fails after that time."""
        turns_late = self._restart_s <= self._left_s < self._restart_s + time_s
        return self.restart + self._per_second * time_s + (self.late if turns_late else 0.0)

    def cost_as_backup(self, way: Way) -> float:
        """Its cost if a backup there has to do the work."""
        delay = self._per_second * self.air_s + self.access + self.bits * way.per_bit + way.fixed
        delay += self.cycles * way.cycle_ratio * way.host.next_unit_cost + self.rest(way)
        return delay + (self.late if delay > self.deadline else 0.0)

    def book(self, sign: i64) -> None:
        """Enter it in the accounts of its place, or with a sign of -1 take it out."""
        way = self.way
        if way is None:
            self.device.book(sign, self.cycles)
            return
        host, factor = way.host, float(sign)
        self.uplink.book(sign, self.spectrum)
        work = host.work + factor * self.cycles * way.cycle_ratio
        host.set(host.users + sign, work, host.loss + factor * self.restart)
        for link in way.links:
            link.book(sign, self.bits)

    def move(self, way: Way | None) -> bool:
        """Whether that is another place."""
        if way is self.way:
            return False
        self.book(-1)
        self.way = way
        self.book(1)
        return True

    def move_to_best(self) -> bool:
        """Whether its best place, with all others staying where they are, is another one."""
        self.book(-1)
        bits, staying, least = self.bits, self.restart, math.inf
        if self.may_stay:
            staying, least = (
                self.device.extra(self.cycles) + self.compute_energy + self.delivery,
                0.0,
            )
            if self.cycles * self.device.next_unit_cost + self.delivery > self.deadline:
                staying += self.late
        sending = self.uplink.extra(self.spectrum) + self.radio_energy + self.access - staying
        uplink = self.uplink.next_delay(self.spectrum) + self.access
        best = None if self.may_stay else self.way
        self.offloading = self.margin = 0.0
        for way in self.ways.all:
            travel, cycles = bits * way.per_bit + way.fixed, self.cycles * way.cycle_ratio
            margin = way.host.extra_at_risk(cycles, self.restart)
            if sending + travel + margin >= least:
                continue
            if len(way.links):
                sharing = 0.0
                for link in way.links:
                    sharing += link.extra(bits)
                travel = way.fixed + sharing
            running, rest = cycles * way.host.next_unit_cost, self.rest(way)
            travel += rest
            if uplink + bits * way.per_bit + way.fixed + running + rest > self.deadline:
                travel += self.late
            if sending + travel + margin < least:
                best, least = way, sending + travel + margin
                self.offloading, self.margin = sending + travel, margin
        moved, self.way = best is not self.way, best
        self.book(1)
        return moved

    def cost_in_place(self, way: Way | None) -> float:
        """Its cost if it took over another task's place there."""
        is_there: i64 = 1 if way is self.way else 0
        if way is None:
            others = float(self.device.users - is_there)
            return self._alone + self.cycles * self.device.alone * 2 * others
        host = way.host
        running = self.cycles * way.cycle_ratio * host.unit_cost
        travel = self.bits * way.per_bit + way.fixed + self.rest(way)
        for link in way.links:
            travel += 2 * self.bits * link.alone * float(link.users - is_there)
        sending = self.spectrum * self.uplink.account.unit_cost + self.radio_energy + self.access
        sending += 2 * self.uplink.wait(0.0 if self.way is None else self.spectrum)
        return sending + travel + running + host.chance * (self.restart - running)


def _rest_s(plan: Plan | None, index: i64, place: i64, fetches: bool) -> float:
    if plan is None:
        return 0.0
    fetch_s = plan.fetch_s(index, place) if fetches else 0.0
    return min(fetch_s + plan.return_s(index, place), _NEVER_S)
