"""An allocator to copy: desim run hotspot --set servers.allocator=allocators.py:ShortestFirst"""

import desim


class ShortestFirst(desim.Allocator):
    """A free core goes to the waiting task with the least work."""

    def rank(self, claim: desim.Claim) -> float:
        return claim.work
