"""The PettingZoo environment, and its centralised view for Gymnasium."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .._plumbing.arrays import Array, Bools, Ints
from .._plumbing.errors import InputError, require_extra
from ..api.control import Process
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..engine.runner import checked_seed
from ..scenario import Scenario, as_scenario
from ..trace.recorder import Trace
from ..trace.run import Run
from .episode import Episode, Reward
from .interface import Agents, Interface, Observation, Turn

require_extra("learn", "pettingzoo", "gymnasium")

import gymnasium  # noqa: E402
import pettingzoo  # noqa: E402
from gymnasium import spaces  # noqa: E402

ScenarioSource = Scenario | str | os.PathLike[str]
_BOUND = np.finfo(np.float32).max


def _box(size: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, (size,), np.float32)


class Game:
    """What both environments do: start episodes, check actions and hand out rewards."""

    def __init__(
        self,
        scenario: ScenarioSource,
        *,
        agents: Agents | None = None,
        observation: Observation = "paper",
        reward: Reward = "team",
        max_tasks: int | None = None,
        trace: Trace = "none",
        low_queue_to_cloud: bool = False,
        processes: Sequence[Process | str] = (),
    ) -> None:
        self.scenario = as_scenario(scenario).with_processes(processes)
        self.interface = interface = Interface.of(self.scenario, agents, observation, max_tasks)
        self._options = reward, trace, low_queue_to_cloud
        self._seeds: np.random.Generator | None = None
        self._choices = frozenset(range(interface.choices))
        nobody = np.empty(0, dtype=np.int64)
        self._empty = interface.seat(
            np.empty((0, interface.features)),
            np.empty((0, interface.choices), bool),
            nobody,
            nobody,
        )
        self.episode = Episode(self.scenario, self.scenario.seed, interface, *self._options)
        self.turn: Turn = self.episode.turn or self._empty
        self.over = False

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
        self.episode = Episode(self.scenario, int(seed), self.interface, *self._options)
        self.turn, self.over = self.episode.turn or self._empty, False

    def step(self, actions: Ints) -> tuple[float, Array]:
        """The team's reward and each agent's own. After the last step `turn` keeps its values."""
        if self.over:
            raise InputError("The episode is over. Call reset().")
        if self.episode.turn is None:  # a run without tasks
            self.over = True
            return 0.0, np.zeros(self.interface.agent_count)
        taken = actions[self.turn.seats]
        if taken.dtype.kind not in "iu" or not self._choices.issuperset(taken.tolist()):
            raise InputError(
                f"The actions {taken.tolist()} must be whole numbers from 0 to "
                f"{self.interface.choices - 1}."
            )
        team, _, owners, own, _ = self.episode.step(actions)
        # The work goes on past the time limit, so the last rows stand in for the next ones.
        self.turn, self.over = self.episode.turn or self.turn, self.episode.turn is None
        return float(team), np.bincount(owners, own, self.interface.agent_count)


class _Shared:
    """What both environments let a policy look at, beyond their spaces."""

    _game: Game

    @property
    def interface(self) -> Interface:
        return self._game.interface

    @property
    def system(self) -> SystemView:
        return self._game.episode.system

    @property
    def tasks(self) -> Tasks | None:
        """The batch that is being decided."""
        return self._game.episode.tasks

    @property
    def replaced_actions(self) -> int:
        """How many of this episode's actions would have been an error, and were replaced."""
        return self._game.episode.replaced

    def run(self) -> Run:
        """The finished episode, with the tables of the `trace` option."""
        return self._game.episode.run()


class ParallelEnv(_Shared, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Each agent chooses once for each of its tasks. docs/learning.md describes the spaces."""

    metadata: ClassVar = {"name": "desim_v0", "render_modes": []}
    render_mode = None

    def __init__(self, scenario: ScenarioSource, **options: Any) -> None:
        self._game = game = Game(scenario, **options)
        interface, system = game.interface, game.episode.system
        names = system.device_names if interface.agents == "device" else system.server_names
        self.possible_agents = list(names)
        self.agents: list[str] = []
        rows, choices = interface.rows, interface.choices
        self.observation_spaces = {name: _box(rows * interface.features) for name in names}
        self.action_spaces = {
            name: spaces.Discrete(choices) if rows == 1 else spaces.MultiDiscrete([choices] * rows)
            for name in names
        }
        self.state_space = _box(interface.seats * interface.features)
        self._flags = {flag: dict.fromkeys(names, flag) for flag in (False, True)}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        return self._game.turn.observations.flatten()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        self._game.reset(seed)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        game, names = self._game, self.possible_agents
        if not self.agents:
            raise InputError("No episode is under way. Call reset().")
        try:
            chosen = np.array([actions[name] for name in names]).reshape(game.interface.seats)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"Each agent must give {game.interface.rows} action(s), one a row ({error!r})."
            ) from None
        team, own = game.step(chosen)
        if game.over:
            self.agents = []
        rewards = dict(zip(names, (own + team).tolist(), strict=True))
        terminated, truncated = self._flags[False].copy(), self._flags[game.over].copy()
        return self._observations(), rewards, terminated, truncated, self._infos()

    def _observations(self) -> dict[str, Array]:
        rows = self._game.turn.observations.reshape(len(self.possible_agents), -1)
        return dict(zip(self.possible_agents, rows, strict=False))

    def _infos(self) -> dict[str, dict[str, Any]]:
        masks: Any = self._game.turn.masks.view(np.int8)
        if (rows := self.interface.rows) > 1:
            masks = map(tuple, masks.reshape(-1, rows, masks.shape[1]))
        return {
            name: {"action_mask": mask}
            for name, mask in zip(self.possible_agents, masks, strict=False)
        }


class CentralEnv(_Shared, gymnasium.Env[Array, Array]):
    """One controller that sees the global state and acts for every seat."""

    def __init__(self, scenario: ScenarioSource, **options: Any) -> None:
        self._game = Game(scenario, **options)
        interface = self._game.interface
        self.observation_space = _box(interface.seats * interface.features)
        self.action_space = spaces.MultiDiscrete([interface.choices] * interface.seats)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.reset(seed)
        return self._game.turn.observations.flatten(), self._info()

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game = self._game
        if np.shape(action) != self.action_space.shape:
            raise InputError(f"Give {game.interface.seats} actions, not {np.shape(action)}.")
        team, own = game.step(np.asarray(action))
        return (
            game.turn.observations.flatten(),
            team + float(own.sum()),
            False,
            game.over,
            self._info(),
        )

    def action_masks(self) -> Bools:
        """All seats' masks in one row, as maskable trainers expect."""
        return self._game.turn.masks.flatten()

    def _info(self) -> dict[str, Any]:
        return {"action_mask": tuple(self._game.turn.masks.view(np.int8))}


def parallel_env(scenario: ScenarioSource, **options: Any) -> ParallelEnv:
    """A PettingZoo ParallelEnv that steps the engine. The options are those of `Game`."""
    return ParallelEnv(scenario, **options)


def gym_env(scenario: ScenarioSource, **options: Any) -> CentralEnv:
    """The same environment as one Gymnasium agent sees it."""
    return CentralEnv(scenario, **options)
