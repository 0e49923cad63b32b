"""Which of a task's parts a migration moves."""

from .._plumbing.errors import InputError
from .core.part import RUNNING, WAITING, Part
from .core.pipeline import Pipeline
from .core.task import Task


def migrate(task: Task, host: int, host_name: str) -> bool:
    """One part of the task moves, or one of each of its stages that may run there."""
    chosen: dict[Task, Part] = {}
    for part in task.parts():
        # A split task or one with a backup moves its part on a server, the oldest of them.
        is_better = part.task not in chosen or part.processor.node < task.network.servers
        if part.state in (WAITING, RUNNING) and is_better:
            chosen[part.task] = part
    allowed = [part for own, part in chosen.items() if own.may_run_on(host)]
    # A process can't tell which stage is running, so a host that suits any of them is no mistake.
    if chosen and not any(own.may_run_on(host) for own in _stages_of(task)):
        raise InputError(f"Task {task.id} can't migrate to {host_name}: run_on or 0 Hz forbids it.")
    has_moved = False
    for part in allowed:
        own, left = part.task, part.processor.node
        if part.migrate(host, task.network.agenda.now):
            has_moved = True
            if not own.races and part.share == 1:
                own.note_place(host)
            elif not own.races and left == own.server and host < task.network.servers:
                own.server = host
                own.census.note_change(own)
    return has_moved


def _stages_of(task: Task) -> list[Task]:
    return [*task.stages] if isinstance(task, Pipeline) else [task]
