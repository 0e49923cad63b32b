"""The PettingZoo environment, and its centralised view for Gymnasium."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from .._plumbing.arrays import Array, Bools, Ints
from .._plumbing.errors import InputError, require_extra, suggestion
from ..api.scheduler import Scheduler
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..trace.run import Run
from .game import Game, ScenarioSource
from .interface import Interface
from .policy import Policy, Predict, for_all, for_each

require_extra("learn", "pettingzoo", "gymnasium")

import gymnasium  # noqa: E402
import pettingzoo  # noqa: E402
from gymnasium import spaces  # noqa: E402

_BOUND = np.finfo(np.float32).max


def _box(size: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, (size,), np.float32)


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
        return self._game.episode.seating.replaced

    def run(self) -> Run:
        """The finished episode, with the tables of the `trace` option."""
        return self._game.episode.run()

    def _scheduler(self, act: Callable[..., Ints], needs_the_same_agents: bool) -> Scheduler:
        game = self._game
        return Policy(game.interface, act, game.low_queue_to_cloud, needs_the_same_agents)

    def _about_tasks(self) -> dict[str, Any]:
        """In tuples, since vector wrappers want an array to keep its shape."""
        game = self._game
        _, finished, own = game.feedback
        return {
            "task": game.offered,
            "decided": game.decided,
            "finished": () if finished is None else tuple(finished.task.tolist()),
            "finished_rewards": tuple(own.tolist()),
        }


class ParallelEnv(_Shared, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Each agent chooses once for each of its tasks. docs/environments.md describes the spaces."""

    metadata: ClassVar = {"name": "desim_v0", "render_modes": []}
    render_mode = None

    def __init__(self, scenario: ScenarioSource, **options: Any) -> None:
        self._game = game = Game(scenario, **options)
        interface = game.interface
        self.possible_agents = names = list(interface.agent_names(game.episode.system))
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
        own = game.step(chosen)
        if game.over:
            self.agents = []
        rewards = dict(zip(names, (own + game.feedback.team).tolist(), strict=True))
        terminated, truncated = self._flags[False].copy(), self._flags[game.over].copy()
        return self._observations(), rewards, terminated, truncated, self._infos()

    def as_scheduler(self, predict: Predict | Mapping[str, Predict]) -> Scheduler:
        """A scheduler that asks `predict(observation, mask)` for the action of each agent.

        For agents that don't share a policy, give a dict with a function for each.
        """
        if isinstance(predict, Mapping):
            for name in set(self.possible_agents) ^ predict.keys():
                problem = "has no function" if name not in predict else "is no agent"
                raise InputError(f"{name!r} {problem}. {suggestion(name, self.possible_agents)}")
            return self._scheduler(for_each([predict[n] for n in self.possible_agents]), True)
        return self._scheduler(for_each([predict]), False)

    def _observations(self) -> dict[str, Array]:
        rows = self._game.turn.observations.reshape(len(self.possible_agents), -1)
        return dict(zip(self.possible_agents, rows, strict=False))

    def _infos(self) -> dict[str, dict[str, Any]]:
        masks: Any = self._game.turn.masks.view(np.int8)
        if self.interface.one_at_a_time:
            return {self.possible_agents[0]: {"action_mask": masks[0], **self._about_tasks()}}
        if (rows := self.interface.rows) > 1:
            masks = map(tuple, masks.reshape(-1, rows, masks.shape[1]))
        return {
            name: {"action_mask": mask}
            for name, mask in zip(self.possible_agents, masks, strict=False)
        }


class CentralEnv(_Shared, gymnasium.Env[Array, Any]):
    """One controller that sees the global state and acts for every seat, or for one task."""

    def __init__(self, scenario: ScenarioSource, **options: Any) -> None:
        self._game = Game(scenario, **options)
        interface = self._game.interface
        self.observation_space = _box(interface.seats * interface.features)
        if interface.one_at_a_time:
            self.action_space = spaces.Discrete(interface.choices)
        else:
            self.action_space = spaces.MultiDiscrete([interface.choices] * interface.seats)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.reset(seed)
        return self._game.turn.observations.flatten(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game, actions = self._game, np.asarray(action)
        if actions.size != game.interface.seats or actions.ndim > 1:
            raise InputError(f"Give {game.interface.seats} action(s), not shape {actions.shape}.")
        reward = float(game.step(actions.ravel()).sum() + game.feedback.team)
        return game.turn.observations.flatten(), reward, False, game.over, self._info()

    def action_masks(self) -> Bools:
        """All seats' masks in one row, as maskable trainers expect."""
        return self._game.turn.masks.flatten()

    def as_scheduler(self, predict: Predict) -> Scheduler:
        """A scheduler that asks `predict(observation, mask)` for each step's action.

        The mask is that of `action_masks`.
        """
        return self._scheduler(for_all(predict), True)

    def _info(self) -> dict[str, Any]:
        masks = self._game.turn.masks.view(np.int8)
        if self.interface.one_at_a_time:
            return {"action_mask": masks[0], **self._about_tasks()}
        return {"action_mask": tuple(masks)}


def parallel_env(scenario: ScenarioSource, **options: Any) -> ParallelEnv:
    """A PettingZoo ParallelEnv that steps the engine. docs/environments.md lists the options."""
    return ParallelEnv(scenario, **options)


def gym_env(scenario: ScenarioSource, **options: Any) -> CentralEnv:
    """The same environment as one Gymnasium agent sees it."""
    return CentralEnv(scenario, **options)
