"""The interface of an allocator: the rule that divides a cell's spectrum or a CPU."""

from ..engine.core.claim import Claim as Claim


class Allocator:
    """Override `weight` to share in proportion, or `rank` to hand out whole channels and cores.

    desim applies capacities and caps, so no allocator can exceed them. Both methods are asked when
    a claim comes, and again when priorities change.
    """

    def weight(self, claim: Claim) -> float:
        """Each claim's share is in proportion to this."""
        return 1.0

    def rank(self, claim: Claim) -> float:
        """A free place goes to the lowest rank, and to the claim that came first on a tie."""
        return 0.0
