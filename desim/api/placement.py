"""A scheduler's answer."""

from typing import Any, Final, final

# Far from any index, so that using one as an index fails.
ON_DEVICE: Final = -1_000_000_001
CLOUD: Final = -1_000_000_002
DEFER: Final = -1_000_000_003
REJECT: Final = -1_000_000_004
NO_BACKUP: Final = -1_000_000_005


@final
class Placement:
    """Where each task runs. Each argument is an array, a list, or one value for all tasks.

    `server` is a server's index, ON_DEVICE, CLOUD, DEFER or REJECT. The fractions `on_device` and
    `in_cloud` split a task, and what they leave runs on `server`. A deferred task stays out of all
    batches until the time `until_s`. `backup` is a second place for the same work, or NO_BACKUP.
    A placed task doesn't come to its CPU before the time `start_s`.
    """

    def __init__(
        self,
        server: Any,
        on_device: Any = 0.0,
        in_cloud: Any = 0.0,
        until_s: Any = 0.0,
        backup: Any = None,
        start_s: Any = 0.0,
    ) -> None:
        self.server = server
        self.on_device = on_device
        self.in_cloud = in_cloud
        self.until_s = until_s
        self.backup = backup
        self.start_s = start_s

    def __repr__(self) -> str:
        return (
            f"Placement({self.server!r}, on_device={self.on_device!r}, "
            f"in_cloud={self.in_cloud!r}, until_s={self.until_s!r}, "
            f"backup={self.backup!r}, start_s={self.start_s!r})"
        )

    def __reduce__(self) -> tuple[object, object]:
        return Placement, (
            self.server,
            self.on_device,
            self.in_cloud,
            self.until_s,
            self.backup,
            self.start_s,
        )
