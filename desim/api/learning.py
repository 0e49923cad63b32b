"""What a learning algorithm is built from. It needs torch, and docs/learning.md describes it."""

from ..rl import Interface, Seating, Turn
from ..rl.homes import by_home
from ..rl.learning.learner import (
    ActorCritic,
    AdvantageActorCritic,
    Learner,
    OffPolicy,
    chosen,
    gumbel_noise,
)
from ..rl.learning.networks import (
    MASKED,
    Actor,
    Mlp,
    OptionScorer,
    PlaceScores,
    Pooled,
    RowActor,
    Seen,
    Unchanged,
    dueling,
)
from ..rl.learning.rollouts import Batch
from ..rl.learning.scheduler import Learned
from ..rl.learning.settings import (
    FOR_EACH_TASK,
    INTERRUPTION_PAPER,
    ONE_STEP_EACH_ROLLOUT,
    PRIORITY_PAPER,
    SHORT_MEMORY,
    Settings,
)
from ..rl.rich import Rich
from ..rl.seating import Charges

__all__ = [
    "FOR_EACH_TASK",
    "INTERRUPTION_PAPER",
    "MASKED",
    "ONE_STEP_EACH_ROLLOUT",
    "PRIORITY_PAPER",
    "SHORT_MEMORY",
    "Actor",
    "ActorCritic",
    "AdvantageActorCritic",
    "Batch",
    "Charges",
    "Interface",
    "Learned",
    "Learner",
    "Mlp",
    "OffPolicy",
    "OptionScorer",
    "PlaceScores",
    "Pooled",
    "Rich",
    "RowActor",
    "Seating",
    "Seen",
    "Settings",
    "Turn",
    "Unchanged",
    "by_home",
    "chosen",
    "dueling",
    "gumbel_noise",
]
