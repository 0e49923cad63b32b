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
    """Steps of several environments, each environment's in order of time.

    `actions`, `rewards` and `stale_chances` are shaped (steps, seats), and `continues` (steps,).
    """

    seen: Seen
    actions: Tensor
    rewards: Tensor
    following: Seen  # empty unless later rewards count
    continues: Tensor  # whether the next entry is this step's successor
    stale_chances: Tensor  # of each action when it was taken, if that was before the last update

    def select(self, steps: Tensor) -> "Batch":
        """Return the batch of the steps with those indices."""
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
    chances: Array
    rollout: int
    rewards: Array
    awaited: int  # tasks of this step whose own reward is still to come
    following: Sight | None = None
    is_last: bool = False


class _Seat(NamedTuple):
    """Where a task's reward goes. It counts from the task's least cost, in units of `scale`."""

    step: _Step
    number: int
    least: float = 0.0
    scale: float = 1.0


class _Player:
    """One environment. A task's own reward goes back to each seat that has placed it."""

    sight: Sight

    def __init__(self, start: Callable[[], Episode], interface: Interface, history: int) -> None:
        self._start, self._interface, self._history = start, interface, history
        self.steps: list[_Step] = []
        self._seats_of: dict[int, list[_Seat]] = {}  # for its stages or attempts
        self._begin()

    def play(self, actions: Array, chances: Array, rollout: int, costs: list[float]) -> None:
        episode = self._episode
        step = _Step(
            self.sight, actions, chances, rollout, np.zeros(len(actions), dtype=np.float32), 0
        )
        self.steps.append(step)
        if episode.has_own_rewards:
            self._await_rewards(step)
        team, finished, own = episode.step(actions)
        if team:
            step.rewards += team
        if finished is not None:
            costs += finished.cost.tolist()
            if self._seats_of:
                self._credit(finished.task.tolist(), own.tolist())
        if episode.turn:
            step.following = self.sight = self._memory.see(episode.turn)
        else:
            # A time limit is no end of the work, so the value goes on from where it was.
            step.following, step.is_last = step.sight, True
            episode.close()
            self._begin()

    def take_complete(self, in_order: bool) -> list[_Step]:
        """Those whose rewards are known. `in_order` keeps back all that follow one that waits."""
        count = len(self.steps)
        if in_order:
            count = next((n for n, step in enumerate(self.steps) if step.awaited), count)
        complete = [step for step in self.steps[:count] if not step.awaited]
        self.steps[:count] = [step for step in self.steps[:count] if step.awaited]
        if complete:
            complete[-1].is_last = True
        return complete

    def _await_rewards(self, step: _Step) -> None:
        turn, seating = self._episode.turn, self._episode.seating
        assert turn
        step.awaited, ids = len(turn.seats), seating.tasks.id
        # A task's best option costs what it does whatever is chosen, and would only be noise.
        is_relative = self._episode.reward == "marginal"
        for row, seat in zip(turn.tasks.tolist(), turn.seats.tolist(), strict=True):
            own = _Seat(step, seat, *(seating.baseline(seat, row) if is_relative else ()))
            self._seats_of.setdefault(ids.item(row), []).append(own)

    def _credit(self, tasks: list[int], rewards: list[float]) -> None:
        for task, reward in zip(tasks, rewards, strict=True):
            for step, seat, least, scale in self._seats_of.pop(task, ()):  # none, if never offered
                step.rewards[seat] += (reward + least) / scale
                step.awaited -= 1

    def _begin(self) -> None:
        self._episode = self._start()
        assert self._episode.turn
        self._memory = Memory(self._interface, self._history)
        self.sight = self._memory.see(self._episode.turn)


class Rollouts:
    """Plays `envs` episodes side by side, and calls `start` for a new one whenever one ends."""

    def __init__(
        self,
        start: Callable[[], Episode],
        interface: Interface,
        envs: int,
        history: int,
        device: torch.device,
    ) -> None:
        self._players = [_Player(start, interface, history) for _ in range(envs)]
        self._device, self._count = device, 0
        self.costs: list[float] = []  # of the tasks that have ended. Whoever reads it clears it

    def collect(
        self, act: Callable[[Seen], tuple[Tensor, Tensor]], rounds: int, with_following: bool
    ) -> Batch | None:
        """Step each environment `rounds` times, and return the steps whose rewards are known."""
        self._count += 1
        for _ in range(rounds):
            with torch.inference_mode():
                played = act(stack([player.sight for player in self._players], self._device))
            actions, chances = (part.cpu().numpy() for part in played)
            for number, player in enumerate(self._players):
                player.play(actions[number], chances[number], self._count, self.costs)
        steps = [step for player in self._players for step in player.take_complete(with_following)]
        if not steps:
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
            tensor([s.chances if s.rollout < self._count else 0 * s.chances for s in steps]),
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
        if (count := len(batch.actions)) > self._capacity:
            batch = batch.select(torch.arange(count - self._capacity, count))
        places = (self._added + torch.arange(len(batch.actions))) % self._capacity
        map_tensors(
            lambda ring, new: ring.index_put_((places[: len(new)],), new), self._ring, batch
        )
        self._added += len(places)

    def sample(self, steps: int) -> Batch:
        assert self._ring
        return self._ring.select(torch.randint(min(self._added, self._capacity), (steps,)))
