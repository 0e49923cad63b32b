"""One task as the search sees it: its costs, and its place in the plan."""

from typing import Final, final

from mypy_extensions import i64

from desim import ON_DEVICE, Tasks

from .accounts import Account
from .candidates import Way, Ways


@final
class Job:
    """`prices` are those of a late task, of a second and of a joule, as in `model.task_cost`."""

    def __init__(
        self,
        tasks: Tasks,
        index: i64,
        now: float,
        prices: tuple[float, float, float],
        kappa: float,
        power_w: float,
        device: Account,
        cell: Account,
        ways: Ways,
    ) -> None:
        per_late, per_second, per_joule = prices
        bits, cycles = tasks.size_bits_at(index), tasks.cycles_at(index)
        cpu_hz, air_s = device.capacity, bits / tasks.uplink_bps_at(index)
        left_s = tasks.arrival_s_at(index) + tasks.deadline_s_at(index) - now
        self.home: Final = tasks.home_at(index)
        self.bits: Final = bits
        self.cycles: Final = cycles
        self.spectrum: Final = air_s * cell.cap  # seconds on one hertz
        self.deadline: Final = per_second * left_s  # the cost of delay beyond which it is late
        self.late: Final = per_late * (1 + tasks.priority_at(index))  # the cost of being late
        # The cost of the device's energy for computing it, and for sending it
        self.heat: Final = per_joule * (kappa * (cpu_hz * cpu_hz) * cycles)
        self.on_air: Final = per_joule * (power_w * air_s)
        restart = self.heat + per_second * cycles / cpu_hz
        # The cost of running it alone on its device
        self.restart: Final = restart + (self.late if cycles / cpu_hz > left_s else 0.0)
        self.device: Final = device
        self.cell: Final = cell
        self.ways: Final = ways

        self.way: Way | None = None  # None while it stays on its device
        self.offloading = 0.0  # its margin over the device, without the CPU that it goes to
        self.margin = 0.0  # what it adds to the cost of that CPU

    def target(self) -> i64:
        return ON_DEVICE if self.way is None else self.way.host.target

    def book(self, sign: i64) -> None:
        """Enter it in the accounts of its place, or with a sign of -1 take it out."""
        way = self.way
        if way is None:
            self.device.book(sign, self.cycles)
            return
        host, factor = way.host, float(sign)
        self.cell.book(sign, self.spectrum)
        host.set(
            host.users + sign, host.work + factor * self.cycles, host.loss + factor * self.restart
        )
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
        bits, cycles = self.bits, self.cycles
        staying = self.device.extra(cycles) + self.heat
        if cycles * self.device.next_unit_cost > self.deadline:
            staying += self.late
        sending = self.cell.extra(self.spectrum) + self.on_air - staying
        best: Way | None = None
        least = self.offloading = self.margin = 0.0
        for way in self.ways.all:
            travel = bits * way.per_bit + way.fixed
            margin = way.host.extra_at_risk(cycles, self.restart)
            if sending + travel + margin >= least:
                continue
            if len(way.links):
                sharing = 0.0
                for link in way.links:
                    sharing += link.extra(bits)
                travel = way.fixed + sharing
            uplink = self.spectrum * self.cell.next_unit_cost
            running = cycles * way.host.next_unit_cost
            if uplink + bits * way.per_bit + way.fixed + running > self.deadline:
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
            return self.restart + self.cycles * self.device.alone * 2 * others
        host = way.host
        running = self.cycles * host.unit_cost
        travel = self.bits * way.per_bit + way.fixed
        for link in way.links:
            travel += 2 * self.bits * link.alone * float(link.users - is_there)
        sending = self.spectrum * self.cell.unit_cost + self.on_air
        return sending + travel + running + host.chance * (self.restart - running)
