"""Users' own observations and rewards, with checks of what they return."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._plumbing.arrays import Array, Floats
from .._plumbing.errors import InputError
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..trace.finished import Finished

Observe = Callable[[Tasks, SystemView], ArrayLike]
Score = Callable[[Finished], ArrayLike]


class OwnObservation:
    """Its first answer sets the number of `features`."""

    def __init__(self, observe: Observe) -> None:
        self._observe = observe
        self.features = 0

    def __call__(self, tasks: Tasks, system: SystemView) -> Array:
        rows = _numbers("observation", self._observe(tasks, system), np.float32, tasks.id.item(0))
        if not rows.size or (len(tasks) > 1 and rows.shape[:1] != (len(tasks),)):
            raise InputError(
                f"The observation has shape {rows.shape} for {len(tasks)} task(s). "
                "It needs a row of numbers for each."
            )
        rows = rows.reshape(len(tasks), -1)
        self.features = self.features or rows.shape[1]
        if rows.shape[1] != self.features:
            raise InputError(
                f"The observation has {rows.shape[1]} numbers for task {tasks.id[0]}, and had "
                f"{self.features} before. Its length must not change."
            )
        return rows


def own_rewards(score: Score, finished: Finished) -> Floats:
    rewards = _numbers("reward", score(finished), np.float64, finished.task.item(0))
    if rewards.shape != (len(finished),):
        raise InputError(
            f"The reward has shape {rewards.shape} for {len(finished)} finished task(s). "
            "It needs one number for each."
        )
    return rewards


_NOT_FINITE = {
    "observation": "An estimate is infinite where a task can't go, so bound it with np.minimum.",
    "reward": "A dropped task has no delay_s, so use its cost, or np.nan_to_num.",
}


def _numbers(what: str, answer: ArrayLike, dtype: type, task: int) -> Array:
    try:
        numbers: Array = np.array(answer, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} at task {task} is no array of numbers: {error}") from None
    if answer is None or not np.isfinite(numbers).all():
        remedy = "Return it." if answer is None else _NOT_FINITE[what]
        raise InputError(f"The {what} at task {task} has a value that isn't finite. {remedy}")
    return numbers
