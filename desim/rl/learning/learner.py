"""What every algorithm's update has in common, and the actor-critic that four of them use."""

import copy
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor, nn

from .. import Interface
from .networks import Actor, Mlp, Pooled, Seen, Standardiser
from .rollouts import Batch, Replay
from .settings import Settings


class Learner(nn.Module):
    """Holds all that training changes, and so all that a checkpoint keeps.

    A subclass calls `add_optimiser` in its constructor, and defines `update`. `left` runs from 1 to
    0 over the training if the settings anneal, and scales the learning rates.
    """

    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__()
        self.actor, self.interface, self.settings = actor, interface, settings
        self.values = Standardiser(1)
        self.left = 1.0
        self.optimisers: dict[str, torch.optim.Adam] = {}
        self._rates: dict[str, float] = {}

    def explore(self, seen: Seen) -> tuple[Tensor, Tensor]:
        """Return an action for each seat, and the chance that it had. This samples the policy."""
        scores = self.actor(seen)
        actions = (scores + gumbel_noise(seen.masks)).argmax(-1)
        return actions, chosen(scores.softmax(-1), actions)

    def update(self, batch: Batch) -> None:
        """Learn from the steps whose rewards have become known."""
        raise NotImplementedError

    def prepare(self, batch: Batch) -> Batch:
        """Return the batch with its rows standardised, as the networks need them."""
        following = self.actor.prepare(batch.following) if self.settings.gamma else batch.following
        return batch._replace(seen=self.actor.prepare(batch.seen), following=following)

    def add_optimiser(self, name: str, network: nn.Module, rate: float) -> None:
        """Have `descend` train `network` under that name, with Adam at that learning rate."""
        self.optimisers[name] = torch.optim.Adam(network.parameters(), rate, eps=1e-5, fused=True)
        self._rates[name] = rate

    def descend(self, name: str, losses: Tensor, taken: Tensor) -> None:
        """Take one step of the named optimiser, on the mean loss of the seats that are taken.

        Both tensors are shaped (steps, seats). The gradient is clipped to a norm of 1.
        """
        optimiser = self.optimisers[name]
        (group,) = optimiser.param_groups
        group["lr"] = self._rates[name] * self.left
        optimiser.zero_grad()
        ((losses * taken).sum() / taken.sum()).backward(inputs=group["params"])
        nn.utils.clip_grad_norm_(group["params"], 1.0, foreach=True)
        optimiser.step()

    def standard_values(self, targets: Tensor, taken: Tensor) -> Tensor:
        """Count the targets of the seats that are taken in `values`, and standardise all by it."""
        self.values.update(targets[taken][:, None])
        standard: Tensor = self.values(targets)
        return standard


def gumbel_noise(like: Tensor) -> Tensor:
    """Return noise of that shape. Added to scores, their argmax is a sample of their softmax."""
    return -(-torch.rand(like.shape, device=like.device).clamp_(1e-12, 1 - 1e-7).log_()).log_()


def chosen(scores: Tensor, actions: Tensor) -> Tensor:
    """Return from each seat's scores the one of its action."""
    return scores.gather(-1, actions[..., None])[..., 0]


def mean_of_taken(values: Tensor, taken: Tensor) -> Tensor:
    """For each step, the mean over its seats."""
    return (values * taken).sum(1, keepdim=True) / taken.sum(1, keepdim=True)


class ActorCritic(Learner):
    """On-policy learning with a centralised critic. A subclass gives the policy's objective."""

    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__(actor, interface, settings)
        # A reward for each task needs a value for each. A team's reward needs one for the state.
        self._values_each_seat = settings.reward == "marginal"
        if self._values_each_seat:
            self.critic: nn.Module = Pooled(interface.features, settings.critic_hidden, 1)
        else:
            self.critic = Mlp([interface.seats * interface.features, *settings.critic_hidden, 1])
        self.add_optimiser("actor", actor, settings.actor_lr)
        self.add_optimiser("critic", self.critic, settings.critic_lr)

    def objective(self, log_ratio: Tensor, advantages: Tensor) -> Tensor:
        """Return what to maximise, given the log of each action's probability over its old one."""
        raise NotImplementedError

    def update(self, batch: Batch) -> None:
        batch = self.prepare(batch)
        taken = batch.seen.taken
        with torch.no_grad():
            values = self.values.restore(self._value(batch.seen))
            advantages = self._advantages(batch, values)
            targets = self.standard_values(values + advantages, taken)
            # A task whose home is down has no choice, and nothing to teach the actor.
            deciding = taken & (batch.seen.masks.sum(-1) > 1)
            if deciding.sum() < 2:
                return
            advantages = (advantages - advantages[deciding].mean()) / (
                advantages[deciding].std() + 1e-8
            )
            old = chosen(self.actor(batch.seen).log_softmax(-1), batch.actions)
            # An overload's costs come long after the policy has turned away from its cause. At full
            # weight they would push on without end, until a single action was left.
            stale = batch.stale_chances
            advantages *= torch.where(old.exp() < stale, old.exp() / stale, 1)
        for steps in self._minibatches(len(taken)):
            seen = Seen(*(tensor[steps] for tensor in batch.seen))
            log_probabilities = self.actor(seen).log_softmax(-1)
            entropy = -(log_probabilities.exp() * log_probabilities).sum(-1)
            log_ratio = chosen(log_probabilities, batch.actions[steps]) - old[steps]
            gain = self.objective(log_ratio, advantages[steps])
            gain = gain + self.settings.entropy * self.left * entropy
            self.descend("actor", -gain * deciding[steps], seen.taken)
            self.descend("critic", (self._value(seen) - targets[steps]).square(), seen.taken)

    def _minibatches(self, steps: int) -> Iterator[Tensor]:
        for _ in range(self.settings.epochs):
            yield from torch.randperm(steps).chunk(max(1, round(steps / self.settings.minibatch)))

    def _value(self, seen: Seen) -> Tensor:
        if self._values_each_seat:
            return self.critic(seen.rows, seen.taken)[..., 0]  # type: ignore[no-any-return]
        return self.critic(seen.rows.flatten(1)).expand_as(seen.taken)  # type: ignore[no-any-return]

    def _advantages(self, batch: Batch, values: Tensor) -> Tensor:
        """Generalised advantage estimation. Seats change hands, so later steps count by mean."""
        gamma, errors = self.settings.gamma, batch.rewards - values
        if not gamma:
            return errors
        following = self.values.restore(self._value(batch.following))
        errors += gamma * mean_of_taken(following, batch.following.taken)
        means = mean_of_taken(errors, batch.seen.taken)[:, 0].tolist()
        decays = (batch.continues * gamma * self.settings.gae_lambda).tolist()
        later = [0.0] * len(means)
        for step in reversed(range(len(means) - 1)):
            later[step] = decays[step] * (means[step + 1] + later[step + 1])
        return errors + errors.new_tensor(later)[:, None]


class AdvantageActorCritic(ActorCritic):
    """A2C: the plain policy gradient, weighted by each action's advantage."""

    def objective(self, log_ratio: Tensor, advantages: Tensor) -> Tensor:
        return log_ratio * advantages


class OffPolicy(Learner):
    """Learns from a replay buffer, against slowly following copies of its networks.

    A subclass defines `learn`. `target_actor` is the copy of the actor.
    """

    def __init__(self, actor: Actor, interface: Interface, settings: Settings) -> None:
        super().__init__(actor, interface, settings)
        self._replay = Replay(settings.replay)
        self.target_actor = copy.deepcopy(actor)

    def learn(self, batch: Batch) -> None:
        """Take gradient steps on one prepared minibatch from the replay buffer."""
        raise NotImplementedError

    def followers(self) -> Iterable[tuple[nn.Module, nn.Module]]:
        """Return each target network, with the network that it follows at the rate `tau`."""
        return [(self.target_actor, self.actor)]

    def update(self, batch: Batch) -> None:
        self._replay.add(batch)
        settings = self.settings
        for _ in range(settings.epochs * max(1, settings.rollout // settings.minibatch)):
            self.learn(self.prepare(self._replay.sample(settings.minibatch)))
            for target, network in self.followers() if settings.gamma else ():
                for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
                    slow.data.lerp_(fast.data, settings.tau)

    def targets(self, batch: Batch, following_values: Callable[[Seen], Tensor]) -> Tensor:
        """Return each seat's one-step return, standardised.

        `following_values` gives the standardised value of each seat in the next step. Where that
        seat is empty, the mean of the others counts.
        """
        returns = batch.rewards
        if self.settings.gamma:
            with torch.no_grad():
                values, taken = (
                    self.values.restore(following_values(batch.following)),
                    batch.following.taken,
                )
            returns = returns + self.settings.gamma * values.where(
                taken, mean_of_taken(values, taken)
            )
        return self.standard_values(returns, batch.seen.taken)
