"""The rule by which a resource is divided, and the books on each flow's share of it."""

from typing import Final, cast, final

from mypy_extensions import i64

from .claim import Claim
from .resource import Flow, Pool

UNLIMITED: Final = 1 << 60


class SharingRule:
    """How a resource is divided. With `whole_places`, each flow gets a core or a channel."""

    def __init__(self, weighs: bool, whole_places: bool, max_active: int | None) -> None:
        self.weighs: Final = weighs
        self.whole_places: Final = whole_places
        self.max_active: Final[i64] = max_active or UNLIMITED
        self.ranks: Final = whole_places or max_active is not None

    def weight(self, claim: Claim) -> float:
        raise NotImplementedError

    def rank(self, claim: Claim) -> float:
        raise NotImplementedError


@final
class Share:
    """One of the flows among which a resource is divided.

    Its `pace` is the fraction of the resource's cap that it may have. As the level rises, shares
    reach their caps in falling order of `demand`.
    """

    def __init__(self, flow: Flow, work: float, weight: float, pace: float, ticket: i64) -> None:
        self.flow = flow
        self.work: Final = work
        self.weight: Final = weight
        self.pace = pace
        self.demand = weight / pace
        self.ticket: Final = ticket

    def set_pace(self, pace: float) -> None:
        self.pace, self.demand = pace, self.weight / pace


@final
class PoolSums:
    """The weight of the flows in a pool, and the same with each times the square of its pace."""

    def __init__(self) -> None:
        self.weight = 0.0
        self.heat = 0.0

    def add(self, flow: Flow) -> None:
        self.weight += flow.weight
        self.heat += flow.weight * (flow.pace * flow.pace)

    def remove(self, flow: Flow, pool: Pool) -> None:
        """`flow` has left `pool`."""
        heat = flow.weight * (flow.pace * flow.pace)
        self.weight -= flow.weight
        self.heat -= heat
        if self.weight < 1e-3 * flow.weight or self.heat < 1e-3 * heat:  # precision is lost
            self.weight = self.heat = 0.0
            for other in pool.entries():
                self.add(cast(Flow, other))


def by_demand(share: Share) -> tuple[float, int]:
    return share.demand, share.ticket


def position_of(share: Share, shares: list[Share]) -> i64:
    """Where it is or belongs among `shares`, which go by demand."""
    low: i64 = 0
    high: i64 = len(shares)
    while low < high:
        middle = (low + high) >> 1
        other = shares[middle]
        if other.demand < share.demand or (
            other.demand == share.demand and other.ticket < share.ticket
        ):
            low = middle + 1
        else:
            high = middle
    return low


def weight_of(shares: list[Share], first: i64, end: i64) -> float:
    total = 0.0
    for index in range(first, end):
        total += shares[index].weight
    return total
