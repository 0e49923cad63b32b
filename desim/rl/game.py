"""What both environments do: start episodes, check actions and hand out rewards."""

import os
import pickle
from collections.abc import Sequence
from contextlib import nullcontext

import cloudpickle
import numpy as np

from .._plumbing.arrays import Ints
from .._plumbing.errors import InputError
from .._plumbing.garbage import fewer_collections
from ..api.control import Process
from ..engine.bindings import binding_in
from ..engine.runner import checked_seed
from ..scenario import Scenario, as_scenario
from ..trace.recorder import Trace
from .episode import Episode, Feedback, Reward
from .interface import Agents, Interface, Observation
from .own import Observe, OwnObservation, Score
from .seating import Turn

ScenarioSource = Scenario | str | os.PathLike[str]
_LARGE_STEP = 100  # tasks, from which on it pays to hold the garbage collector back
_AS_IT_IS = nullcontext()


class Game:
    """A copy goes on where this one stands, since it plays the episode's actions again."""

    turn: Turn
    over: bool
    offered: int  # the first task of the batch that is being decided, or -1

    def __init__(
        self,
        scenario: ScenarioSource,
        *,
        agents: Agents | None = None,
        observation: Observation | Observe | None = None,
        reward: Reward | Score | None = None,
        max_tasks: int | None = None,
        clocks: Sequence[float] = (1.0,),
        powers: Sequence[float] = (1.0,),
        trace: Trace = "none",
        low_queue_to_cloud: bool = False,
        processes: Sequence[Process | str] = (),
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError(
                f"render_mode is {render_mode!r}, and must be None. To watch an episode, pass "
                'trace="events", and give env.run() to desim.report.'
            )
        seen = observation or ("estimates" if agents == "task" else "paper")
        self.scenario = as_scenario(scenario).with_processes(processes)
        checked = OwnObservation(seen) if callable(seen) else seen
        self.interface = Interface.of(self.scenario, agents, checked, max_tasks, clocks, powers)
        self.scheduler_options = {"low_queue_to_cloud": low_queue_to_cloud}
        self._reward = reward or ("marginal" if agents == "task" else "team")
        self._trace = trace
        self._seeds: np.random.Generator | None = None
        self._choices = frozenset(range(self.interface.choices))
        self._begin(self.scenario.seed)

    def __getstate__(self) -> bytes:
        """By cloudpickle, since an observation or a reward is often a lambda."""
        kept = {k: v for k, v in vars(self).items() if k not in ("episode", "feedback")}
        return bytes(cloudpickle.dumps(kept))

    def __setstate__(self, pickled: bytes) -> None:
        vars(self).update(state := pickle.loads(pickled))
        self._begin(self._seed)
        for actions in state["_played"]:
            self.step(actions)

    def reset(self, seed: int | None) -> None:
        """A seed gives the run that `simulate` gives for it. Without one, a new seed is drawn.

        Such draws follow from the last seed that was given, or else from the system's entropy.
        """
        if seed is None:
            # Only now, so that copies of an environment that hasn't been reset differ too.
            self._seeds = self._seeds or np.random.default_rng()
            seed = int(self._seeds.integers(2**32, 2**62))
        else:
            self._seeds = np.random.default_rng(checked_seed(seed))
        self.episode.close()
        self._begin(int(seed))

    def step(self, actions: Ints) -> list[float]:
        """Each agent's own reward. The team's is in `feedback`, and the last `turn` stays."""
        if self.over:
            raise InputError("The episode is over. Call reset().")
        taken = actions[self.turn.seats]
        if taken.dtype.kind not in "iu" or not self._choices.issuperset(taken.tolist()):
            raise InputError(
                f"The actions {taken.tolist()} must be whole numbers from 0 to "
                f"{self.interface.choices - 1}."
            )
        self._played.append(actions.astype(self._action_type))
        episode, self.decided = self.episode, self.offered
        if episode.turn is not None:  # a run may have no tasks
            with fewer_collections() if len(taken) > _LARGE_STEP else _AS_IT_IS:
                self.feedback = episode.step(actions)
        # The work goes on past the time limit, so the last rows stand in for the next ones.
        self.turn, self.over = episode.turn or self.turn, episode.turn is None
        self.offered = self._first_task()
        return self._own_rewards()

    def _first_task(self) -> int:
        return -1 if self.episode.tasks is None else self.episode.tasks.id.item(0)

    @fewer_collections()
    def _begin(self, seed: int) -> None:
        interface, binding = self.interface, binding_in(self.scheduler_options)
        self.episode = Episode(self.scenario, seed, interface, self._reward, self._trace, binding)
        if not interface.features:
            raise InputError("No task arrives, so the observation's length can't be told.")
        self._seed, self._action_type = seed, np.min_scalar_type(interface.choices)
        self._played: list[Ints] = []
        self._advances: dict[int, float] = {}  # what unfinished tasks have been paid
        self.feedback, self.decided, self.over = Feedback(0.0, None, np.empty(0)), -1, False
        self.turn, self.offered = self.episode.turn or self._empty_turn(), self._first_task()

    def _empty_turn(self) -> Turn:
        rows = np.empty((0, self.interface.features))
        masks, nobody = np.empty((0, self.interface.choices), bool), np.empty(0, dtype=np.int64)
        return self.episode.seating.seat(rows, masks, nobody, nobody)

    def _own_rewards(self) -> list[float]:
        (_, finished, own), interface = self.feedback, self.interface
        if interface.one_at_a_time:
            return [self._advance() + self._settle()]
        if finished is None or not len(own):
            return [0.0] * interface.agent_count
        owners = finished.device if interface.agents == "device" else finished.home
        rewards: list[float] = np.bincount(owners, own, interface.agent_count).tolist()
        return rewards

    def _advance(self) -> float:
        """A decision is paid at once what it is expected to bring, so that it can be told apart."""
        if (forecast := self.episode.forecast) is None:
            return 0.0
        paid, self._advances[self.decided] = self._advances.get(self.decided, 0.0), forecast
        return forecast - paid

    def _settle(self) -> float:
        """A task that has ended gets the rest of its true reward."""
        if (finished := self.feedback.finished) is None:
            return 0.0
        paid = sum([self._advances.pop(task, 0.0) for task in finished.task.tolist()])
        return float(sum(self.feedback.own.tolist()) - paid)
