"""What each resource costs under a plan of whole tasks.

Tasks that share a resource are taken to overlap for as long as they last. Then its cost depends
only on how many use it and on their total work, and a move is priced in constant time.
"""

import numpy as np

from desim import model

from .risk import Risk


class Account:
    """The cost of the time that all users of one resource take."""

    __slots__ = ("cap", "capacity", "cost", "price", "unit_costs", "users", "work")

    def __init__(self, capacity: float, cap: float, price: float) -> None:
        self.capacity, self.cap, self.price = capacity, cap, price
        self.unit_costs: list[float] = []  # of one unit of work, by the number of users
        self.reset(0, 0.0)

    def reset(self, users: int, work: float) -> None:
        self.users, self.work = users, work
        if users + 2 > len(self.unit_costs):
            self._extend_tables(2 * users + 16)
        self.cost = work * self.unit_costs[users]

    def extra(self, work: float) -> float:
        """What one more user adds: its own time, and the delay to the others."""
        return (self.work + work) * self.unit_costs[self.users + 1] - self.cost

    def _extend_tables(self, size: int) -> None:
        shares = model.equal_share(self.capacity, self.cap, np.arange(size))
        self.unit_costs = (self.price / shares).tolist()


class ServerAccount(Account):
    """A CPU that may be interrupted. `loss` is all that an interruption would cost."""

    __slots__ = ("_chances", "_risk", "chance", "loss")

    def __init__(self, capacity: float, cap: float, price: float, risk: Risk) -> None:
        self._risk = risk
        self._chances: list[float] = []  # by the number of users, if that is all that matters
        super().__init__(capacity, cap, price)
        self.chance = self.loss = 0.0

    def set(self, users: int, work: float, loss: float) -> None:
        self.reset(users, work)
        self.loss = loss
        self.chance = self._chances[users] if self._chances else self._risk.at(work / self.capacity)
        self.cost += self.chance * (loss - self.cost)

    def extra_at_risk(self, work: float, loss: float) -> float:
        users, work = self.users + 1, self.work + work
        chance = self._chances[users] if self._chances else self._risk.at(work / self.capacity)
        running = work * self.unit_costs[users]
        return running + chance * (self.loss + loss - running) - self.cost

    def _extend_tables(self, size: int) -> None:
        super()._extend_tables(size)
        if not self._risk.depends_on_backlog:
            load = model.server_load("utilisation", self.capacity, self.cap, np.arange(size), 0)
            self._chances = self._risk.of(load).tolist()
