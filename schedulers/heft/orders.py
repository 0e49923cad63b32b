"""Turns a plan into a placement that keeps to it under any allocator."""

from typing import Final, final

from desim import DEFER, Placement, SystemView

from .jobs import NO_ROW, Job, Owner

_REVIEWS: Final = 4  # in the time that a task is planned to take


@final
class Orders:
    """A job that waits for a core is held until its planned start, and any other runs when it can.

    A start can't be brought forward once it is given, so it would leave a core idle if the work
    ahead were lost or a CPU sped up. Jobs that are far off are therefore deferred. They keep their
    bookings, and are planned again at their task's next review.
    """

    def __init__(self, system: SystemView) -> None:
        self._system: Final = system
        self._slot_s: Final[float] = system.scenario.time.slot
        # Where work has its share from the time that it is placed, holding it back helps no other.
        self._holds: Final[bool] = system.scenario.sharing.mode != "reserved"

    def placement(self, jobs: list[Job], rows: int) -> Placement:
        """`jobs` are in an order in which each follows its inputs."""
        offered = [job for job in jobs if job.row != NO_ROW]
        held = [job for job in offered if job.waits_for_a_core and self._holds]
        deferred = self._far_off(offered, held) if held else set()
        places = [DEFER] * rows
        for job in offered:
            if job not in deferred:
                places[job.row] = job.place
                booking = job.owner.schedule.bookings.get(job.name)
                if booking is not None:
                    booking.is_placed = True
        if not held:
            return Placement(places)
        start_s, until_s = [0.0] * rows, [0.0] * rows
        for job in held:
            start_s[job.row] = job.start_s
        for job in deferred:
            until_s[job.row] = job.owner.schedule.review_s
        return Placement(places, until_s=until_s if deferred else 0.0, start_s=start_s)

    def _far_off(self, offered: list[Job], held: list[Job]) -> set[Job]:
        """The jobs that lose nothing by waiting for a review, if one of them would be held."""
        self._set_reviews(offered)
        able: set[Job] = set()
        for job in reversed(offered):
            review_s = job.owner.schedule.review_s
            # All inputs that have waited for a review set out together, and hinder each other.
            margin_s = (review_s - self._system.now_s) / 4 + job.fetch_s if job.fetch_s else 0.0
            leaves_s = job.start_s - job.fetch_s - margin_s
            # A task that is still deferred at its deadline is dropped.
            in_time = review_s < min(leaves_s, job.owner.due_s)
            if in_time and all(later in able or later.row == NO_ROW for later in job.later):
                able.add(job)
        owners = {job.owner for job in held if job in able}
        return {job for job in able if job.owner in owners}

    def _set_reviews(self, offered: list[Job]) -> None:
        now_s = self._system.now_s
        ends_s: dict[Owner, float] = {}
        for job in offered:
            ends_s[job.owner] = max(ends_s.get(job.owner, now_s), job.end_s)
        for owner, end_s in ends_s.items():
            if owner.schedule.review_s <= now_s:
                period_s = max((end_s - owner.arrival_s) / _REVIEWS, self._slot_s)
                owner.schedule.review_s = now_s + period_s
