"""Each link's cost to a route: a whole number, so that ways which are equally fast tie exactly."""

import heapq
import math
from fractions import Fraction
from typing import Final

from .node import Link

_LONGEST_ROUTE: Final = 1 << 29


def link_costs(links: list[Link], bits: float, nodes: int) -> list[int]:
    """In proportion to the time that `bits` take on each link alone."""
    kinds = {(link.rate_bps, link.latency_s) for link in links}
    if len(kinds) <= 1:
        return [1] * len(links)
    times_s = [link.latency_s + bits / link.rate_bps for link in links]
    finest_s = sum(heapq.nlargest(2 * nodes, times_s)) / 2 / _LONGEST_ROUTE  # each is listed twice
    if not finest_s:
        return [1] * len(links)
    unit_s = _common_unit_s(sorted(kinds), bits, finest_s)
    return [max(round(time_s / unit_s), 1) for time_s in times_s]


def _common_unit_s(kinds: list[tuple[float, float]], bits: float, finest_s: float) -> float:
    """The finest unit of which all times are multiples, as those of round figures are."""
    common = Fraction(0)
    for rate_bps, latency_s in kinds:
        time_s = _decimal(latency_s) + _decimal(bits) / _decimal(rate_bps)
        over = common.denominator * time_s.denominator
        common = Fraction(math.gcd(int(common * over), int(time_s * over)), over)
        if 0 < float(common) < finest_s:
            return finest_s
    return float(common) / (float(common) // finest_s)


def _decimal(value: float) -> Fraction:
    return Fraction(f"{value:.12g}")
