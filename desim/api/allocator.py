"""The interface of an allocator: the rule that divides a cell's spectrum or a CPU."""

from ..engine.core.claim import Claim as Claim


class Allocator:
    """Override `weight` to share in proportion, or `rank` to hand out whole channels and cores.

    desim applies capacities and caps, so no allocator can exceed them. Both methods are asked when
    a claim comes, and again when priorities change. A weight outside 0 to 1e100, or a rank outside
    -1e100 to 1e100, ends the run with an InputError.
    """

    def weight(self, claim: Claim) -> float:
        """Return what the claim's share is in proportion to. It counts as at least 1e-9."""
        return 1.0

    def rank(self, claim: Claim) -> float:
        """Return the claim's turn. A free place goes to the lowest, or on a tie the earliest."""
        return 0.0
