"""Plays episodes side by side, and turns what happened into batches of whole steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._plumbing.arrays import Array
from .. import Episode, Interface
from .memory import Memory, Sight, stack
from .networks import Seen


class Batch(NamedTuple):
    """Steps of several environments, each environment's in order of time."""

    seen: Seen
    actions: Tensor
    rewards: Tensor
    following: Seen  # empty unless later rewards count
    continues: Tensor  # whether the next entry is this step's successor

    def select(self, steps: Tensor) -> "Batch":
        return map_tensors(lambda tensor: tensor[steps] if len(tensor) else tensor, self)


def map_tensors(change: Callable[..., Tensor], *batches: Batch) -> Batch:
    def apply(*parts: Tensor | Seen) -> Tensor | Seen:
        if isinstance(parts[0], Seen):
            return Seen(*map(change, *parts))
        return change(*parts)

    return Batch._make(map(apply, *batches))


@dataclass(slots=True)
class _Step:
    sight: Sight
    actions: Array
    rewards: Array
    awaited: int  # tasks of this step whose own reward is still to come
    following: Sight | None = None
    is_last: bool = False


class _Player:
    """One environment. A task's own reward goes back to each seat that has placed it."""

    sight: Sight

    def __init__(self, start: Callable[[], Episode], interface: Interface, history: int) -> None:
        self._start, self._interface, self._history = start, interface, history
        self.steps: list[_Step] = []
        self._seats_of: dict[int, list[tuple[_Step, int]]] = {}  # for its stages or attempts
        self._begin()

    def play(self, actions: Array, costs: list[float]) -> None:
        episode = self._episode
        turn, tasks = episode.turn, episode.tasks
        assert turn and tasks
        step = _Step(self.sight, actions, np.zeros(len(actions), dtype=np.float32), 0)
        self.steps.append(step)
        if episode.has_own_rewards:
            step.awaited = len(turn.seats)
            for task, seat in zip(tasks.id[turn.tasks].tolist(), turn.seats.tolist(), strict=True):
                self._seats_of.setdefault(task, []).append((step, seat))
        feedback = episode.step(actions)
        step.rewards += feedback.team
        if self._seats_of:
            self._credit(feedback.tasks.tolist(), feedback.own.tolist())
        costs += feedback.costs.tolist()
        if episode.turn:
            step.following = self.sight = self._memory.see(episode.turn)
        else:
            # A time limit is no end of the work, so the value goes on from where it was.
            step.following, step.is_last = step.sight, True
            episode.close()
            self._begin()

    def _credit(self, tasks: list[int], rewards: list[float]) -> None:
        for task, reward in zip(tasks, rewards, strict=True):
            for origin, seat in self._seats_of.pop(task, ()):  # none, if it was never offered
                origin.rewards[seat] += reward
                origin.awaited -= 1

    def take_complete(self) -> list[_Step]:
        count = next((n for n, step in enumerate(self.steps) if step.awaited), len(self.steps))
        complete, self.steps = self.steps[:count], self.steps[count:]
        if complete:
            complete[-1].is_last = True
        return complete

    def _begin(self) -> None:
        self._episode = self._start()
        assert self._episode.turn
        self._memory = Memory(self._interface, self._history)
        self.sight = self._memory.see(self._episode.turn)


class Rollouts:
    def __init__(
        self,
        start: Callable[[], Episode],
        interface: Interface,
        envs: int,
        history: int,
        device: torch.device,
    ) -> None:
        self._players = [_Player(start, interface, history) for _ in range(envs)]
        self._device = device
        self.costs: list[float] = []  # of the tasks that have ended. Whoever reads it clears it

    def collect(
        self, act: Callable[[Seen], Tensor], rounds: int, with_following: bool
    ) -> Batch | None:
        """Step each environment `rounds` times, and return the steps whose rewards are known."""
        for _ in range(rounds):
            with torch.inference_mode():
                actions = act(stack([player.sight for player in self._players], self._device))
            for player, own in zip(self._players, actions.cpu().numpy(), strict=True):
                player.play(own, self.costs)
        if not (steps := [step for player in self._players for step in player.take_complete()]):
            return None

        def tensor(values: object) -> Tensor:
            return torch.from_numpy(np.array(values)).to(self._device)

        following = [step.following for step in steps if step.following and with_following]
        return Batch(
            stack([step.sight for step in steps], self._device),
            tensor([step.actions for step in steps]),
            tensor([step.rewards for step in steps]),
            stack(following, self._device) if following else Seen(*[tensor([])] * 4),
            tensor([not step.is_last for step in steps]),
        )


class Replay:
    """The latest steps, in a ring."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._ring: Batch | None = None

    def add(self, batch: Batch) -> None:
        if self._ring is None:
            self._ring = map_tensors(
                lambda t: t.new_empty(self._capacity * bool(len(t)), *t.shape[1:]), batch
            )
        places = (self._added + torch.arange(len(batch.actions))) % self._capacity
        map_tensors(
            lambda ring, new: ring.index_put_((places[: len(new)],), new), self._ring, batch
        )
        self._added += len(places)

    def sample(self, steps: int) -> Batch:
        assert self._ring
        return self._ring.select(torch.randint(min(self._added, self._capacity), (steps,)))
