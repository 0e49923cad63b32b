"""What holds for one kind of work: a class of tasks, or some stages of one."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

# What becomes of work that can't go on
FALL_BACK: Final = 0  # where the device can and may compute, and otherwise as RESCHEDULE
RESCHEDULE: Final = 1
DROP: Final = 2


@final
class Rules:
    """`hosts` says of each server, and then of any cloud, whether it may run there."""

    def __init__(
        self,
        kind: i64,
        task_class: i64,
        hosts: list[bool],
        on_device: bool,
        on_failure: i64,
        detection_s: float,
        returns: bool,
        sink: i64,
    ) -> None:
        self.kind: Final = kind
        self.task_class: Final = task_class
        self.hosts: Final = vec[bool](hosts)
        self.on_device: Final = on_device
        self.on_failure: Final = on_failure
        self.detection_s: Final = detection_s
        self.returns: Final = returns  # whether a result takes any time
        self.sink: Final = sink  # the node that gets the results, or NONE for each task's device
