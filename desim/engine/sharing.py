"""Asks an allocator for weights and ranks, and checks its answers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Final, final

from .._plumbing.errors import InputError, PluginError
from .core.claim import Claim
from .core.shares import SharingRule

LEAST_WEIGHT: Final = 1e-9  # so that a part of no weight still ends
MOST: Final = 1e100  # so that sums and products of weights stay finite


@final
class AllocatorRule(SharingRule):
    """`weigh` and `order` are an allocator's `weight` and `rank`, where it has its own."""

    def __init__(
        self,
        name: str,
        weigh: Callable[[Claim], Any] | None,
        order: Callable[[Claim], Any] | None,
        max_active: int | None,
    ) -> None:
        super().__init__(weigh is not None, order is not None, max_active)
        self._name: Final = name
        self._weigh: Final = weigh
        self._order: Final = order

    def weight(self, claim: Claim) -> float:
        if self._weigh is None:
            return 1.0
        return max(self._ask("weight", self._weigh, claim, 0.0), LEAST_WEIGHT)

    def rank(self, claim: Claim) -> float:
        if self._order is None:
            return -claim.priority
        return self._ask("rank", self._order, claim, -MOST)

    def exponent(self, work: float) -> float:
        """The power of the work that a weight grows with, as two claims about this size show."""
        less, more = (self.weight(Claim(0, work * k, 0.5, 0, 0.0, 1.0)) for k in (0.5, 2.0))
        return round(math.log(more / less, 4), 3)

    def _ask(self, what: str, method: Callable[[Claim], Any], claim: Claim, least: float) -> float:
        try:
            answer = float(method(claim))
        except (Exception, SystemExit) as error:
            where = (
                f"Allocator {self._name} failed on task {claim.task}, from {claim.arrival_s:g} s"
            )
            raise PluginError.wrapping(error, where) from error
        if not least <= answer <= MOST:
            raise InputError(
                f"Allocator {self._name} gave task {claim.task} a {what} of {answer}. "
                f"It must be from {least:g} to {MOST:g}."
            )
        return answer
