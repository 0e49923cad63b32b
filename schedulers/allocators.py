"""The built-in rules for dividing spectrum and CPUs."""

import math
from typing import Any, Final

from mypy_extensions import mypyc_attr

from desim import Allocator, Claim

_LEAST_PRIORITY: Final = 0.01  # Eq. 12 can give 0, and a reserved share of nothing would never end


@mypyc_attr(native_class=False)
class Equal(Allocator):
    """Equal shares, which is processor sharing."""


@mypyc_attr(native_class=False)
class Kkt(Allocator):
    """Shares in proportion to the square root of the work, which minimises the total time."""

    def weight(self: Any, claim: Claim) -> float:
        return math.sqrt(claim.work)


@mypyc_attr(native_class=False)
class Priority(Allocator):
    """As kkt, with the work weighted by the task's current priority."""

    def weight(self: Any, claim: Claim) -> float:
        return math.sqrt(claim.work * max(claim.priority, _LEAST_PRIORITY))


@mypyc_attr(native_class=False)
class Fifo(Allocator):
    """Whole channels or cores, in order of arrival at them."""

    def rank(self: Any, claim: Claim) -> float:
        return 0.0


@mypyc_attr(native_class=False)
class Edf(Allocator):
    """Whole channels or cores, earliest deadline first."""

    def rank(self: Any, claim: Claim) -> float:
        return claim.due_s
