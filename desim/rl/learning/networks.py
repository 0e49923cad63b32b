"""The networks. Each takes rows shaped (steps, seats, features) and answers for each seat."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...api.appraisal import OPTION_FEATURES, TASK_FEATURES
from .. import Interface

MASKED = -1e9  # finite, so that a masked action's entropy is 0 and not NaN
_generator_in_use = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, which on a busy machine cost 50-fold."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def own_generator() -> Iterator[None]:
    """Torch has one generator for the whole process. Threads take turns, and leave it as it was."""
    with _generator_in_use, torch.random.fork_rng([]):
        yield


class Seen(NamedTuple):
    """What the agents see in a number of steps. Empty seats have zeros, and `taken` is false."""

    rows: Tensor
    masks: Tensor
    taken: Tensor
    history: Tensor  # (steps, agents, past steps, features + rows), if the actor keeps any


class Standardiser(nn.Module):
    """Shifts and scales each feature by its running mean and deviation."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    @property
    def scale(self) -> Tensor:
        return (self.variance + 1e-4).sqrt()

    def update(self, samples: Tensor) -> None:
        self.count += len(samples)
        share, mean = len(samples) / self.count, samples.mean(0)
        shift, variance = mean - self.mean, (samples - mean).square().mean(0)
        self.mean += share * shift
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.scale).clamp_(-8, 8)

    def restore(self, values: Tensor) -> Tensor:
        return values * self.scale + self.mean


class Unchanged(Standardiser):
    """For features that lie between 0 and 1 already, and must read the same in every position."""

    def update(self, samples: Tensor) -> None:
        pass

    def forward(self, values: Tensor) -> Tensor:
        return values


class Mlp(nn.Module):
    """With `copies`, each agent has its own weights, and all run as one batched product."""

    def __init__(self, sizes: Sequence[int], copies: int = 1, last_gain: float = 0.01) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for layer, (inputs, outputs) in enumerate(pairwise(sizes), 2):
            gain = last_gain if layer == len(sizes) else math.sqrt(2)
            self.weights.append(torch.randn(copies, inputs, outputs) * gain / math.sqrt(inputs))
            self.biases.append(torch.zeros(copies, 1, outputs))
        self._copies = copies
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, rows: Tensor, taken: Tensor | None = None) -> Tensor:
        """`taken` lets shared weights skip the empty seats, whose answers are then 0."""
        if self._copies > 1:
            by_agent = rows.unflatten(1, (self._copies, -1)).transpose(0, 1)
            answers = self._apply_layers(by_agent.flatten(1, 2))
            return torch.unflatten(answers, 1, (len(rows), -1)).transpose(0, 1).flatten(1, 2)
        if taken is None or taken.all():
            return torch.unflatten(
                self._apply_layers(rows.flatten(0, -2)[None])[0], 0, rows.shape[:-1]
            )
        answers = self.forward(rows[taken])
        return answers.new_zeros(*taken.shape, *answers.shape[1:]).index_put((taken,), answers)

    def _apply_layers(self, values: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(self._layers):
            values = torch.baddbmm(bias, values.relu_() if layer else values, weight)
        return values


class Pooled(nn.Module):
    """Answers for each seat from its own row and a summary of all rows: a centralised network."""

    def __init__(self, features: int, hidden: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.embed = Mlp([features, 32], last_gain=math.sqrt(2))
        self.head = Mlp([features + 32, *hidden, outputs])

    def forward(self, rows: Tensor, taken: Tensor) -> Tensor:
        embedded = self.embed(rows, taken).relu()
        summary = embedded.sum(1, keepdim=True) / taken.sum(1).clamp(min=1)[:, None, None]
        answers: Tensor = self.head(torch.cat([rows, summary.expand_as(embedded)], -1), taken)
        return answers


class OptionScorer(nn.Module):
    """Scores each option in a row of the `estimates` observation, with the same weights for all.

    So what it learns of one server holds for every other.
    """

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        self.mlp = Mlp([TASK_FEATURES + OPTION_FEATURES, *hidden, 1])

    def forward(self, rows: Tensor) -> Tensor:
        options = rows[..., TASK_FEATURES:].unflatten(-1, (-1, OPTION_FEATURES))
        exists = options[..., 0].nonzero(as_tuple=True)
        pairs = torch.cat([rows[..., :TASK_FEATURES][exists[:-1]], options[exists]], -1)
        # Centred and spread, since all features lie between 0 and 1.
        scores = self.mlp(pairs.sub_(0.4).mul_(3))[:, 0]
        return rows.new_zeros(options.shape[:-1]).index_put_(exists, scores)


class PlaceScores(nn.Module):
    """Scores each action by the `estimates` of the places that it uses."""

    shares: Tensor

    def __init__(self, interface: Interface) -> None:
        super().__init__()
        self.scorer = OptionScorer([32])
        shares = torch.tensor(interface.actions.shares, dtype=torch.float)
        self.register_buffer("shares", shares, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        scores: Tensor = self.scorer(rows) @ self.shares
        return scores


def dueling(outputs: Tensor) -> Tensor:
    """Values of actions from one output that they share and one each, which learns far sooner."""
    return outputs[..., :1] + outputs[..., 1:]


class Actor(nn.Module):
    """Scores each action of each seat. It is all of a policy that is saved.

    With the `estimates` observation, `Learned` gives it `places`, whose scores add to its own.
    """

    history = 0  # the number of steps that it remembers

    def __init__(self, features: int) -> None:
        super().__init__()
        self.standardise = Standardiser(features)
        self.places: PlaceScores | None = None

    def scores(self, seen: Seen) -> Tensor:
        """The scores, from rows that are already standardised."""
        raise NotImplementedError

    def prepare(self, seen: Seen) -> Seen:
        return seen._replace(rows=self.standardise(seen.rows) * seen.taken[..., None])

    def forward(self, seen: Seen) -> Tensor:
        scores = self.scores(seen)
        if self.places is not None:
            scores = scores + self.places(seen.rows)
        return scores.masked_fill(~seen.masks, MASKED)


class RowActor(Actor):
    """Looks at each task's own row alone."""

    def __init__(self, features: int, hidden: Sequence[int], choices: int, copies: int) -> None:
        super().__init__(features)
        self.mlp = Mlp([features, *hidden, choices], copies)

    def scores(self, seen: Seen) -> Tensor:
        scores: Tensor = self.mlp(seen.rows, seen.taken)
        return scores
