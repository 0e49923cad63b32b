"""Runs jobs here or in a pool of processes, and hands back each outcome as soon as it is known."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import TypeVar

import loky

from .._plumbing.errors import InputError
from .jobs import Job, Outcome, perform

Tag = TypeVar("Tag")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IDLE_S = 10  # on Windows, workers whose parent was killed leave only by this timeout


def as_they_finish(
    jobs: Iterable[tuple[Tag, Job]], submit: Callable[[Job], "Future[Outcome]"], window: int
) -> Iterator[tuple[Tag, Job, "Future[Outcome]"]]:
    """Submit jobs, and yield each with its tag and its future once it has finished.

    Only a `window` of them is under way at once, so that memory doesn't grow with their number.
    """
    waiting = iter(jobs)
    running: dict[Future[Outcome], tuple[Tag, Job]] = {}
    while True:
        # A wide window fills in steps, so that what has finished is stored if the user stops it.
        for tag, job in (batch := list(islice(waiting, min(window - len(running), 100)))):
            running[submit(job)] = tag, job
        if not running:
            return
        has_room = batch and len(running) < window
        for future in wait(running, 0 if has_room else None, FIRST_COMPLETED).done:
            yield *running.pop(future), future


def _leave_with(parent: int) -> None:
    """End this worker soon after its parent, which may be killed before it can see to that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class Workers:
    """A pool of `count` processes, by default one for each core. With 1, jobs run in this one."""

    def __init__(self, count: int | None) -> None:
        if count is not None and count < 1:
            raise InputError(f"jobs is {count}. It must be 1 or more, or None for all cores.")
        self._count = count or loky.cpu_count()
        self._pool: loky.ProcessPoolExecutor | None = None

    def run(
        self, jobs: Iterable[tuple[Tag, Job]], paths: Iterable[str]
    ) -> Iterator[tuple[Tag, Outcome]]:
        """Yield each job's tag and outcome. `paths` are the files and policies that jobs read."""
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
            self._count,
            timeout=_IDLE_S,
            env=_ONE_THREAD,
            initializer=_leave_with,
            initargs=(os.getpid(),),
        )
        try:
            future: Future[Outcome] = self._pool.submit(perform, job)
        except BrokenExecutor:
            self.close()
            return self._submit(job)
        return future
