"""A batch as graphs of jobs. A job is a stage, or a plain task."""

from typing import Any, Final, final

from desim import CLOUD, DEFER, LOW_QUEUE, SystemView, Tasks

from .calendars import Calendars, Diary
from .places import Choice, Places

NO_ROW: Final = -1  # of a job that isn't on offer
NOWHERE: Final = DEFER


@final
class Owner:
    """What the jobs of one task share."""

    def __init__(self, tasks: Tasks, row: int, diary: Diary) -> None:
        self.row: Final = row  # any of its rows
        self.diary: Final = diary
        self.device: Final[int] = tasks.device_at(row)
        self.gateway: Final[int] = tasks.gateway_at(row)
        self.uplink_s_per_bit: Final = 1 / max(tasks.uplink_bps_at(row), 1e-9)
        self.arrival_s: Final = tasks.arrival_s_at(row)
        self.due_s: Final = self.arrival_s + tasks.deadline_s_at(row)


@final
class Job:
    def __init__(self, owner: Owner, name: str, row: int, cycles: float, choice: Choice) -> None:
        self.owner: Final = owner
        self.name: Final = name
        self.row: Final = row
        self.cycles: Final = cycles
        self.choice: Final = choice
        self.device_bits = -1.0  # of the task's own data, if it gets any
        self.release_s = 0.0
        self.is_done = False
        self.inputs: Final[list[tuple[Job, float]]] = []  # each with its bits
        self.later: Final[list[Job]] = []
        # From `ranks`
        self.rank = 0.0
        self.awaits = 0
        # From `selection`
        self.place: int = NOWHERE
        self.start_s = self.end_s = 0.0
        self.fetch_s = 0.0  # the longest that one of its inputs travels
        self.waits_for_a_core = False
        self.sent_bits = 0.0  # of its outputs, from the device


def read_batch(
    tasks: Tasks, system: SystemView, places: Places, calendars: Calendars, low_to_cloud: bool
) -> list[Job]:
    """All jobs of the batch's tasks, as declared. Those that aren't placed lose their bookings."""
    calendars.begin_a_decision()
    reader = _Reader(tasks, system, places, low_to_cloud)
    jobs: list[Job] = []
    seen: set[int] = set()
    ids: list[int] = tasks.id.tolist()
    for row, task in enumerate(ids):
        if task not in seen:
            seen.add(task)
            owner = Owner(tasks, row, calendars.diary(task))
            jobs += reader.stages(owner) if tasks.stage_at(row) >= 0 else [reader.plain(owner)]
    return jobs


@final
class _Reader:
    def __init__(self, tasks: Tasks, system: SystemView, places: Places, to_cloud: bool) -> None:
        self._tasks: Final = tasks
        self._system: Final = system
        self._places: Final = places
        self._low_to_cloud: Final = to_cloud

    def plain(self, owner: Owner) -> Job:
        """Without a graph, which would cost more than all the rest."""
        job = self._offered(owner, "", owner.row)
        job.device_bits = self._tasks.size_bits_at(owner.row)
        return job

    def stages(self, owner: Owner) -> list[Job]:
        graph = self._tasks.workflow(owner.row)
        jobs: dict[str, Job] = {}
        for name, facts in graph.nodes.items():
            if facts["row"] is None:
                job = jobs[name] = self._settled(owner, name, facts)
            else:
                job = jobs[name] = self._offered(owner, name, facts["row"])
                job.device_bits = -1.0 if facts["device_bits"] is None else facts["device_bits"]
            job.release_s = facts["release_s"]
        for name, edges in graph.adjacency():
            earlier = jobs[name]
            for after, edge in edges.items():
                job = jobs[after]
                if not job.is_done:
                    job.inputs.append((earlier, edge["size_bits"]))
                    earlier.later.append(job)
        return list(jobs.values())

    def _offered(self, owner: Owner, name: str, row: int) -> Job:
        tasks, places = self._tasks, self._places
        owner.diary.cancel(name)
        is_low = self._low_to_cloud and tasks.queue_at(row) == LOW_QUEUE
        if is_low and self._system.allows(tasks, row, CLOUD):
            choice = places.among([CLOUD], tasks.kind_at(row), owner.device)
        else:
            choice = places.usual(tasks, row)
        return Job(owner, name, row, tasks.cycles_at(row), choice)

    def _settled(self, owner: Owner, name: str, facts: dict[str, Any]) -> Job:
        """It is done or placed, or else it is deferred or has no place to go to."""
        place: int = NOWHERE if facts["place"] is None else facts["place"]
        choice = self._places.among(
            [] if place == NOWHERE else [place], facts["kind"], owner.device
        )
        job = Job(owner, name, NO_ROW, facts["cycles"], choice)
        job.place, job.is_done, job.end_s = place, facts["done"], self._system.now_s
        if job.is_done or place == NOWHERE:
            owner.diary.cancel(name)
        else:
            booking = owner.diary.bookings.get(name)
            job.end_s = job.end_s if booking is None else max(job.end_s, booking.end_s)
        return job
