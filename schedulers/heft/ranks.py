"""The paper's first phase: the order in which jobs choose their places."""

from heapq import heappop, heappush

from .jobs import Job
from .places import Choice, Places


def by_rank(jobs: list[Job], places: Places) -> list[Job]:
    """Older tasks first, then by falling upward rank, then as declared.

    A job that costs nothing has the rank of the one after it, so the graph has a say as well.
    """
    if (chain := _as_a_chain(jobs)) is not None:  # no rank could change its order
        return chain
    _rank_upward(jobs, places)
    # Ranks that differ only by rounding are a tie.
    keys = {
        job: (job.owner.arrival_s, -float(format(job.rank, ".9e")), index)
        for index, job in enumerate(jobs)
    }
    ready: list[tuple[float, float, int]] = []
    for job in jobs:
        job.awaits = len(job.inputs)
        if not job.awaits:
            heappush(ready, keys[job])
    order: list[Job] = []
    while ready:
        job = jobs[heappop(ready)[2]]
        order.append(job)
        for later in job.later:
            later.awaits -= 1
            if not later.awaits:
                heappush(ready, keys[later])
    return order


def _as_a_chain(jobs: list[Job]) -> list[Job] | None:
    """The jobs from first to last, if each but the first follows the one before and no other."""
    chain = [job for job in jobs if not job.inputs]
    if len(chain) > 1:
        return None
    while len(chain[-1].later) == 1:
        chain.append(chain[-1].later[0])
    return chain if len(chain) == len(jobs) else None


def _rank_upward(jobs: list[Job], places: Places) -> None:
    """The paper's Eq. 8: a job's mean time, plus the longest mean way from it to the end."""
    for job in jobs:
        job.awaits = len(job.later)
    last_first = [job for job in jobs if not job.awaits]
    for job in last_first:
        job.rank += job.cycles * job.choice.mean_s_per_cycle
        known: Choice | None = None
        latency_s = s_per_bit = 0.0
        for needed in job.inputs:
            earlier, bits = needed.job, needed.bits
            if earlier.choice is not known:
                known = earlier.choice
                way = places.mean_way(known, job.choice, job.owner.gateway)
                latency_s = way.latency_s
                s_per_bit = way.s_per_bit + way.by_radio * job.owner.uplink_s_per_bit
            earlier.rank = max(earlier.rank, latency_s + bits * s_per_bit + job.rank)
            earlier.awaits -= 1
            if not earlier.awaits:
                last_first.append(earlier)
