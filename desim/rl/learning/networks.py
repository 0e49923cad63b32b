"""The networks. Each takes rows shaped (steps, seats, features) and answers for each seat."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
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
    """What the agents see in a number of steps.

    `rows` is shaped (steps, seats, features), `masks` (steps, seats, actions) and `taken` (steps,
    seats). An empty seat has a row of zeros, and is false in `taken`.
    """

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
        """Each feature's deviation, which is at least 0.01."""
        return (self.variance + 1e-4).sqrt()

    def update(self, samples: Tensor) -> None:
        """Count `samples`, shaped (samples, features), in the mean and the deviation."""
        self.count += len(samples)
        share, mean = len(samples) / self.count, samples.mean(0)
        shift, variance = mean - self.mean, (samples - mean).square().mean(0)
        self.mean += share * shift
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())

    def forward(self, values: Tensor) -> Tensor:
        """Return the values in deviations from the mean, from -8 to 8."""
        return ((values - self.mean) / self.scale).clamp_(-8, 8)

    def of_seats(self, rows: Tensor, taken: Tensor) -> Tensor:
        """Return the rows standardised, with zeros still in the seats that aren't `taken`."""
        return self.forward(rows) * taken[..., None]

    def restore(self, values: Tensor) -> Tensor:
        """Return standardised values in their own units again."""
        return values * self.scale + self.mean


class Unchanged(Standardiser):
    """Stands in for an actor's `standardise`, and leaves all features as they are.

    It suits those that lie between 0 and 1 already, and must read the same in every position.
    """

    def update(self, samples: Tensor) -> None:
        pass

    def forward(self, values: Tensor) -> Tensor:
        return values

    def of_seats(self, rows: Tensor, taken: Tensor) -> Tensor:
        return rows


class Mlp(nn.Module):
    """Linear layers of the given `sizes`, from the inputs to the outputs, with ReLU between them.

    With `copies`, each of so many agents has its own weights, and all run as one batched product.
    The last layer's first weights are scaled by `last_gain`, so that by default all outputs start
    near 0.
    """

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
        """Return each row's outputs. With `taken`, shared weights skip empty seats and give 0."""
        if self._copies > 1:
            by_agent = rows.unflatten(1, (self._copies, -1)).transpose(0, 1)
            answers = self._apply_layers(by_agent.flatten(1, 2))
            return torch.unflatten(answers, 1, (len(rows), -1)).transpose(0, 1).flatten(1, 2)
        if taken is None or taken.numel() == 1 or taken.all():
            if rows.dim() == 3 and rows.shape[0] == 1:  # a lone step has the layers' shape already
                return self._apply_layers(rows)
            return self._apply_layers(rows.reshape(1, -1, rows.shape[-1])).view(
                *rows.shape[:-1], -1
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
        """Return the outputs of each seat that is `taken`, and zeros for the others."""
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
        """Return a score for each option in each row, and 0 for one that doesn't exist."""
        if rows.shape[0] == 1:  # in a lone step, scoring them all is quicker than picking them out
            pairs = rows.index_select(-1, _pair_columns(rows.shape[-1], rows.device))
            scores = self._score(pairs.view(1, -1, TASK_FEATURES + OPTION_FEATURES))
            return scores.view(*rows.shape[:-1], -1) * rows[..., TASK_FEATURES::OPTION_FEATURES]
        options = rows[..., TASK_FEATURES:].unflatten(-1, (-1, OPTION_FEATURES))
        exists = options[..., 0].nonzero(as_tuple=True)
        pairs = torch.cat([rows[..., :TASK_FEATURES][exists[:-1]], options[exists]], -1)
        return rows.new_zeros(options.shape[:-1]).index_put_(exists, self._score(pairs)[:, 0])

    def _score(self, pairs: Tensor) -> Tensor:
        # Centred and spread, since all features lie between 0 and 1.
        return self.mlp.forward(pairs.sub_(0.4).mul_(3))


@cache
def _pair_columns(width: int, device: torch.device) -> Tensor:
    """For each option of a row, the columns of the task's features and then of its own."""
    columns = [
        [*range(TASK_FEATURES), *range(first, first + OPTION_FEATURES)]
        for first in range(TASK_FEATURES, width, OPTION_FEATURES)
    ]
    with torch.inference_mode(False):  # so that training can use it too
        return torch.tensor(columns, device=device).flatten()


class PlaceScores(nn.Module):
    """Scores each action by the `estimates` of the places that it uses."""

    shares: Tensor

    def __init__(self, interface: Interface) -> None:
        super().__init__()
        self.scorer = OptionScorer([32])
        shares = torch.tensor(interface.actions.shares, dtype=torch.float)
        self.register_buffer("shares", shares, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        """Return for each action the scores of its places, weighted by its shares on them."""
        scores: Tensor = self.scorer(rows) @ self.shares
        return scores


def dueling(outputs: Tensor) -> Tensor:
    """Return each action's value as the sum of the first output and one of the others.

    Values that have such a part in common are learned far sooner.
    """
    return outputs[..., :1] + outputs[..., 1:]


class Actor(nn.Module):
    """Scores each action of each seat. It is all of a policy that is saved.

    A subclass defines `scores`, and sets `history` if it is to see an agent's earlier steps.
    With the `estimates` observation, `Learned` gives it `places`, whose scores add to its own.
    """

    history = 0  # the number of steps that it remembers

    def __init__(self, features: int) -> None:
        super().__init__()
        self.standardise = Standardiser(features)
        self.places: PlaceScores | None = None

    def scores(self, seen: Seen) -> Tensor:
        """Return the scores, shaped (steps, seats, actions), from what `prepare` has returned."""
        raise NotImplementedError

    def prepare(self, seen: Seen) -> Seen:
        """Return what is seen with its rows standardised, as `forward` needs it."""
        return Seen(self.standardise.of_seats(seen.rows, seen.taken), *seen[1:])

    def forward(self, seen: Seen) -> Tensor:
        """Return the scores of what is prepared, with `MASKED` for each forbidden action."""
        scores = self.scores(seen)
        if self.places is not None:
            scores = scores + self.places(seen.rows)
        return scores.where(seen.masks, MASKED)


class RowActor(Actor):
    """Scores a task's `choices` actions from its own row alone, with `copies` of an `Mlp`."""

    def __init__(self, features: int, hidden: Sequence[int], choices: int, copies: int) -> None:
        super().__init__(features)
        self.mlp = Mlp([features, *hidden, choices], copies)

    def scores(self, seen: Seen) -> Tensor:
        scores: Tensor = self.mlp(seen.rows, seen.taken)
        return scores
