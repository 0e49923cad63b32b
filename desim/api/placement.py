"""A scheduler's answer, and the checks that it must pass."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._plumbing.arrays import Bools, Floats, Ints
from .._plumbing.errors import InputError
from .tasks import LOW_QUEUE, Tasks

# Far from any index, so that using one as an index fails.
ON_DEVICE = -1_000_000_001
CLOUD = -1_000_000_002
DEFER = -1_000_000_003
REJECT = -1_000_000_004

_TIERS = np.array([ON_DEVICE, 0, CLOUD])
_ROUNDING = 1e-6  # enough for the 32-bit floats that networks put out


class Placement:
    """Where each task runs. Each argument is an array, a list, or one value for all tasks.

    `server` is a server's index, ON_DEVICE, CLOUD, DEFER or REJECT. The fractions `on_device` and
    `in_cloud` split a task, and what they leave runs on `server`.
    """

    __slots__ = ("in_cloud", "on_device", "server")

    def __init__(
        self, server: ArrayLike, on_device: ArrayLike = 0.0, in_cloud: ArrayLike = 0.0
    ) -> None:
        self.server = server
        self.on_device = on_device
        self.in_cloud = in_cloud

    def __repr__(self) -> str:
        return f"Placement({self.server!r}, {self.on_device!r}, {self.in_cloud!r})"


class Splits(NamedTuple):
    """A batch whose tasks need not be whole. A task's parts go device, server, cloud."""

    tasks: list[int]  # for each part
    shares: list[float]
    on_device: Floats  # for each task
    in_cloud: Floats


Orders = tuple[list[int], Splits | None]  # the target of each part


class PlacementChecker:
    """Turns a placement into orders for the engine, or says what is wrong with it."""

    def __init__(self, who: str, servers: int, has_cloud: bool, low_queue_to_cloud: bool) -> None:
        self._who = who
        self._servers = servers
        self._has_cloud = has_cloud
        self._moves_low_queue = low_queue_to_cloud and has_cloud
        targets = [*range(servers), ON_DEVICE, DEFER, REJECT, *[CLOUD] * has_cloud]
        self._known: Callable[[Any], int] = {target: target for target in targets}.__getitem__

    def orders(self, placement: Placement, tasks: Tasks) -> Orders:
        """Each part's target, and the splits unless all tasks stay whole."""
        if not isinstance(placement, Placement):
            raise InputError(
                f"{self._who} returned {type(placement).__name__} for the batch with task "
                f"{tasks.id[0]}. It must return a desim.Placement."
            )
        targets = self._targets(placement.server, tasks)
        on_device, in_cloud = placement.on_device, placement.in_cloud
        stay_whole = type(on_device) is type(in_cloud) is float and not (on_device or in_cloud)
        if stay_whole and not self._moves_low_queue:
            return targets, None
        return self._splits(
            np.array(targets),
            self._numbers("on_device", on_device, tasks),
            self._numbers("in_cloud", in_cloud, tasks),
            tasks,
        )

    def _targets(self, server: Any, tasks: Tasks) -> list[int]:
        if type(server) is np.ndarray and server.dtype.kind == "i" and server.ndim == 1:
            server = server.tolist()
        if type(server) is int:
            server = [server] * len(tasks)
        elif type(server) is not list or len(server) != len(tasks) or type(server[0]) is not int:
            server = self._numbers("server", server, tasks).tolist()
        try:
            return [*map(self._known, server)]
        except (KeyError, TypeError):
            chosen = self._numbers("server", server, tasks)
        if not self._has_cloud:
            self._refuse(chosen == CLOUD, tasks, "sent to the cloud, but there is no [cloud]")
        wrong = ~np.isin(chosen, [*range(self._servers), ON_DEVICE, CLOUD, DEFER, REJECT])
        self._refuse(
            wrong,
            tasks,
            f"given server {chosen[wrong.argmax()]:g}. Use an index from 0 to {self._servers - 1}, "
            "desim.ON_DEVICE, desim.CLOUD, desim.DEFER or desim.REJECT",
        )
        return [int(target) for target in chosen]

    def _splits(self, targets: Ints, on_device: Floats, in_cloud: Floats, tasks: Tasks) -> Orders:
        rest = 1 - on_device - in_cloud
        wrong = ~(np.minimum(np.minimum(on_device, in_cloud), rest + _ROUNDING) >= 0)
        if wrong.any():
            self._refuse(
                wrong,
                tasks,
                f"given on_device = {on_device[wrong][0]:g} and in_cloud = {in_cloud[wrong][0]:g}. "
                "Each must lie in [0, 1], and so must their sum",
            )
        rest[rest < _ROUNDING] = 0
        fractions = np.empty((len(tasks), 3))
        fractions[:, 0] = on_device + rest * (targets == ON_DEVICE)
        fractions[:, 1] = rest * (targets >= 0)
        fractions[:, 2] = in_cloud + rest * (targets == CLOUD)
        fractions[rest == 0] /= fractions[rest == 0].sum(axis=1, keepdims=True)
        if not self._has_cloud:
            self._refuse(in_cloud > 0, tasks, "given a cloud fraction, but there is no [cloud]")
        if not tasks.splittable.all():
            self._refuse(
                (np.count_nonzero(fractions, axis=1) > 1) & ~tasks.splittable,
                tasks,
                "split, but it isn't splittable. Keep it whole, or set tasks.splittable = true",
            )
        if self._moves_low_queue:
            fractions[tasks.queue == LOW_QUEUE] = (0, 0, 1)
        fractions[targets <= DEFER] = (0, 1, 0)  # one part, whose target says what to do
        index, tier = fractions.nonzero()
        places = np.where(tier == 1, targets[index], _TIERS[tier])
        parts = tasks.id[index].tolist(), fractions[index, tier].tolist()
        return places.tolist(), Splits(*parts, fractions[:, 0], fractions[:, 2])

    def _numbers(self, field: str, given: ArrayLike, tasks: Tasks) -> Floats:
        try:
            values = np.asarray(given)
        except ValueError:
            values = np.array(None)
        if values.dtype.kind not in ("iuf" if field == "server" else "iufb"):
            problem = f"must be numbers, not {str(given)[:60]}"
        elif values.shape not in ((), (len(tasks),)):
            problem = f"has shape {values.shape}, but there are {len(tasks)} tasks"
        else:
            return np.full(len(tasks), values, dtype=np.float64)
        raise InputError(
            f"{self._who} answered the batch with task {tasks.id[0]}, and its {field} {problem}."
        )

    def _refuse(self, wrong: Bools, tasks: Tasks, problem: str) -> None:
        if wrong.any():
            raise InputError(f"{self._who}: task {tasks.id[wrong.argmax()]} was {problem}.")
