"""What an allocator is told about the work that wants a share."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr


@final
@mypyc_attr(acyclic=True)
class Claim:
    """One part of a task that wants a share of a CPU or of a cell's spectrum.

    `work` is all that it needs there: cycles, or bits over spectral efficiency. `due_s` is the
    task's deadline on the clock.
    """

    def __init__(
        self, task: i64, work: float, priority: float, queue: i64, arrival_s: float, due_s: float
    ) -> None:
        self.task: Final = task
        self.work: Final = work
        self.priority: Final = priority
        self.queue: Final = queue
        self.arrival_s: Final = arrival_s
        self.due_s: Final = due_s

    def __repr__(self) -> str:
        return f"<Claim of task {self.task} for {self.work:g}>"
