"""Each task's most promising options, priced beside where all others of its batch are to go."""

from typing import Final, final

from mypy_extensions import i64

from desim import CLOUD, ON_DEVICE
from desim.api.appraisal import Appraiser, Option

_NEAREST: Final = 6  # servers that are priced, beside the one where the task would end first
_FAR: Final = 100  # servers among which that one is looked for
_SERVERS: Final = 3
# A split is offered for each of these prices of the harm to others, whose estimate is rough.
_REGARDS: Final = [0.5, 1.0, 2.0]
_STEPS: Final = 20  # of a task, that its shares are made of
_SWEEPS: Final = 2
OPTIONS: Final = 8


@final
class Shortlists:
    """A shortlist has the device, the cloud, three servers and three splits, or None for any.

    Each task has a place in `plan` from the start, so that the first to choose see the rest.
    """

    def __init__(self, appraiser: Appraiser, order: list[int], to_the_cloud: list[bool]) -> None:
        self._appraiser: Final = appraiser
        self._to_the_cloud: Final = to_the_cloud
        self._splittable: Final[list[bool]] = appraiser.tasks.splittable.tolist()
        self.plan: Final = [Option(ON_DEVICE, 0.0, 0.0)] * len(order)
        for index in order:
            place = CLOUD if to_the_cloud[index] else appraiser.plan.soonest(index, _FAR)
            self.plan[index] = Option(place, 0.0, 0.0)
            appraiser.add(index, self.plan[index])
        # One split changes the best split of all that share a place with it.
        for _ in range(_SWEEPS if len(order) > 1 and True in self._splittable else 0):
            for index in order:
                self.move(index, min([o for o in self.of(index) if o is not None], key=_cost))

    def of(self, index: i64) -> list[Option | None]:
        appraiser, present = self._appraiser, self.plan[index]
        options: list[Option | None] = [None] * OPTIONS
        appraiser.remove(index, present)
        options[1] = appraiser.whole(index, CLOUD)
        if not self._to_the_cloud[index]:
            options[0] = appraiser.whole(index, ON_DEVICE)
            servers = self._cheapest_servers(index, present.place)
            for rank in range(min(len(servers), _SERVERS)):
                options[2 + rank] = servers[rank]
            if self._splittable[index]:
                self._add_splits(index, options)
        if options.count(None) == OPTIONS:  # it waits until it has a place
            options[0] = present
        appraiser.add(index, present)
        return options

    def move(self, index: i64, option: Option) -> None:
        self._appraiser.remove(index, self.plan[index])
        self.plan[index] = option
        self._appraiser.add(index, option)

    def harm(self, index: i64) -> float:
        """What the task's option costs all others, as the plan stands now."""
        appraiser, option = self._appraiser, self.plan[index]
        if option.place < CLOUD:
            return 0.0
        appraiser.remove(index, option)
        harm = appraiser.appraise(index, option.place, option.on_device, option.in_cloud).harm
        appraiser.add(index, option)
        return harm

    def _cheapest_servers(self, index: i64, present: i64) -> list[Option]:
        appraiser = self._appraiser
        system, tasks, origin = appraiser.system, appraiser.tasks, appraiser.plan.origin(index)
        found = [appraiser.appraise(index, present, 0.0, 0.0)] if present >= 0 else []
        rank: i64 = 0
        while len(found) <= _NEAREST and (server := system.nearest(origin, rank)) is not None:
            if server != present and system.allows(tasks, index, server):
                found.append(appraiser.appraise(index, server, 0.0, 0.0))
            rank += 1
        found.sort(key=_cost)
        return found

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
        for number in range(len(_REGARDS) if splits else 0):
            costs = [split.own + _REGARDS[number] * split.harm for split in splits]
            best = splits[costs.index(min(costs))]
            options[2 + _SERVERS + number] = None if best in options else best


def _cost(option: Option) -> float:
    return option.cost()
