"""Rules that bind a task to one place, whatever place its scheduler chooses.

Each is turned on by an option that every scheduler has. The placement checker carries it out, and
plugins see it in `SystemView.bound_to`, so nothing else needs to know the rules.
"""

from collections.abc import Callable, Mapping
from typing import Final

from ..api.placement import CLOUD
from ..trace.codes import LOW_QUEUE
from .core.task import Task

Binding = Callable[[Task], int | None]


def low_queue_to_cloud(task: Task) -> int | None:
    """The priority paper's rule: the low queue goes to the cloud, if it can and may."""
    cloud = task.network.servers
    if task.queue != LOW_QUEUE or cloud == len(task.rules.hosts) or not task.may_run_on(cloud):
        return None
    # One whose gateway is down is sent nonetheless, and runs on its device as unreachable.
    return CLOUD if task.reaches(cloud) or (not task.can_send() and task.falls_back()) else None


BINDINGS: Final[dict[str, Binding]] = {"low_queue_to_cloud": low_queue_to_cloud}  # by option


def binding_in(options: Mapping[str, object]) -> Binding | None:
    """Return the rule that a scheduler's options turn on, if any."""
    for option, binding in BINDINGS.items():
        if options.get(option):
            return binding
    return None


def binding_of(scheduler: object) -> Binding | None:
    """Return the rule that a scheduler's attributes turn on, if any."""
    return binding_in({option: getattr(scheduler, option) for option in BINDINGS})
