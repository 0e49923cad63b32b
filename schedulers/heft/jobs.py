"""A batch as graphs of jobs. A job is a stage, or a plain task."""

from typing import Final, final

from mypy_extensions import i64

from desim import DEFER, SystemView, Tasks
from desim.api.workflows import StageView

from .calendars import Calendars, Schedule
from .places import Choice, Places

NO_ROW: Final = -1  # of a job that isn't on offer
NOWHERE: Final = DEFER


@final
class Owner:
    """What the jobs of one task share."""

    def __init__(self, tasks: Tasks, row: i64, schedule: Schedule) -> None:
        self.row: Final = row  # any of its rows
        self.schedule: Final = schedule
        self.device: Final[i64] = tasks.device_at(row)
        self.gateway: Final[i64] = tasks.gateway_at(row)
        self.uplink_s_per_bit: Final = 1 / max(tasks.uplink_bps_at(row), 1e-9)
        self.arrival_s: Final = tasks.arrival_s_at(row)
        self.due_s: Final = self.arrival_s + tasks.deadline_s_at(row)


@final
class Job:
    """A stage or a plain task: a node of the paper's graph."""

    def __init__(self, owner: Owner, name: str, row: i64, cycles: float, choice: Choice) -> None:
        self.owner: Final = owner
        self.name: Final = name
        self.row: Final = row
        self.cycles: Final = cycles
        self.choice: Final = choice
        self.device_bits = -1.0  # of the task's own data, if it gets any
        self.release_s = 0.0
        self.is_done = False
        self.inputs: Final[list[Input]] = []
        self.later: Final[list[Job]] = []
        # From `ranks`
        self.rank = 0.0
        self.awaits = 0
        # From `selection`
        self.place: i64 = NOWHERE
        self.start_s = self.end_s = 0.0
        self.fetch_s = 0.0  # the longest that one of its inputs travels
        self.waits_for_a_core = False
        self.sent_bits = 0.0  # of its outputs, from the device


@final
class Input:
    """The data that a job needs from an earlier one."""

    def __init__(self, job: Job, bits: float) -> None:
        self.job: Final = job
        self.bits: Final = bits


def read_batch(tasks: Tasks, system: SystemView, places: Places, calendars: Calendars) -> list[Job]:
    """All jobs of the batch's tasks, as declared. Those that aren't placed lose their bookings."""
    calendars.begin_a_decision()
    reader = _Reader(tasks, system, places)
    jobs: list[Job] = []
    seen: set[int] = set()
    ids: list[int] = tasks.id.tolist()
    for row, task in enumerate(ids):
        if task not in seen:
            seen.add(task)
            owner = Owner(tasks, row, calendars.schedule(task))
            jobs += reader.stages(owner) if tasks.stage_at(row) >= 0 else [reader.plain(owner)]
    return jobs


@final
class _Reader:
    def __init__(self, tasks: Tasks, system: SystemView, places: Places) -> None:
        self._tasks: Final = tasks
        self._system: Final = system
        self._places: Final = places

    def plain(self, owner: Owner) -> Job:
        """A task that has no stages."""
        job = self._offered(owner, "", owner.row)
        job.device_bits = self._tasks.size_bits_at(owner.row)
        return job

    def stages(self, owner: Owner) -> list[Job]:
        stages, jobs = self._tasks.workflow_stages(owner.row), []
        for stage in stages:
            if stage.row is None:
                job = self._settled(owner, stage)
            else:
                job = self._offered(owner, stage.name, stage.row)
                job.device_bits = -1.0 if stage.device_bits is None else stage.device_bits
            job.release_s = stage.release_s
            jobs.append(job)
        for index, earlier in enumerate(jobs):
            for later, bits in stages[index].outputs:
                if not jobs[later].is_done:
                    jobs[later].inputs.append(Input(earlier, bits))
                    earlier.later.append(jobs[later])
        return jobs

    def _offered(self, owner: Owner, name: str, row: i64) -> Job:
        tasks, places = self._tasks, self._places
        owner.schedule.cancel(name)
        bound = self._system.bound_to(tasks, row)
        if bound is not None:
            choice = places.among([bound], tasks.kind_at(row), owner.device)
        else:
            choice = places.usual(tasks, row)
        return Job(owner, name, row, tasks.cycles_at(row), choice)

    def _settled(self, owner: Owner, stage: StageView) -> Job:
        """It is done or placed, or else it is deferred or has no place to go to."""
        name, place = stage.name, NOWHERE if stage.place is None else stage.place
        choice = self._places.among([] if place == NOWHERE else [place], stage.kind, owner.device)
        job = Job(owner, name, NO_ROW, stage.cycles, choice)
        job.place, job.is_done, job.end_s = place, stage.done, self._system.now_s
        if job.is_done or place == NOWHERE:
            owner.schedule.cancel(name)
        else:
            booking = owner.schedule.bookings.get(name)
            job.end_s = job.end_s if booking is None else max(job.end_s, booking.end_s)
        return job
