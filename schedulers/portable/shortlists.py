"""Each task's most promising options, priced beside those that the rest of its batch has.

Like the planner, this starts twice and keeps the cheaper plan. But it moves `Option`s by an
`Appraiser`'s prices, which the network goes on to see, and not jobs between the planner's accounts.
"""

from typing import Final, final

from mypy_extensions import i64

from desim import CLOUD, DEFER, ON_DEVICE
from desim.api.appraisal import Appraiser, Option

_NEAREST: Final = 7  # servers that are priced
_FAR: Final = 100  # where servers differ in more than their load, the soonest of these is too
_SERVERS: Final = 3
# A split is offered for each of these prices of the harm to others, whose estimate is rough.
_HARM_WEIGHTS: Final = [0.5, 1.0, 2.0]
_STEPS: Final = 20  # of a task, that its shares are made of
_SWEEPS_FOR_SPLITS: Final = 3
OPTIONS: Final = 8


@final
class Shortlists:
    """A shortlist has the device, the cloud, three servers and three splits, or None for any."""

    def __init__(self, appraiser: Appraiser, order: list[int]) -> None:
        system, tasks = appraiser.system, appraiser.tasks
        self._appraiser: Final = appraiser
        self._bound: Final = [system.bound_to(tasks, index) for index in range(len(order))]
        self._splittable: Final[list[bool]] = tasks.splittable.tolist()
        self._is_uniform: Final = system.is_uniform
        self.plan: Final = [Option(DEFER, 0.0, 0.0)] * len(order)
        self._order: Final = order
        if len(order) > 1:
            # All choose their cheapest option first, so that later choices see the whole batch.
            self._settle()
            if system.scenario.interruptions.sensitivity:
                self._try_crowding()

    def of(self, index: i64) -> list[Option | None]:
        appraiser, present = self._appraiser, self.plan[index]
        options: list[Option | None] = [None] * OPTIONS
        appraiser.remove(index, present)
        bound = self._bound[index]
        if bound is not None:
            rank = 0 if bound == ON_DEVICE else 1 if bound == CLOUD else 2
            options[rank] = appraiser.whole(index, bound)
        else:
            options[1] = appraiser.whole(index, CLOUD)
            options[0] = appraiser.whole(index, ON_DEVICE)
            self._add_servers(index, options)
            if self._splittable[index]:
                self._add_splits(index, options)
        appraiser.add(index, present)
        return options

    def choose(self, index: i64, options: list[Option | None], action: i64) -> None:
        option = options[action]
        assert option is not None
        self._move(index, option)
        self._appraiser.credit(index, option, options[0])

    def taken(self, index: i64) -> Option:
        """The task's option, priced as the plan stands now."""
        appraiser, option = self._appraiser, self.plan[index]
        appraiser.remove(index, option)
        priced = appraiser.appraise(index, option.place, option.on_device, option.in_cloud)
        appraiser.add(index, option)
        return priced

    def _settle(self) -> None:
        for _ in range(_SWEEPS_FOR_SPLITS if True in self._splittable else 1):
            for index in self._order:
                self._move(index, _cheapest(self.of(index)))

    def _try_crowding(self) -> None:
        """Once a server is at full risk, more tasks add none. Filling it one by one misses that."""
        appraiser, first_plan, first_cost = self._appraiser, self.plan.copy(), self._total()
        for index in self._order:
            home = appraiser.tasks.home_at(index)
            if self._bound[index] is None and appraiser.system.allows(appraiser.tasks, index, home):
                self._move(index, Option(home, 0.0, 0.0))
        self._settle()
        if self._total() > first_cost:
            for index in self._order:
                self._move(index, first_plan[index])

    def _total(self) -> float:
        total = 0.0
        for index in self._order:
            total += self.taken(index).own
        for server in sorted({option.place for option in self.plan if option.place >= 0}):
            total += self._appraiser.outage_cost(server)
        return total

    def _move(self, index: i64, option: Option) -> None:
        self._appraiser.remove(index, self.plan[index])
        self.plan[index] = option
        self._appraiser.add(index, option)

    def _add_servers(self, index: i64, options: list[Option | None]) -> None:
        """The cheapest first."""
        appraiser = self._appraiser
        for server in self._servers_to_price(index):
            option = appraiser.appraise(index, server, 0.0, 0.0)
            for rank in range(2, 2 + _SERVERS):
                dearer = options[rank]
                if dearer is None or option.cost() < dearer.cost():
                    options[rank] = option
                    if dearer is None:
                        break
                    option = dearer

    def _servers_to_price(self, index: i64) -> list[int]:
        appraiser = self._appraiser
        system, tasks, origin = appraiser.system, appraiser.tasks, appraiser.plan.origin(index)
        soonest = DEFER if self._is_uniform else appraiser.plan.soonest(index, _FAR)
        servers: list[int] = [soonest] if soonest >= 0 else []
        rank: i64 = 0
        while len(servers) < _NEAREST and (server := system.nearest(origin, rank)) is not None:
            if server != soonest and system.allows(tasks, index, server):
                servers.append(server)
            rank += 1
        return servers or [*system.servers_for(tasks, index)][:_NEAREST]

    def _add_splits(self, index: i64, options: list[Option | None]) -> None:
        """With the cheapest server, in even steps."""
        device, cloud, server = options[0], options[1], options[2]
        splits: list[Option] = []
        for kept in range(1 if device is None else _STEPS):
            for sent in range(0, 1 if cloud is None else min(_STEPS - kept + 1, _STEPS), 2):
                if (kept or sent) and (server is not None or kept + sent == _STEPS):
                    place = CLOUD if server is None else server.place
                    shares = float(kept) / _STEPS, float(sent) / _STEPS
                    splits.append(self._appraiser.appraise(index, place, shares[0], shares[1]))
        for number in range(len(_HARM_WEIGHTS) if splits else 0):
            costs = [split.own + _HARM_WEIGHTS[number] * split.harm for split in splits]
            best = splits[costs.index(min(costs))]
            options[2 + _SERVERS + number] = None if best in options else best


def _cheapest(options: list[Option | None]) -> Option:
    best: Option | None = None
    for option in options:
        if option is not None and (best is None or option.cost() < best.cost()):
            best = option
    assert best is not None
    return best
