"""What a learning algorithm is built from. It needs torch, and docs/learning.md describes it."""

from ..rl import Interface
from ..rl.homes import by_home
from ..rl.learning.learner import (
    ActorCritic,
    AdvantageActorCritic,
    Learner,
    OffPolicy,
    chosen,
    gumbel_noise,
)
from ..rl.learning.networks import MASKED, Actor, Mlp, Pooled, RowActor, Seen, dueling
from ..rl.learning.rollouts import Batch
from ..rl.learning.scheduler import Learned
from ..rl.learning.settings import (
    INTERRUPTION_PAPER,
    ONE_STEP_EACH_ROLLOUT,
    PRIORITY_PAPER,
    SHORT_MEMORY,
    Settings,
)
from ..rl.observations import Rich

__all__ = [
    "INTERRUPTION_PAPER",
    "MASKED",
    "ONE_STEP_EACH_ROLLOUT",
    "PRIORITY_PAPER",
    "SHORT_MEMORY",
    "Actor",
    "ActorCritic",
    "AdvantageActorCritic",
    "Batch",
    "Interface",
    "Learned",
    "Learner",
    "Mlp",
    "OffPolicy",
    "Pooled",
    "Rich",
    "RowActor",
    "Seen",
    "Settings",
    "by_home",
    "chosen",
    "dueling",
    "gumbel_noise",
]
