"""MAA2C, the method of the interruption paper (its section 4).

Actors see their own rows and share their weights, and one critic sees all rows. Those are the
defaults of `Learned` and `ActorCritic`, so nothing but the settings is left to say here.
"""

from typing import ClassVar

from desim.api.learning import (
    INTERRUPTION_PAPER,
    ONE_STEP_EACH_ROLLOUT,
    AdvantageActorCritic,
    Learned,
)


class Maa2c(Learned):
    """Learned: advantage actor-critic, with an agent for each device and a shared critic."""

    learner = AdvantageActorCritic
    presets: ClassVar = {"tuned": ONE_STEP_EACH_ROLLOUT, "paper": INTERRUPTION_PAPER}
