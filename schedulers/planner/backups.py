"""Second places for the tasks whose risk of a random failure pays for one."""

import math
from typing import Final, final

from desim import CLOUD, NO_BACKUP
from desim.api.equations import equal_share, server_load

from .accounts import ServerAccount
from .candidates import Way
from .jobs import Job

_LEAST_BUSY: Final = 0.05  # so that no spare server is kept at work for a risk of next to nothing


@final
class Backups:
    """A backup costs what it delays the others. Later arrivals count by how busy servers are."""

    def __init__(self, mtbf_s: float) -> None:
        self._mtbf_s: Final = mtbf_s
        self._busy = 0.0
        self._looks = 0.0

    def observe(self, hosts: list[ServerAccount]) -> None:
        """Call this before a batch is entered in the accounts."""
        for host in hosts:
            if host.target != CLOUD:
                self._busy += server_load(False, host.capacity, host.cap, float(host.users), 0.0)
                self._looks += 1.0

    def choose(self, job: Job) -> int:
        """The place of its backup, which is entered in that CPU's account."""
        own = job.way
        if own is None or own.host.target == CLOUD:
            return NO_BACKUP
        host, busy = own.host, max(self._busy / max(self._looks, 1.0), _LEAST_BUSY)
        speed_hz = equal_share(host.capacity, host.cap, float(host.users))
        exposed_s = job.air_s + job.cycles * own.cycle_ratio / speed_hz
        chance = -math.expm1(-exposed_s / self._mtbf_s)
        # A failure comes half way through on average.
        loss = job.loss_after(exposed_s / 2)
        best: Way | None = None
        most = 0.0
        for way in job.ways.all:
            work = job.cycles * way.cycle_ratio
            running = work * way.host.next_unit_cost
            burden = way.host.extra(work) - running + busy * running
            if way is not own and chance * loss - burden > most:
                gain = chance * (loss - job.cost_as_backup(way)) - burden
                if gain > most:
                    best, most = way, gain
        if best is None:
            return NO_BACKUP
        best.host.book(1, job.cycles * best.cycle_ratio)
        return best.host.target
