"""A policy from any library, as a scheduler that sees and acts as its environment did."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._plumbing.arrays import Array, Ints
from .._plumbing.errors import InputError
from ..api.placement import Placement
from ..api.scheduler import Scheduler
from ..api.system import SystemView
from ..api.tasks import Tasks
from .interface import Interface
from .seating import Turn

Predict = Callable[[Array, Any], Any]
Act = Callable[[Turn, Interface], Ints]


class Policy(Scheduler):
    """A policy that was trained in one of desim's environments."""

    def __init__(self, interface: Interface, act: Act, needs_the_same_agents: bool) -> None:
        self._interface, self._act = interface, act
        self._may_differ = () if needs_the_same_agents else ("agent_count",)
        self.one_at_a_time = interface.one_at_a_time

    def __getstate__(self) -> dict[str, object]:
        """A copy has nothing of a run."""
        return {name: value for name, value in vars(self).items() if name != "_seating"}

    def start(self, system: SystemView, rng: np.random.Generator) -> None:
        here = self._interface.fitted_to(system)
        if misfit := self._interface.differences(here, *self._may_differ):
            raise InputError(f"The policy's environment doesn't fit this scenario: {misfit}.")
        self._seating = here.start(system)

    def decide(self, tasks: Tasks, system: SystemView) -> Placement:
        seating = self._seating
        return seating.decide(tasks, lambda turn: self._act(turn, seating.interface))


def for_all(predict: Predict) -> Act:
    """Asks once, with all seats' rows and masks."""
    return partial(_act_for_all, _checked(predict))


def for_each(predicts: Sequence[Predict]) -> Act:
    """Asks for each agent that has a task. There is one function for all, or one for each."""
    return partial(_act_for_each, [*map(_checked, predicts)])


def _act_for_all(predict: Predict, turn: Turn, interface: Interface) -> Ints:
    answer = predict(turn.observations.flatten(), turn.masks.flatten())
    return _actions(answer, interface.seats, interface.choices)


def _act_for_each(predicts: Sequence[Predict], turn: Turn, interface: Interface) -> Ints:
    actions, rows = np.zeros(interface.seats, dtype=np.int64), interface.rows
    for agent in np.unique(turn.seats // rows).tolist():
        seats = slice(agent * rows, (agent + 1) * rows)
        masks = turn.masks[seats].view(np.int8)
        answer = predicts[agent % len(predicts)](
            turn.observations[seats].flatten(), masks[0] if rows == 1 else tuple(masks)
        )
        actions[seats] = _actions(answer, rows, interface.choices)
    return actions


def _checked(predict: Predict) -> Predict:
    if not callable(predict):
        raise InputError(f"as_scheduler needs a function of an observation and a mask: {predict!r}")
    return predict


def _actions(answer: Any, count: int, choices: int) -> Ints:
    is_pair = isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None
    actions: Ints = np.asarray([] if is_pair else answer).ravel()
    if actions.dtype.kind not in "iu" or len(actions) != count or not _within(actions, choices):
        remedy = " That is a pair of an action and a state, so take its first." * is_pair
        raise InputError(
            f"predict returned {answer!r}. It must return {count} whole number(s) from 0 to "
            f"{choices - 1}.{remedy}"
        )
    return actions


def _within(actions: Ints, choices: int) -> bool:
    return all(0 <= action < choices for action in actions.tolist())
