"""When each CPU has a core free, going by what has been planned for it."""

import math
from bisect import bisect_right
from typing import Final, final

from mypy_extensions import i64

from desim import CLOUD, ON_DEVICE, HostView, SystemView

ROUNDING_S: Final = 1e-9  # times that differ by less are the same


@final
class Booking:
    """One core for a time. `cut_s` is the work that the task's deadline will leave undone."""

    def __init__(self, calendar: "Calendar", start_s: float, end_s: float, cut_s: float) -> None:
        self.calendar: Final = calendar
        self.start_s = start_s
        self.end_s = end_s
        self.cut_s: Final = cut_s
        self.is_placed = False  # or else its stage is deferred


@final
class Calendar:
    """It counts the busy cores and doesn't tell them apart, since work isn't tied to one."""

    def __init__(self, host: HostView) -> None:
        self.host: Final = host
        self.behind_s = 0.0  # how far the CPU has fallen behind its calendar
        self.checked_at = -1  # the number of a decision
        self._cores = 0
        self._core_hz = 0.0
        self._bookings: Final[dict[Booking, None]] = {}
        self._booked_s = 0.0  # of all cores together
        # From each of these times until the next, so many cores are busy. The last count is 0.
        self._times_s: Final[list[float]] = [0.0]
        self._busy: Final[list[int]] = [0]

    def first_gap_s(self, ready_s: float, length_s: float, give_up_s: float) -> float:
        """The first time from `ready_s` at which a core is free for that long: the insertion."""
        times_s, busy, start_s = self._times_s, self._busy, ready_s
        for step in range(bisect_right(times_s, ready_s) - 1, len(busy) - 1):
            if busy[step] >= self._cores:
                start_s = times_s[step + 1]
                if start_s >= give_up_s:
                    break
            elif times_s[step + 1] + ROUNDING_S >= start_s + length_s:
                break
        return start_s

    def book(self, start_s: float, length_s: float, dropped_s: float) -> Booking:
        end_s = max(start_s, min(start_s + length_s, dropped_s))
        booking = Booking(self, start_s, end_s, start_s + length_s - end_s)
        self._bookings[booking] = None
        self._booked_s += booking.cut_s
        self._count(start_s, end_s, 1)
        return booking

    def cancel(self, booking: Booking) -> None:
        if booking in self._bookings:
            del self._bookings[booking]
            self._booked_s -= booking.cut_s
            self._count(booking.start_s, booking.end_s, -1)

    # Keeping in step with the CPU

    def check(self, now_s: float) -> None:
        host = self.host
        self._drop_the_past(now_s)
        if not host.active_tasks:  # whatever was placed has ended early, or is lost
            for booking in [own for own in self._bookings if own.is_placed]:
                self.cancel(booking)
        core_hz = min(host.cpu_per_task_hz, host.cpu_hz)
        cores = int(min(host.cpu_hz / core_hz + 1e-6, 1e9))
        if cores != self._cores or core_hz != self._core_hz:
            self._refit(cores, core_hz, now_s)
        self.behind_s = 0.0
        if host.active_tasks >= cores:
            unbooked_s = host.remaining_cycles / core_hz - self._booked_s
            if unbooked_s > 1e-6 * self._booked_s + ROUNDING_S:
                self.behind_s = unbooked_s / cores

    def _drop_the_past(self, now_s: float) -> None:
        times_s, busy = self._times_s, self._busy
        present = self._step_at(now_s)
        for step in range(present):
            self._booked_s -= busy[step] * (times_s[step + 1] - times_s[step])
        del times_s[:present], busy[:present]

    def _refit(self, cores: int, core_hz: float, now_s: float) -> None:
        """What is left of each booking takes its new time, in the old order."""
        stretch, self._cores, self._core_hz = self._core_hz / core_hz, cores, core_hz
        open_ones = sorted([own for own in self._bookings if own.end_s > now_s], key=_start_of)
        for booking in open_ones:
            self._count(booking.start_s, booking.end_s, -1)
        for booking in open_ones:
            from_s = max(booking.start_s, now_s)
            length_s = (booking.end_s - from_s) * stretch
            booking.start_s = self.first_gap_s(from_s, length_s, math.inf)
            booking.end_s = booking.start_s + length_s
            self._count(booking.start_s, booking.end_s, 1)

    # The steps

    def _count(self, start_s: float, end_s: float, change: int) -> None:
        times_s, busy = self._times_s, self._busy
        start_s = max(start_s, times_s[0])
        if end_s <= start_s:
            return
        self._booked_s += change * (end_s - start_s)
        first, last = self._step_at(start_s), self._step_at(end_s)
        for step in range(first, last):
            busy[step] += change
        for step in (last, first):  # so that a long queue is one step to search
            if step and busy[step] == busy[step - 1]:
                del times_s[step], busy[step]

    def _step_at(self, time_s: float) -> int:
        """The step that begins then, which is made if need be."""
        step = bisect_right(self._times_s, time_s)
        if self._times_s[step - 1] == time_s:
            return step - 1
        self._times_s.insert(step, time_s)
        self._busy.insert(step, self._busy[step - 1])
        return step


@final
class Schedule:
    """What is kept of one task between decisions."""

    def __init__(self) -> None:
        self.bookings: Final[dict[str, Booking]] = {}  # by stage
        self.review_s = 0.0  # when its deferred stages are offered again

    def cancel(self, stage: str) -> None:
        booking = self.bookings.pop(stage, None)
        if booking is not None:
            booking.calendar.cancel(booking)


@final
class Calendars:
    """Those of all CPUs that have been looked at, and the schedules of all unfinished tasks."""

    def __init__(self, system: SystemView) -> None:
        self._system: Final = system
        self._calendars: Final[dict[int, Calendar]] = {}
        self._schedules: Final[dict[int, Schedule]] = {}
        self._decision = 0

    def begin_a_decision(self) -> None:
        self._decision += 1

    def of(self, place: i64, device: i64) -> Calendar:
        """It is checked against its CPU once in each decision, before anything is added."""
        key = -1 - device if place == ON_DEVICE else place
        calendar = self._calendars.get(key)
        if calendar is None:
            calendar = self._calendars[key] = Calendar(host_at(self._system, place, device))
        if calendar.checked_at != self._decision:
            calendar.checked_at = self._decision
            calendar.check(self._system.now_s)
        return calendar

    def schedule(self, task: int) -> Schedule:
        schedule = self._schedules.get(task)
        if schedule is None:
            schedule = self._schedules[task] = Schedule()
        return schedule

    def forget(self, tasks: list[int]) -> None:
        for task in tasks:
            schedule = self._schedules.pop(task, None)
            if schedule is not None:
                for booking in schedule.bookings.values():
                    booking.calendar.cancel(booking)


def host_at(system: SystemView, place: i64, device: i64) -> HostView:
    if place == ON_DEVICE:
        return system.device(device)
    host = system.cloud if place == CLOUD else system.server(place)
    assert host is not None
    return host


def _start_of(booking: Booking) -> float:
    return booking.start_s
