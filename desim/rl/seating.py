"""How a batch of tasks becomes agents' padded rows, and their actions a placement."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._plumbing.arrays import Array, Bools, Floats, Ints, read_only
from ..api.appraisal import Appraiser, Option, least_and_scale
from ..api.placement import Placement
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..trace.finished import Finished
from . import observations
from .decision import Decision
from .marginal import Harm
from .own import OwnObservation
from .rich import Rich

if TYPE_CHECKING:
    from .interface import Interface


class Turn(NamedTuple):
    """One step for all agents. A seat is one row of an agent's observation, and holds one task.

    Agent a has the `Interface.rows` seats from a x rows on.
    """

    observations: NDArray[np.float32]  # a row for each seat, zero where it is empty
    masks: Bools  # a row for each seat. An empty seat allows action 0 alone
    seats: Ints  # those that are taken
    tasks: Ints  # and the index in the batch of the task in each


class Charges(NamedTuple):
    """What each task of a decided batch is expected to cost, in the objective's units."""

    harm: list[float]  # to all other work
    expected: list[float] | None = None  # its own cost, if the seating has estimated that


class Seating:
    """Turns each batch of one run into steps, and the agents' actions into a placement.

    Call `open` with a batch, `choose` until it returns None, and then `placement`. A subclass
    changes who owns a task, what is seen of it, or which server an action stands for. `tasks` is
    the open batch, and `replaced` counts the run's actions that would have been an error.
    """

    def __init__(self, interface: Interface, system: SystemView) -> None:
        self.interface, self.system = interface, system
        self.replaced = 0
        self._actions = interface.actions.compiled
        self._is_one_at_a_time = interface.one_at_a_time
        self._places: list[list[Option | None]] = []
        self._servers = list(range(interface.servers))
        self._everyone = read_only(np.arange(interface.agent_count))
        self._appraiser: Appraiser | None = None
        self._harm = Harm()

    def open(self, tasks: Tasks) -> Turn:
        """Begin a batch, and return its first turn."""
        self.tasks, self._chosen = tasks, [0] * len(tasks)
        self._turns = self._divide(*self.observe(tasks))
        return self._turns[0]

    def choose(self, actions: Ints) -> Turn | None:
        """Take an action for each seat of the turn, and return the batch's next turn if it has one.

        The actions of empty seats are ignored.
        """
        turn = self._turns.pop(0)
        if turn.tasks is self._everyone:
            self._chosen = actions.tolist()
        else:
            for task, action in zip(turn.tasks.tolist(), actions[turn.seats].tolist(), strict=True):
                self._chosen[task] = action
        return self._turns[0] if self._turns else None

    def placement(self) -> Placement:
        """Return what the actions come to. Call this once, after the batch's last turn."""
        tasks, chosen = self.tasks, self._chosen
        servers = self.servers_of(tasks, chosen)
        self._decision = decision = Decision(self._actions, tasks, self.system, servers, chosen)
        self.replaced += decision.replaced
        if self._is_one_at_a_time or self._places:
            self._taken = decision.appraise(self.appraiser())
        return decision.placement()

    def decide(self, tasks: Tasks, act: Callable[[Turn], Ints]) -> Placement:
        """Take a batch through all its turns, with the actions that `act` gives for each."""
        turn: Turn | None = self.open(tasks)
        while turn is not None:
            turn = self.choose(act(turn))
        return self.placement()

    def charges(self) -> Charges:
        """Return those of the latest placement. Call this before that is carried out."""
        if self._is_one_at_a_time:
            (option,) = self._taken
            return Charges([option.harm], [option.own])
        servers, fractions = np.array(self._decision.servers), self._decision.fractions()
        return Charges(self._harm.of(self.tasks, self.system, servers, fractions).tolist())

    def baseline(self, seat: int, task: int) -> tuple[float, float]:
        """Return the least that the task in a seat of this turn should cost, and a unit of cost.

        `task` is its index in the batch. Without the `estimates` observation, that is (0, 1).
        """
        return least_and_scale(self._places[task]) if self._places else (0.0, 1.0)

    def note(self, finished: Finished) -> None:
        """Learn what tasks have cost, for later `charges`."""
        if not self._is_one_at_a_time:
            self._harm.observe(finished)

    # What a subclass may change

    def owners(self, tasks: Tasks) -> Ints:
        """Return the index of each task's agent."""
        if self._is_one_at_a_time:
            return self._everyone
        return tasks.device if self.interface.agents == "device" else tasks.home

    def observe(self, tasks: Tasks) -> tuple[Array, Bools]:
        """Return each task's row of numbers, and its row of the actions that it may take."""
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

    def servers_of(self, tasks: Tasks, chosen: list[int]) -> list[int]:
        """Return the server of each task's `chosen` action, or its home if that needs none."""
        return self._actions.servers_of(tasks, self.system, chosen)

    # What a subclass may use

    def appraiser(self) -> Appraiser:
        """Return the run's `Appraiser`, with the batch at hand open."""
        if self._appraiser is None:
            self._appraiser = Appraiser(self.system, self.tasks)
        elif self._appraiser.tasks is not self.tasks:
            self._appraiser.open(self.tasks)
        return self._appraiser

    def seat(self, rows: Array, masks: Bools, seats: Ints, tasks: Ints) -> Turn:
        """Return the turn in which these tasks, with a row and a mask each, have those seats."""
        seated = np.zeros((self.interface.seats, rows.shape[1]), dtype=np.float32)
        allowed = np.zeros((self.interface.seats, masks.shape[1]), dtype=bool)
        allowed[:, 0] = True
        seated[seats], allowed[seats] = rows, masks
        return Turn(seated, allowed, seats, tasks)

    def _estimates(self, tasks: Tasks) -> Floats:
        appraiser, indices = self.appraiser(), list(range(len(tasks)))
        if self._servers:
            self._places = [appraiser.places(index, self._servers) for index in indices]
        else:
            homes = self._actions.homes(tasks, self.system)
            self._places = [appraiser.places(index, [homes[index]]) for index in indices]
        return appraiser.describe(indices, self._places)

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
