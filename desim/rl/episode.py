"""One run of the engine, stepped turn by turn with arrays. Environments and training share it."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from .._plumbing.arrays import Floats, Ints
from .._plumbing.errors import InputError, suggestion
from ..engine import compiled
from ..engine.bindings import Binding
from ..engine.orders import PlacementChecker
from ..engine.runner import finished_run
from ..scenario import Scenario
from ..trace import codes
from ..trace.finished import Finished
from ..trace.recorder import Sink, Trace
from ..trace.run import Run
from .interface import Interface
from .own import Score, own_rewards
from .seating import Turn
from .unmade import WatchedSimulation

Reward = Literal["team", "penalised", "marginal"]
REWARDS = get_args(Reward)

# The interruption paper's Eq. 31, which gives no size for the deadline's penalty
_DELAY_SCALE, _INTERRUPTION_PENALTY, _DEADLINE_PENALTY = 100, 50, 1


class Feedback(NamedTuple):
    """Rewards for the tasks that ended since the last step: one for all, and one for each task."""

    team: float
    finished: Finished | None
    own: Floats  # empty under the team's reward


_NOTHING = Feedback(0.0, None, np.empty(0))


class Episode:
    """One run, in which `turn` is the step that is due, and None at the end.

    If a step has decided one task under the marginal reward, `forecast` is that task's reward as it
    is expected now. No task arrives once `most_steps` have been taken.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        interface: Interface,
        reward: Reward | Score,
        trace: Trace = "none",
        binding: Binding | None = None,
        most_steps: int | None = None,
    ) -> None:
        if not callable(reward) and reward not in REWARDS:
            raise InputError(f"There is no reward {reward!r}. {suggestion(str(reward), REWARDS)}")
        self._interface, self.reward, self._sink = interface, reward, Sink(trace)
        self._simulation = WatchedSimulation(scenario, seed, self._sink)
        self.system = self._simulation.system
        self.seating = interface.start(self.system)
        self._checker = PlacementChecker("The policy", self.system, binding)
        self.has_own_rewards = reward != "team"
        self._harm: dict[int, dict[int, float]] = {}  # of each task's stages, as last placed
        self._steps, self._most_steps = 0, most_steps
        self.forecast: float | None = None
        self.turn: Turn | None = None
        self._next_batch()

    def step(self, actions: Ints) -> Feedback:
        """Take an action for each seat."""
        simulation, tasks = self._simulation, self.tasks
        assert tasks is not None
        self._steps += 1
        if self._steps == self._most_steps:
            simulation.arrivals.stop()
        self.turn = self.seating.choose(actions)
        if self.turn is not None:
            return _NOTHING
        placement = self.seating.placement()
        if self.reward == "marginal":
            self._note_charges()
        simulation.place(self._checker.orders(placement, tasks))
        self._next_batch()
        finished = simulation.take_finished()
        feedback = _NOTHING if finished is None else self._feedback(finished)
        if simulation.has_batteries and (unmade := simulation.take_unmade(finished)):
            return feedback._replace(team=feedback.team + self._reward_for(unmade))
        return feedback

    def close(self) -> None:
        self._simulation.close()

    def run(self) -> Run:
        if self.turn is not None:
            raise InputError("The episode isn't over yet. Step it until it is truncated.")
        return finished_run(self._simulation, self._sink, "environment")

    def _next_batch(self) -> None:
        self.tasks = tasks = self._simulation.next_batch(self._interface.one_at_a_time)
        if tasks is None:
            compiled.warn_if_slow(self._simulation.arrivals.count)
        else:
            self.turn = self.seating.open(tasks)

    def _note_charges(self) -> None:
        tasks, (harm, expected) = self.seating.tasks, self.seating.charges()
        for index, task in enumerate(tasks.id.tolist()):
            (stages := self._harm.setdefault(task, {}))[tasks.stage_at(index)] = harm[index]
        if expected:
            self.forecast = -expected[0] - sum(stages.values())

    def _reward_for(self, unmade: Finished) -> float:
        """Each counts in full as a dropped task, or else it would pay to empty a battery."""
        if callable(self.reward):
            return float(own_rewards(self.reward, unmade).sum())
        if self.reward != "penalised":
            return -float(unmade.cost.sum())
        penalty = _INTERRUPTION_PENALTY + _DEADLINE_PENALTY
        return -float((_DELAY_SCALE * unmade.deadline_s + penalty).sum())

    def _feedback(self, finished: Finished) -> Feedback:
        if callable(self.reward):
            return Feedback(0.0, finished, own_rewards(self.reward, finished))
        if self.reward == "team":
            return Feedback(-finished.cost.sum() / len(finished), finished, _NOTHING.own)
        if self.reward == "marginal":
            self.seating.note(finished)
            harm = [sum(self._harm.pop(task, {}).values()) for task in finished.task.tolist()]
            return Feedback(0.0, finished, -(finished.cost + harm))
        dropped = finished.outcome == codes.DROPPED
        delay_s = np.where(dropped, finished.deadline_s, finished.delay_s)
        # A drop is penalised as a fallback is, or else it would pay to let one run out of time.
        interrupted = dropped | (finished.outcome == codes.FELL_BACK)
        penalty = _INTERRUPTION_PENALTY * interrupted + _DEADLINE_PENALTY * ~finished.on_time
        return Feedback(-_DELAY_SCALE * delay_s.mean(), finished, -penalty.astype(float))
