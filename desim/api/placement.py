"""A scheduler's answer."""

from typing import Any, Final, final

# Far from any index, so that using one as an index fails.
ON_DEVICE: Final = -1_000_000_001
CLOUD: Final = -1_000_000_002
DEFER: Final = -1_000_000_003
REJECT: Final = -1_000_000_004
NO_BACKUP: Final = -1_000_000_005

_KEYWORDS: Final = (
    "on_device", "in_cloud", "until_s", "backup", "start_s",
    "device_hz", "power_w", "cpu_weight", "radio_weight", "rank",
)  # fmt: skip


@final
class Placement:
    """Where each task runs. Each argument is an array, a list, or one value for all tasks.

    `server` is a server's index, ON_DEVICE, CLOUD, DEFER or REJECT. The fractions `on_device` and
    `in_cloud` split a task, and what they leave runs on `server`. A deferred task stays out of all
    batches until the time `until_s`. `backup` is a second place for the same work, or NO_BACKUP.
    A placed task doesn't come to its CPU before the time `start_s`.

    `device_hz` is its clock on its device, and `power_w` the power with which that sends its data.
    Each is at most the device's own. `cpu_weight`, `radio_weight` and `rank` replace what the
    allocator would give it. For any of these five, None or NaN leaves a task as it is without.

    Times are in seconds on the run's clock. Nothing is checked until `decide` returns the
    placement, and a wrong value then raises an InputError that names the task.
    """

    def __init__(
        self,
        server: Any,
        on_device: Any = 0.0,
        in_cloud: Any = 0.0,
        until_s: Any = 0.0,
        backup: Any = None,
        start_s: Any = 0.0,
        device_hz: Any = None,
        power_w: Any = None,
        cpu_weight: Any = None,
        radio_weight: Any = None,
        rank: Any = None,
    ) -> None:
        self.server = server
        self.on_device = on_device
        self.in_cloud = in_cloud
        self.until_s = until_s
        self.backup = backup
        self.start_s = start_s
        self.device_hz = device_hz
        self.power_w = power_w
        self.cpu_weight = cpu_weight
        self.radio_weight = radio_weight
        self.rank = rank

    def __repr__(self) -> str:
        keywords = ", ".join(f"{name}={getattr(self, name)!r}" for name in _KEYWORDS)
        return f"Placement({self.server!r}, {keywords})"

    def __reduce__(self) -> tuple[object, object]:
        return Placement, (self.server, *[getattr(self, name) for name in _KEYWORDS])
