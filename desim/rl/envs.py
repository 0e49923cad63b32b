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
        """The agents, the shapes of their spaces, and in its `actions` what each action does."""
        return self._game.interface

    @property
    def system(self) -> SystemView:
        """The present episode's system, as a scheduler sees it."""
        return self._game.episode.system

    @property
    def tasks(self) -> Tasks | None:
        """The batch that is being decided, or None once the episode is over."""
        return self._game.episode.tasks

    @property
    def replaced_actions(self) -> int:
        """How many of this episode's actions would have been an error, and were replaced."""
        return self._game.episode.seating.replaced

    def run(self) -> Run:
        """Return the episode with the tables of `trace`, or raise InputError if it isn't over."""
        return self._game.episode.run()

    def _scheduler(self, act: Callable[..., Ints], needs_the_same_agents: bool) -> Scheduler:
        game = self._game
        policy = Policy(game.interface, act, needs_the_same_agents)
        vars(policy).update(game.scheduler_options)
        return policy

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
    """A PettingZoo environment, in which each agent chooses once for each of its tasks."""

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
        """Return the Box of an agent's rows, flattened."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return a MultiDiscrete with an action for each row, or a Discrete if there is one."""
        return self.action_spaces[agent]

    def state(self) -> Array:
        """Return all agents' observations in one row."""
        return self._game.turn.observations.flatten()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        """Begin an episode, and return each agent's observation and its info, with `action_mask`.

        A seed gives the tasks that `simulate` gives for it, and fixes the episodes that follow.
        There are no `options`.
        """
        self._game.reset(seed)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Take every agent's action, and run until the next decision is due.

        It returns dicts by agent of observations, rewards, terminations, truncations and infos. An
        episode ends by truncation. It raises InputError if none is under way, or if an action is
        missing or outside its space. An action that its mask forbids is no error.
        """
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
        team = float(game.feedback.team)
        rewards = dict(zip(names, [reward + team for reward in own], strict=True))
        terminated, truncated = self._flags[False].copy(), self._flags[game.over].copy()
        return self._observations(), rewards, terminated, truncated, self._infos()

    def as_scheduler(self, predict: Predict | Mapping[str, Predict]) -> Scheduler:
        """Return a scheduler that asks `predict(observation, mask)` for each agent's action.

        Only agents that have a task are asked. For agents that don't share a policy, give a dict
        with a function for each. A run raises InputError if its scenario has other actions, or if
        `predict` returns anything but an action.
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
    """A Gymnasium environment whose one agent sees all rows, and acts for each of them."""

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
        """Begin an episode, and return the observation and the info, with `action_mask`.

        A seed gives the tasks that `simulate` gives for it, and fixes the episodes that follow.
        There are no `options`.
        """
        super().reset(seed=seed)
        self._game.reset(seed)
        return self._game.turn.observations.flatten(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take an action for each row, and run until the next decision is due.

        It returns the observation, the reward, False, whether the episode is over, and the info.
        It raises InputError after the end, or if the action is outside its space. An action that
        its mask forbids is no error.
        """
        game, actions = self._game, np.asarray(action)
        if actions.size != game.interface.seats or actions.ndim > 1:
            raise InputError(f"Give {game.interface.seats} action(s), not shape {actions.shape}.")
        reward = float(sum(game.step(actions.ravel())) + game.feedback.team)
        return game.turn.observations.flatten(), reward, False, game.over, self._info()

    def action_masks(self) -> Bools:
        """Return the masks of all rows in one row, as maskable trainers expect."""
        return self._game.turn.masks.flatten()

    def as_scheduler(self, predict: Predict) -> Scheduler:
        """Return a scheduler that asks `predict(observation, mask)` for each step's action.

        The mask is that of `action_masks`. A run raises InputError if its scenario has other agents
        or actions, or if `predict` returns anything but an action.
        """
        return self._scheduler(for_all(predict), True)

    def _info(self) -> dict[str, Any]:
        masks = self._game.turn.masks.view(np.int8)
        if self.interface.one_at_a_time:
            return {"action_mask": masks[0], **self._about_tasks()}
        return {"action_mask": tuple(masks)}


def parallel_env(scenario: ScenarioSource, **options: Any) -> ParallelEnv:
    """Return a PettingZoo ParallelEnv for a scenario, its name or its file.

    docs/environments.md describes the options:

    - `agents` is "device", "server" or "task", and `max_tasks` the rows of each agent.
    - `observation` is "paper", "rich", "estimates" or a function of the tasks and the system.
    - `reward` is "team", "penalised", "marginal" or a function of the tasks that have ended.
    - `clocks` and `powers` are the shares of a device's own that actions can set.
    - `trace` and `processes` are as in `simulate`, and `low_queue_to_cloud` as for a scheduler.

    A value that doesn't suit its option or the scenario raises InputError.
    """
    return ParallelEnv(scenario, **options)


def gym_env(scenario: ScenarioSource, **options: Any) -> CentralEnv:
    """Return `parallel_env` as a Gymnasium environment, with the same arguments.

    Its one agent sees all agents' rows, acts for all, and gets the team's reward plus each agent's
    own. With `agents="task"` a step decides one task, and the action is Discrete.
    """
    return CentralEnv(scenario, **options)
