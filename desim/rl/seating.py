"""How a batch of tasks becomes agents' padded rows, and their actions a placement."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._plumbing.arrays import Array, Bools, Floats, Ints, read_only
from ..api.appraisal import Appraiser, Option, least_and_scale
from ..api.placement import CLOUD, ON_DEVICE, Placement
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..trace.codes import LOW_QUEUE
from ..trace.finished import Finished
from . import observations
from .decision import Decision
from .marginal import Harm
from .own import OwnObservation
from .rich import Rich

if TYPE_CHECKING:
    from .interface import Interface


class Turn(NamedTuple):
    """One step for all agents. Agent a has the seats from a x rows on."""

    observations: NDArray[np.float32]  # a row for each seat, zero where it is empty
    masks: Bools  # a row for each seat. An empty seat allows action 0 alone
    seats: Ints  # those that are taken
    tasks: Ints  # and the index in the batch of the task in each


class Charges(NamedTuple):
    """For each task of a batch that has been decided, in the objective's units."""

    harm: list[float]  # to all other work
    expected: list[float] | None = None  # its own cost, if the seating has estimated that


class Seating:
    """Serves one run. `open` gives a batch's first turn, and `choose` the next one or else None."""

    def __init__(self, interface: Interface, system: SystemView, low_queue_to_cloud: bool) -> None:
        self.interface, self.system = interface, system
        self.moves_low_queue = low_queue_to_cloud and system.cloud is not None
        self.replaced = 0  # the actions that would have been an error
        self._places: list[list[Option | None]] = []
        self._everyone = read_only(np.arange(interface.agent_count))
        self._appraiser: Appraiser | None = None
        self._harm = Harm()

    def open(self, tasks: Tasks) -> Turn:
        self.tasks, self._chosen = tasks, np.zeros(len(tasks), dtype=np.int64)
        self._turns = self._divide(*self.observe(tasks))
        return self._turns[0]

    def choose(self, actions: Ints) -> Turn | None:
        """Take an action for each seat."""
        turn = self._turns.pop(0)
        self._chosen[turn.tasks] = actions[turn.seats]
        return self._turns[0] if self._turns else None

    def placement(self) -> Placement:
        """Call this once, after the batch's last turn."""
        servers = self.servers_of(self.tasks, self._chosen)
        actions = self.interface.actions
        self._decision = Decision(actions, self.tasks, self.system, servers, self._chosen)
        self.replaced += len(self._decision.replaced)
        if self.interface.one_at_a_time or self._places:
            self._appraise_choices()
        return self._decision.placement()

    def decide(self, tasks: Tasks, act: Callable[[Turn], Ints]) -> Placement:
        """Take a batch through all its turns, with the actions that `act` gives for each."""
        turn: Turn | None = self.open(tasks)
        while turn is not None:
            turn = self.choose(act(turn))
        return self.placement()

    def charges(self) -> Charges:
        """Those of the latest placement, before it is carried out."""
        if self.interface.one_at_a_time:
            return Charges([self._latest.harm], [self._latest.own])
        servers = self._decision.servers
        return Charges(self._harm.of(self.tasks, self.system, servers, self._fractions()).tolist())

    def yardstick(self, seat: int, task: int) -> tuple[float, float]:
        """For a seat of this turn: the least that its task should cost, and a unit of cost."""
        return least_and_scale(self._places[task]) if self._places else (0.0, 1.0)

    def note(self, finished: Finished) -> None:
        """What tasks have cost, for later `charges`."""
        if not self.interface.one_at_a_time:
            self._harm.observe(finished)

    # What a subclass may change

    def owners(self, tasks: Tasks) -> Ints:
        """The agent of each task."""
        if self.interface.one_at_a_time:
            return self._everyone
        return tasks.device if self.interface.agents == "device" else tasks.home

    def observe(self, tasks: Tasks) -> tuple[Array, Bools]:
        """Each task's row of numbers, and the actions that it may take."""
        interface, system = self.interface, self.system
        if isinstance(interface.observation, OwnObservation):
            rows = interface.observation(tasks, system)
        elif interface.observation == "estimates":
            rows = self._estimates(tasks)
        elif interface.observation == "rich":
            rows = Rich(tasks, system).rows(np.arange(interface.servers))
        else:
            rows = observations.paper(tasks, system, interface.agents, interface.servers)
        return rows, interface.actions.masks(tasks, system)

    def servers_of(self, tasks: Tasks, chosen: Ints) -> Ints:
        """The server of each task's action, or its home if that needs none."""
        return self.interface.actions.servers_of(tasks, self.system, chosen)

    # What a subclass may use

    def appraiser(self) -> Appraiser:
        """The run's, with the batch at hand open."""
        if self._appraiser is None:
            self._appraiser = Appraiser(self.system, self.tasks)
        elif self._appraiser.tasks is not self.tasks:
            self._appraiser.open(self.tasks)
        return self._appraiser

    def seat(self, rows: Array, masks: Bools, seats: Ints, tasks: Ints) -> Turn:
        """The turn in which these tasks, with a row and a mask each, have those seats."""
        seated = np.zeros((self.interface.seats, rows.shape[1]), dtype=np.float32)
        allowed = np.zeros((self.interface.seats, masks.shape[1]), dtype=bool)
        allowed[:, 0] = True
        seated[seats], allowed[seats] = rows, masks
        return Turn(seated, allowed, seats, tasks)

    def goes_to_the_cloud(self, index: int) -> bool:
        """Whether `low_queue_to_cloud` overrules any choice for this task."""
        is_low = self.moves_low_queue and self.tasks.queue_at(index) == LOW_QUEUE
        return is_low and self.system.allows(self.tasks, index, CLOUD)

    def _appraise_choices(self) -> None:
        appraiser, servers = self.appraiser(), self._decision.servers.tolist()
        choices = zip(
            servers, *self._fractions().tolist(), *self._decision.levels().tolist(), strict=True
        )
        for index, (server, on_device, _, in_cloud, clock, power) in enumerate(choices):
            self._latest = appraiser.appraise(index, server, on_device, in_cloud, clock, power)
            if self.system.scenario.interruptions.sensitivity:  # or else no server's worth is read
                appraiser.credit(index, self._latest, appraiser.whole(index, ON_DEVICE))

    def _estimates(self, tasks: Tasks) -> Floats:
        appraiser, actions = self.appraiser(), self.interface.actions
        homes = [] if actions.servers else actions.homes(tasks, self.system).tolist()
        everywhere, indices = list(range(actions.servers)), list(range(len(tasks)))
        self._places = [appraiser.places(i, everywhere or [homes[i]]) for i in indices]
        return appraiser.describe(indices, self._places)

    def _fractions(self) -> Floats:
        fractions = self._decision.fractions()
        if self.moves_low_queue:
            moved = [*filter(self.goes_to_the_cloud, range(len(self.tasks)))]
            fractions[:, moved] = [[0], [0], [1]]
        return fractions

    def _divide(self, rows: Array, masks: Bools) -> list[Turn]:
        """One turn, or several at this instant if an agent has more tasks than seats."""
        owner, everyone, each = self.owners(self.tasks), self._everyone, self.interface.rows
        if each == 1 and owner.tobytes() == everyone.tobytes():  # all are in their seats already
            return [Turn(np.ascontiguousarray(rows, np.float32), masks, everyone, everyone)]
        order = owner.argsort(kind="stable")
        owner = owner[order]
        turn, row = np.divmod(np.arange(len(owner)) - owner.searchsorted(owner), each)
        seats = owner * each + row
        parts = [turn == n for n in range(turn.max() + 1)] if turn.any() else [slice(None)]
        return [self.seat(rows[order[p]], masks[order[p]], seats[p], order[p]) for p in parts]
