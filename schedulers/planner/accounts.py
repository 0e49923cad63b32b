"""What each resource costs under a plan of whole tasks.

Tasks that share a resource are taken to overlap for as long as they last. Then its cost depends
only on how many use it and on their total work, and a move is priced in constant time. A `Plan`
can't do that, since it times one task and not the whole batch. `PlanPrice` makes the same
assumption for splits, but prices a hundred splits of a task at once in NumPy, by the allocator's
weights. That is far too slow for the many single moves of a search over places.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from desim import CellView
from desim.api.equations import equal_share
from desim.api.risk import Risk


class Account:
    """The cost of the time that all users of one resource take."""

    def __init__(self, capacity: float, cap: float, price: float) -> None:
        self.capacity: Final = capacity
        self.cap: Final = cap
        self.alone: Final = price / equal_share(
            capacity, cap, 1.0
        )  # of a unit of work, for one user
        self.unit_cost = self.alone  # the same for the present users
        self.next_unit_cost = self.alone  # and with one more
        self.users: i64 = 0
        self.work = 0.0
        self.cost = 0.0
        self._price: Final = price
        self._visit: i64 = 0

    def is_new_to(self, visit: i64) -> bool:
        """True once for each number, which finds distinct accounts sooner than a set does."""
        is_new, self._visit = self._visit != visit, visit
        return is_new

    def reset(self, users: i64, work: float) -> None:
        self.users, self.work = users, work
        self.unit_cost = self._unit_cost(users)
        self.next_unit_cost = self._unit_cost(users + 1)
        self.cost = work * self.unit_cost

    def book(self, sign: i64, work: float) -> None:
        """Enter one user, or with a sign of -1 take it out."""
        self.reset(self.users + sign, self.work + float(sign) * work)

    def extra(self, work: float) -> float:
        """What one more user adds: its own time, and the delay to the others."""
        return (self.work + work) * self.next_unit_cost - self.cost

    def _unit_cost(self, users: i64) -> float:
        if users <= 1:
            return self.alone
        return self._price / equal_share(self.capacity, self.cap, float(users))


@final
class Uplink:
    """One device's use of a cell or a cable. With one radio, its tasks go `in_turn` as one user."""

    def __init__(
        self, gateway: i64, cell: CellView | None, account: Account, in_turn: bool
    ) -> None:
        self.gateway: Final = gateway
        self._cell: Final = cell
        self.account: Final = account
        self._in_turn: Final = in_turn
        self._queued: i64 = 0
        self._work = 0.0

    def open(self, work: float) -> None:
        """Begin a batch. Each transfer that is on the air is taken to have half of `work` left."""
        on_air: i64 = 0 if self._cell is None else self._cell.active_uplinks
        self.account.reset(on_air, float(on_air) * work / 2)
        self._queued, self._work = 0, 0.0

    def book(self, sign: i64, work: float) -> None:
        account, users = self.account, sign
        if self._in_turn:
            if self._queued and self._queued + sign:
                users = 0
            self._queued += sign
            self._work = self._work + float(sign) * work if self._queued else 0.0
        account.reset(account.users + users, account.work + float(sign) * work)

    def extra(self, work: float) -> float:
        if not self._queued:
            return self.account.extra(work)
        return (work + (float(self._queued) * work + self._work) / 2) * self.account.unit_cost

    def next_delay(self, work: float) -> float:
        """The cost of the time until one more task is through."""
        account = self.account
        if not self._queued:
            return work * account.next_unit_cost
        return (self._work + work) * account.unit_cost

    def wait(self, own_work: float) -> float:
        """The cost of a task's mean wait for the others. `own_work` is what it has booked."""
        return (self._work - own_work) / 2 * self.account.unit_cost if self._queued else 0.0


@final
class DeviceAccount(Account):
    """A device's CPU, or the stand-in of one that can't compute."""

    def __init__(self, cpu_hz: float, price: float, kappa: float, power_w: float) -> None:
        super().__init__(cpu_hz, cpu_hz, price)
        self.kappa: Final = kappa
        self.power_w: Final = power_w
        self.uplink: Uplink | None = None  # that of its latest task


@final
class ServerAccount(Account):
    """A CPU that may be interrupted. `loss` is all that an interruption would cost."""

    def __init__(self, target: i64, capacity: float, cap: float, price: float, risk: Risk) -> None:
        super().__init__(capacity, cap, price)
        self.target: Final = target
        self._risk: Final = risk
        self._chances = vec[float]()  # by the number of users, if that is all that matters
        self.chance = 0.0
        self.loss = 0.0
        self.opening_cost = 0.0  # that of the work from earlier batches

    def set(self, users: i64, work: float, loss: float) -> None:
        self.reset(users, work)
        self.loss, self.chance = loss, self._chance(users, work)
        self.cost += self.chance * (loss - self.cost)

    def extra_at_risk(self, work: float, loss: float) -> float:
        work += self.work
        running = work * self.next_unit_cost
        chance = self._chance(self.users + 1, work)
        return running + chance * (self.loss + loss - running) - self.cost

    def _chance(self, users: i64, work: float) -> float:
        if self._risk.depends_on_backlog:
            return self._risk.chance(self.capacity, self.cap, users, work)
        if users >= len(self._chances):
            self._chances = self._risk.chances_by_count(self.capacity, self.cap, 2 * users + 16)
        return self._chances[users]
