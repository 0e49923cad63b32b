"""A2C, the interruption paper's centralised baseline."""

from typing import ClassVar

from torch import Tensor

from desim.api.learning import (
    INTERRUPTION_PAPER,
    ONE_STEP_EACH_ROLLOUT,
    Actor,
    AdvantageActorCritic,
    Interface,
    Learned,
    Pooled,
    Seen,
    Settings,
)


class Controller(Actor):
    """One network that looks at all tasks of a step before it decides on any."""

    def __init__(self, interface: Interface, settings: Settings) -> None:
        super().__init__(interface.features)
        self.network = Pooled(interface.features, settings.hidden, interface.choices)

    def scores(self, seen: Seen) -> Tensor:
        scores: Tensor = self.network(seen.rows, seen.taken)
        return scores


class A2c(Learned):
    """Learned: advantage actor-critic, with one controller for all devices."""

    learner = AdvantageActorCritic
    presets: ClassVar = {"tuned": ONE_STEP_EACH_ROLLOUT, "paper": INTERRUPTION_PAPER}

    @classmethod
    def build_actor(cls, interface: Interface, settings: Settings) -> Actor:
        return Controller(interface, settings)
