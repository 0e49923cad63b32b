"""One run of the engine, stepped turn by turn with arrays. Environments and training share it."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from .._plumbing.arrays import Floats, Ints
from .._plumbing.errors import InputError, suggestion
from ..api.placement import CLOUD
from ..engine import compiled
from ..engine.orders import PlacementChecker
from ..engine.runner import finished_run
from ..scenario import Scenario
from ..trace import codes
from ..trace.codes import LOW_QUEUE
from ..trace.finished import Finished
from ..trace.recorder import Sink, Trace
from ..trace.run import Run
from .interface import Interface, Turn
from .marginal import Harm
from .unmade import WatchedSimulation

Reward = Literal["team", "penalised", "marginal"]
REWARDS = get_args(Reward)

# I Eq. 31. The paper gives no size for the deadline's penalty.
_DELAY_SCALE, _INTERRUPTION_PENALTY, _DEADLINE_PENALTY = 100, 50, 1


class Feedback(NamedTuple):
    """Rewards for the tasks that ended since the last step: one for all, and one for each task."""

    team: float
    tasks: Ints
    owners: Ints
    own: Floats
    costs: Floats


_NOBODY = np.empty(0, np.int64)
_NOTHING = Feedback(0.0, _NOBODY, _NOBODY, np.empty(0), np.empty(0))


class Episode:
    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        interface: Interface,
        reward: Reward,
        trace: Trace = "none",
        low_queue_to_cloud: bool = False,
    ) -> None:
        if reward not in REWARDS:
            raise InputError(f"There is no reward {reward!r}. {suggestion(str(reward), REWARDS)}")
        self._interface, self._reward, self._sink = interface, reward, Sink(trace)
        self._simulation = WatchedSimulation(scenario, seed, self._sink)
        self.system = self._simulation.system
        self._checker = PlacementChecker("The policy", self.system, low_queue_to_cloud)
        self._low_queue_to_cloud = low_queue_to_cloud and bool(scenario.cloud)
        self.has_own_rewards = reward != "team"
        self._harm = Harm()
        self._harm_by_task: dict[int, dict[int, float]] = {}  # of each stage's last placement
        self.replaced = 0  # the actions that would have been an error
        self.turn: Turn | None = None
        self._next_batch()

    def step(self, actions: Ints) -> Feedback:
        """Take an action for each seat. Afterwards `turn` is the next one, or None at the end."""
        turn, tasks = self.turn, self.tasks
        assert turn is not None and tasks is not None
        self._chosen[turn.tasks] = actions[turn.seats]
        if self._turns:
            self.turn = self._turns.pop(0)
            return _NOTHING
        simulation, system = self._simulation, self.system
        decision = self._interface.decision(tasks, system, self._chosen)
        self.replaced += len(decision.replaced)
        if self._reward == "marginal":
            fractions = decision.fractions()
            if self._low_queue_to_cloud:
                low = np.flatnonzero(tasks.queue == LOW_QUEUE).tolist()
                fractions[:, [i for i in low if system.allows(tasks, i, CLOUD)]] = [[0], [0], [1]]
            harm = self._harm.of(tasks, system, decision.servers, fractions)
            rows = tasks.id.tolist(), tasks.stage.tolist(), harm.tolist()
            for task, stage, own in zip(*rows, strict=True):
                self._harm_by_task.setdefault(task, {})[stage] = own
        simulation.place(self._checker.orders(decision.placement(), tasks))
        self._next_batch()
        finished = simulation.take_finished()
        feedback = _NOTHING if finished is None else self._feedback(finished)
        if simulation.has_batteries and (unmade := simulation.take_unmade(finished)):
            return feedback._replace(team=feedback.team - self._charge_for(unmade))
        return feedback

    def close(self) -> None:
        self._simulation.close()

    def run(self) -> Run:
        if self.turn is not None:
            raise InputError("The episode isn't over yet. Step it until it is truncated.")
        return finished_run(self._simulation, self._sink, "environment")

    def _next_batch(self) -> None:
        self.tasks = tasks = self._simulation.next_batch()
        self.turn = None
        if tasks is None:
            compiled.warn_if_slow(self._simulation.arrivals.count)
        else:
            self.turn, *self._turns = self._interface.turns(tasks, self.system)
            self._chosen = np.zeros(len(tasks), dtype=np.int64)

    def _charge_for(self, unmade: Finished) -> float:
        """Each counts in full as a dropped task, or else it would pay to empty a battery."""
        if self._reward != "penalised":
            return float(unmade.cost.sum())
        penalty = _INTERRUPTION_PENALTY + _DEADLINE_PENALTY
        return float((_DELAY_SCALE * unmade.deadline_s + penalty).sum())

    def _feedback(self, finished: Finished) -> Feedback:
        cost = finished.cost
        if self._reward == "team":
            return Feedback(-cost.sum() / len(cost), _NOBODY, _NOBODY, _NOTHING.own, cost)
        ids = finished.task
        owners = finished.device if self._interface.agents == "device" else finished.home
        if self._reward == "marginal":
            self._harm.observe(finished)
            harm = [sum(self._harm_by_task.pop(task, {}).values()) for task in ids.tolist()]
            return Feedback(0.0, ids, owners, -(cost + harm), cost)
        dropped = finished.outcome == codes.DROPPED
        delay_s = np.where(dropped, finished.deadline_s, finished.delay_s)
        # A drop is penalised as a fallback is, or else it would pay to let one run out of time.
        interrupted = dropped | (finished.outcome == codes.FELL_BACK)
        penalty = _INTERRUPTION_PENALTY * interrupted + _DEADLINE_PENALTY * ~finished.on_time
        return Feedback(-_DELAY_SCALE * delay_s.mean(), ids, owners, -penalty.astype(float), cost)
