"""The paper's second phase: each job in turn takes the place where it would end first."""

import math
from typing import Final, final

from mypy_extensions import i64

from desim import ON_DEVICE, SystemView, Tasks
from desim.api.signals import heed_signals

from .calendars import ROUNDING_S, Calendars
from .jobs import NO_ROW, NOWHERE, Input, Job
from .places import Choice, Places


@final
class Selection:
    """Places the jobs of one batch, and books their cores in the calendars."""

    def __init__(
        self, tasks: Tasks, system: SystemView, places: Places, calendars: Calendars
    ) -> None:
        self._tasks: Final = tasks
        self._system: Final = system
        self._places: Final = places
        self._calendars: Final = calendars
        self._now_s: Final = system.now_s
        self._drops_late: Final[bool] = system.scenario.tasks.drop_late
        self._network: Final = system.plan(tasks)
        # The batch's uploads hinder each other, but are over before the stages' outputs set out.
        self._uploads: Final = system.plan(tasks)

    def place_all(self, jobs: list[Job]) -> None:
        for job in jobs:
            heed_signals()
            if job.row == NO_ROW:
                self._follow(job)
                continue
            if len(job.inputs) > 1:
                job.inputs.sort(key=_latest_first)  # which rules most places out soonest
            if not self._choose(job, job.choice):
                allowed = self._places.all_allowed(self._tasks, job.row)
                if not self._choose(job, allowed):
                    # No route serves it now, but one may be back when it is needed.
                    job.place, job.start_s, job.end_s = allowed.places[0], self._now_s, self._now_s
            if job.device_bits >= 0:
                self._uploads.add(job.row, job.place)

    def _choose(self, job: Job, choice: Choice) -> bool:
        """Book the place with the earliest finish time, the paper's Eq. 6, if there is any."""
        best_s, best_length_s, best_ready_s = math.inf, 0.0, 0.0
        soonest_s = max(self._now_s, job.inputs[0].job.end_s) if job.inputs else self._now_s
        source, elsewhere_s = self._one_hop_on(job, soonest_s)
        for index in range(len(choice.places)):
            place, length_s = choice.places[index], job.cycles / choice.speeds_hz[index]
            too_late_s = best_s - length_s - ROUNDING_S  # for a start that is to beat the best
            if (elsewhere_s if place >= 0 and place != source else soonest_s) >= too_late_s:
                continue
            ready_s = self._ready_s(job, place, too_late_s)
            if ready_s >= too_late_s or not self._system.allows(self._tasks, job.row, place):
                continue
            calendar = self._calendars.of(place, job.owner.device)
            # A CPU that has fallen behind does all that is in its calendar so much later.
            behind_s = calendar.behind_s
            ready_s = max(ready_s - behind_s, self._now_s)
            start_s = calendar.first_gap_s(ready_s, length_s, too_late_s - behind_s)
            if start_s >= too_late_s - behind_s:
                continue
            end_s = start_s + behind_s + length_s
            return_s = 0.0 if job.later else self._network.return_s(job.row, place)
            if end_s + return_s < best_s - ROUNDING_S:
                best_s, best_length_s, best_ready_s = end_s + return_s, length_s, ready_s
                job.place, job.start_s, job.end_s = place, start_s, end_s
        if best_s == math.inf:
            return False
        job.waits_for_a_core = job.start_s > best_ready_s
        self._book(job, best_length_s)
        return True

    def _one_hop_on(self, job: Job, soonest_s: float) -> tuple[i64, float]:
        """A node that some of its data is on, and the soonest that it is ready on any other server.

        That rules most servers out before their routes are looked for, which costs far more.
        """
        owner, network = job.owner, self._network
        if job.device_bits >= 0:
            sent_s = self._now_s + job.device_bits * owner.uplink_s_per_bit
            return owner.gateway, max(soonest_s, sent_s + network.least_hop_s(job.device_bits))
        if job.inputs and (latest := job.inputs[0]).job.place >= 0:
            there_s = latest.job.end_s + network.least_hop_s(latest.bits)
            return latest.job.place, max(soonest_s, there_s)
        return NOWHERE, soonest_s

    def _book(self, job: Job, length_s: float) -> None:
        owner, place = job.owner, job.place
        dropped_s = owner.due_s if self._drops_late else math.inf
        calendar = self._calendars.of(place, owner.device)
        owner.schedule.bookings[job.name] = calendar.book(job.start_s, length_s, dropped_s)
        if job.device_bits >= 0:
            job.fetch_s = self._uploads.transfer_s(job.row, ON_DEVICE, place, job.device_bits)
        for needed in job.inputs:
            earlier, bits = needed.job, needed.bits
            job.fetch_s = max(job.fetch_s, self._transfer_s(earlier, place, bits))
            if earlier.place == ON_DEVICE and place != ON_DEVICE:
                earlier.sent_bits += bits

    def _follow(self, job: Job) -> None:
        """A job that stays where it is may have to wait for one that runs again."""
        for needed in job.inputs:
            earlier, bits = needed.job, needed.bits
            if not earlier.is_done:
                way_s = 0.0 if job.place == NOWHERE else self._transfer_s(earlier, job.place, bits)
                start_s = earlier.end_s + (way_s if way_s < math.inf else 0.0)
                job.end_s = max(job.end_s, start_s + job.cycles * job.choice.mean_s_per_cycle)

    def _ready_s(self, job: Job, place: i64, give_up_s: float) -> float:
        """When all its data would be there: the inner maximum of the paper's Eq. 5."""
        owner, bits, ready_s = job.owner, job.device_bits, max(self._now_s, job.release_s)
        if bits >= 0 and place != ON_DEVICE:
            way = self._places.way(owner.gateway, place)
            unhindered_s = way.latency_s + bits * (way.s_per_bit + owner.uplink_s_per_bit)
            if self._now_s + unhindered_s >= give_up_s:  # far quicker to find out than the rest
                return math.inf
            upload_s = self._uploads.transfer_s(job.row, ON_DEVICE, place, bits)
            ready_s = max(ready_s, self._now_s + upload_s)
        for needed in job.inputs:
            earlier, bits = needed.job, needed.bits
            ready_s = max(ready_s, earlier.end_s + self._transfer_s(earlier, place, bits))
            if ready_s >= give_up_s:
                break
        return ready_s

    def _transfer_s(self, earlier: Job, place: i64, bits: float) -> float:
        start = earlier.place
        if start == place or start == NOWHERE:  # noqa: SIM109, since a tuple would box them
            return 0.0
        if start != ON_DEVICE and place != ON_DEVICE:
            way = self._places.way(start, place)
            if way.latency_s < math.inf:  # a server that drains has no routes, but still sends
                return way.latency_s + bits * way.s_per_bit
        # A device has one radio, so a stage's outputs leave it one after another.
        queued_s = earlier.sent_bits * earlier.owner.uplink_s_per_bit
        return queued_s + self._network.transfer_s(earlier.owner.row, start, place, bits)


def _latest_first(needed: Input) -> float:
    return -needed.job.end_s
