"""Runs jobs here or in a pool of processes, and hands back each outcome as soon as it is known."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import TypeVar

import loky

from .jobs import Job, Outcome, perform

Tag = TypeVar("Tag")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IDLE_S = 10  # workers whose parent was killed leave after this long


def as_they_finish(
    jobs: Iterable[tuple[Tag, Job]], submit: Callable[[Job], "Future[Outcome]"], window: int
) -> Iterator[tuple[Tag, Job, "Future[Outcome]"]]:
    """Keeps only a `window` of jobs under way, so that memory doesn't grow with their number."""
    waiting = iter(jobs)
    running: dict[Future[Outcome], tuple[Tag, Job]] = {}
    while True:
        for tag, job in islice(waiting, window - len(running)):
            running[submit(job)] = tag, job
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield *running.pop(future), future


class Workers:
    def __init__(self, count: int | None) -> None:
        self._count = count or loky.cpu_count()
        self._pool: loky.ProcessPoolExecutor | None = None

    def run(
        self, jobs: Iterable[tuple[Tag, Job]], paths: Iterable[str]
    ) -> Iterator[tuple[Tag, Outcome]]:
        """`paths` are the files and policies that the jobs read."""
        if self._count == 1:
            yield from ((tag, perform(job)) for tag, job in jobs)
            return
        suspects = []
        for tag, job, future in as_they_finish(jobs, self._submit, 3 * self._count):
            if isinstance(future.exception(), BrokenExecutor):
                suspects.append((tag, job))
            else:
                yield tag, future.result()
        # A process that dies takes all jobs under way with it. Alone, each shows if it's to blame.
        for tag, job in suspects:
            if isinstance((future := self._submit(job)).exception(), BrokenExecutor):
                yield tag, Outcome(None, "Its process died, as it does when memory runs out.")
            else:
                yield tag, future.result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _submit(self, job: Job) -> "Future[Outcome]":
        self._pool = self._pool or loky.ProcessPoolExecutor(
            self._count, timeout=_IDLE_S, env=_ONE_THREAD
        )
        try:
            future: Future[Outcome] = self._pool.submit(perform, job)
        except BrokenExecutor:
            self.close()
            return self._submit(job)
        return future
