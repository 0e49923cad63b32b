"""The built-in rules for dividing spectrum and CPUs."""

import desim
from desim import model

_LEAST_PRIORITY = 0.01  # Eq. 12 can give 0, and a reserved share of nothing would never end


class Equal(desim.Allocator):
    """Equal shares, which is processor sharing."""


class Kkt(desim.Allocator):
    """Shares in proportion to the square root of the work, which minimises the total time."""

    def weight(self, claim: desim.Claim) -> float:
        return float(model.kkt_weight(claim.work))


class Priority(desim.Allocator):
    """As kkt, with the work weighted by the task's current priority."""

    def weight(self, claim: desim.Claim) -> float:
        return float(model.kkt_weight(claim.work, max(claim.priority, _LEAST_PRIORITY)))


class Fifo(desim.Allocator):
    """Whole channels or cores, in order of arrival at them."""

    def rank(self, claim: desim.Claim) -> float:
        return 0.0


class Edf(desim.Allocator):
    """Whole channels or cores, earliest deadline first."""

    def rank(self, claim: desim.Claim) -> float:
        return claim.due_s
