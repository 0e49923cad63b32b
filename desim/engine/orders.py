"""Turns a scheduler's placement into orders for the engine, or says what is wrong with it."""

import math
from typing import Any, Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Bools, Floats
from .._plumbing.errors import InputError
from ..api.forecast import shares_of
from ..api.placement import CLOUD, DEFER, NO_BACKUP, ON_DEVICE, REJECT, Placement
from ..api.system import SystemView
from ..api.tasks import Tasks
from .allotments import ROUNDING, allotment_of
from .bindings import Binding
from .core.allotment import Allotment
from .core.stage import Stage
from .core.task import Task

_ARRAY: Final[Any] = np.ndarray


@final
class Orders:
    """A checked placement. All but `targets` are empty unless it gave any."""

    def __init__(self, targets: vec[i64]) -> None:
        self.targets: Final = targets
        self.fractions = vec[float]()  # for each task: its device's, its server's, the cloud's
        self.backups = vec[i64]()
        self.until_s = vec[float]()
        self.start_s = vec[float]()
        self.allotments = vec[Allotment | None]()


@final
class PlacementChecker:
    """Checks one run's placements. `who` names their author in messages.

    It overrules the place of each task that `binding` binds, and has `system` show those bonds.
    """

    def __init__(self, who: str, system: SystemView, binding: Binding | None) -> None:
        self._who: Final = who
        self._system: Final = system
        self._servers: Final[i64] = len(system.server_names)
        self._has_cloud: Final = system.cloud is not None
        self._binding: Final = binding
        system._binding = binding

    def orders(self, placement: object, tasks: Tasks) -> Orders:
        """Return the orders for a scheduler's answer, or raise InputError with its first fault."""
        if not isinstance(placement, Placement):
            raise InputError(
                f"{self._who} returned {type(placement).__name__} for the batch with task "
                f"{tasks.id[0]}. It must return a desim.Placement."
            )
        targets = self._usual_targets(placement.server, len(tasks))
        if not len(targets):
            targets = self._any_targets(placement.server, tasks)
        orders = Orders(targets)
        if not (_is_zero(placement.on_device) and _is_zero(placement.in_cloud)):
            orders.fractions = vec[float](self._fractions(targets, placement, tasks).ravel())
        if not _is_zero(placement.until_s):
            orders.until_s = vec[float](self._times("until_s", placement.until_s, tasks))
        if not _is_zero(placement.start_s):
            times_s = self._times("start_s", placement.start_s, tasks)
            self._refuse(np.isinf(times_s), tasks, "given start_s = inf. To wait, defer it")
            orders.start_s = vec[float](times_s)
        asked = targets if self._binding is None else _overrule(orders, tasks, self._binding)
        self._require_allowed(targets, orders.fractions, tasks)
        if placement.backup is not None:
            orders.backups = self._backups(placement.backup, asked, orders, tasks)
        if not (
            placement.device_hz is None
            and placement.power_w is None
            and placement.cpu_weight is None
            and placement.radio_weight is None
            and placement.rank is None
        ):
            orders.allotments = self._allotments(placement, targets, tasks)
        return orders

    def _allotments(
        self, placement: Placement, targets: vec[i64], tasks: Tasks
    ) -> vec[Allotment | None]:
        hz = self._optional("device_hz", placement.device_hz, tasks)
        watts = self._optional("power_w", placement.power_w, tasks)
        on_cpu = self._optional("cpu_weight", placement.cpu_weight, tasks)
        on_air = self._optional("radio_weight", placement.radio_weight, tasks)
        rank = self._optional("rank", placement.rank, tasks)
        allotments = vec[Allotment | None]([None] * len(targets))
        for row, task in enumerate(tasks._tasks):
            if targets[row] >= CLOUD:  # neither deferred nor rejected
                allotments[row] = allotment_of(
                    self._who, task, hz[row], watts[row], on_cpu[row], on_air[row], rank[row]
                )
        return allotments

    def _optional(self, field: str, given: Any, tasks: Tasks) -> vec[float]:
        """NaN where it is None."""
        if given is None:
            return vec[float]([math.nan] * len(tasks))
        if isinstance(given, list | tuple) or (type(given) is _ARRAY and given.dtype == object):
            given = [math.nan if value is None else value for value in given]
        return vec[float](self._numbers(field, given, tasks))

    def _times(self, field: str, given: object, tasks: Tasks) -> Floats:
        times_s = self._numbers(field, given, tasks)
        self._refuse(np.isnan(times_s), tasks, f"given {field} = nan. Give a time on the clock")
        return times_s

    def _backups(self, given: Any, asked: vec[i64], orders: Orders, tasks: Tasks) -> vec[i64]:
        """A backup in the task's own place is none, and so is that of a task which isn't placed.

        Nor has a task one whose place has been overruled, and is no longer the one `asked` for.
        """
        if isinstance(given, list):
            given = [NO_BACKUP if place is None else place for place in given]
        chosen, targets = self._numbers("backup", given, tasks), np.asarray(orders.targets)
        is_none = (chosen == NO_BACKUP) | (chosen == np.asarray(asked)) | (targets < CLOUD)
        places = [*range(int(self._servers)), ON_DEVICE, *[CLOUD] * self._has_cloud]
        wrong = ~(is_none | np.isin(chosen, places))
        self._refuse(
            wrong,
            tasks,
            f"given backup {chosen[wrong.argmax()]:g}. Use a server's index, desim.ON_DEVICE, "
            "desim.CLOUD if there is one, or desim.NO_BACKUP",
        )
        is_none |= targets != np.asarray(asked)
        if len(orders.fractions):
            fractions = np.asarray(orders.fractions).reshape(-1, 3)
            is_split = np.count_nonzero(fractions, axis=1) > 1
            self._refuse(is_split & ~is_none, tasks, "split and given a backup. Choose one")
            tiers = np.select([targets == ON_DEVICE, targets == CLOUD], [0, 2], 1)
            is_none |= fractions.argmax(axis=1) != tiers  # its fractions leave its place nothing
        backups = vec[i64](np.where(is_none, NO_BACKUP, chosen).astype(np.int64))
        for index in range(len(backups)):
            if backups[index] != NO_BACKUP:
                self._require_place(tasks._tasks[index], backups[index])
        return backups

    def _require_allowed(self, targets: vec[i64], fractions: vec[float], tasks: Tasks) -> None:
        for index in range(len(targets)):
            task, target = tasks._tasks[index], targets[index]
            if target < CLOUD:  # deferred or rejected
                continue
            if not len(fractions):
                self._require_place(task, target)
                continue
            for part, place in enumerate((ON_DEVICE, target, CLOUD)):
                if fractions[3 * index + part]:
                    self._require_place(task, place)

    def _require_place(self, task: Task, place: i64) -> None:
        host = self._servers if place == CLOUD else place
        if task.may_stay() if place == ON_DEVICE else task.may_run_on(host):
            return
        if place == ON_DEVICE:
            name, may = (
                f"its device, {self._system.device_names[task.device]}",
                task.rules.on_device,
            )
        else:
            name, may = self._system.node_names[host], task.rules.hosts[host]
        task_class = self._system.class_names[task.rules.task_class]
        if isinstance(task, Stage):
            task_class += f", stage {self._system.stage_names[task.name]}"
        why = "whose CPU has 0 Hz" if may else f"which run_on forbids for the class {task_class}"
        raise InputError(
            f"{self._who}: task {task.id} was placed on {name}, {why}. "
            "Choose among the places in system.allowed(tasks)."
        )

    def _usual_targets(self, given: Any, count: i64) -> vec[i64]:
        """The quick way, for whole numbers that are all right. Otherwise the result is empty."""
        if type(given) is _ARRAY:
            given = given.tolist()
        elif isinstance(given, int):
            given = [given] * count
        if not isinstance(given, list) or len(given) != count:
            return vec[i64]()
        targets = vec[i64]([0] * count)
        for index in range(count):
            target: object = given[index]
            if (
                not isinstance(target, int)
                or isinstance(target, bool)
                or not self._is_known(target)
            ):
                return vec[i64]()
            targets[index] = target
        return targets

    def _is_known(self, target: int) -> bool:
        if target >= 0:
            return target < int(self._servers)
        return REJECT <= target <= ON_DEVICE and (target != CLOUD or self._has_cloud)

    def _any_targets(self, given: object, tasks: Tasks) -> vec[i64]:
        chosen = self._numbers("server", given, tasks)
        if not self._has_cloud:
            self._refuse(chosen == CLOUD, tasks, "sent to the cloud, but there is no [cloud]")
        is_index = (chosen >= 0) & (chosen < int(self._servers)) & (chosen == np.floor(chosen))
        wrong = ~(is_index | np.isin(chosen, [ON_DEVICE, CLOUD, DEFER, REJECT]))
        self._refuse(
            wrong,
            tasks,
            f"given server {chosen[wrong.argmax()]:g}. Use an index from 0 to {self._servers - 1}, "
            "desim.ON_DEVICE, desim.CLOUD, desim.DEFER or desim.REJECT",
        )
        return vec[i64](chosen.astype(np.int64))

    def _fractions(self, chosen: vec[i64], placement: Placement, tasks: Tasks) -> Floats:
        targets = np.asarray(chosen)
        on_device = self._numbers("on_device", placement.on_device, tasks)
        in_cloud = self._numbers("in_cloud", placement.in_cloud, tasks)
        rest = 1 - on_device - in_cloud
        wrong = ~(np.minimum(np.minimum(on_device, in_cloud), rest + ROUNDING) >= 0)
        if wrong.any():
            self._refuse(
                wrong,
                tasks,
                f"given on_device = {on_device[wrong][0]:g} and in_cloud = {in_cloud[wrong][0]:g}. "
                "Each must lie in [0, 1], and so must their sum",
            )
        rest[rest < ROUNDING] = 0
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
        return fractions

    def _numbers(self, field: str, given: object, tasks: Tasks) -> Floats:
        try:
            values = np.asarray(given)
        except ValueError:
            values = np.array(None)
        if values.dtype.kind not in ("iuf" if field in ("server", "backup") else "iufb"):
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


def _overrule(orders: Orders, tasks: Tasks, binding: Binding) -> vec[i64]:
    """Send each bound task whole to its place. Returns the targets as they were."""
    targets, fractions = orders.targets, orders.fractions
    asked = targets[:]
    for index in range(len(targets)):
        place = binding(tasks._tasks[index]) if targets[index] >= CLOUD else None
        if place is not None:
            targets[index] = place
            if len(fractions):
                first = 3 * index
                fractions[first], fractions[first + 1], fractions[first + 2] = shares_of(
                    place, 0.0, 0.0
                )
    return asked


def _is_zero(value: object) -> bool:
    return isinstance(value, float) and value == 0
