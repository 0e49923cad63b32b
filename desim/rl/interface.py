"""How a batch of tasks becomes agents' padded rows, and their actions a placement."""

import dataclasses
import math
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .._plumbing.arrays import Array, Bools, Ints, read_only
from .._plumbing.errors import InputError, suggestion
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..scenario import Scenario
from ..world.plant import Plant
from . import observations
from .actions import Actions
from .decision import Decision
from .observations import Rich

Agents = Literal["device", "server"]
Observation = Literal["rich", "paper"]


class Turn(NamedTuple):
    """One step for all agents. Agent a has the seats from a x rows on."""

    observations: NDArray[np.float32]  # a row for each seat, zero where it is empty
    masks: Bools  # a row for each seat. An empty seat allows action 0 alone
    seats: Ints  # those that are taken
    tasks: Ints  # and the index in the batch of the task in each


@dataclasses.dataclass(frozen=True)
class Interface:
    agents: Agents
    observation: Observation
    agent_count: int
    rows: int  # seats for each agent
    servers: int  # to choose from, or 0 if tasks can reach only their home
    cloud: bool
    splits: bool

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        agents: Agents | None = None,
        observation: Observation = "rich",
        rows: int | None = None,
    ) -> "Interface":
        """By default agents are servers where tasks split, as in paper P, and devices elsewhere."""
        agents = agents or ("server" if scenario.splittable else "device")
        for word, known in ((agents, Agents), (observation, Observation)):
            if word not in get_args(known):
                raise InputError(f"{word!r} is unknown. {suggestion(str(word), get_args(known))}")
        if rows is not None and rows < 1:
            raise InputError(f"max_tasks is {rows}. It must be 1 or more.")
        plant = Plant(scenario, scenario.seed)
        count = plant.devices if agents == "device" else plant.servers
        rows = rows or _usual_rows(scenario, plant.devices / count)
        servers = plant.servers if plant.cables.on_site else 0
        return cls(
            agents, observation, count, rows, servers, bool(scenario.cloud), scenario.splittable
        )

    def fitted_to(self, system: SystemView) -> "Interface":
        """The same kind of interface to another plant."""
        scenario, servers = system.scenario, len(system.cpu_hz)
        return dataclasses.replace(
            self,
            agent_count=len(system.device_home) if self.agents == "device" else servers,
            servers=servers if system.graph.number_of_edges() else 0,
            cloud=bool(scenario.cloud),
            splits=scenario.splittable,
        )

    @cached_property
    def actions(self) -> Actions:
        return Actions(self.servers, self.cloud, self.splits)

    @property
    def features(self) -> int:
        if self.observation == "rich":
            return Rich.TASK_FEATURES + self.servers * Rich.HOST_FEATURES
        interruption_paper = 5 + 2 * self.servers
        return (
            interruption_paper
            if self.agents == "device"
            else 11 + interruption_paper * bool(self.servers)
        )

    @property
    def seats(self) -> int:
        return self.agent_count * self.rows

    @property
    def choices(self) -> int:
        return len(self.actions)

    def owners(self, tasks: Tasks) -> Ints:
        return tasks.device if self.agents == "device" else tasks.home

    def turns(self, tasks: Tasks, system: SystemView) -> list[Turn]:
        """One turn, or several at this instant if an agent has more tasks than seats."""
        rows, masks = self.observe(tasks, system)
        owner = self.owners(tasks)
        if self.rows == 1 and owner.tobytes() == self._everyone.tobytes():
            everyone = self._everyone  # as in each slot of paper I: all are in their seats already
            return [Turn(np.ascontiguousarray(rows, np.float32), masks, everyone, everyone)]
        order = owner.argsort(kind="stable")
        owner = owner[order]
        turn, row = np.divmod(np.arange(len(owner)) - owner.searchsorted(owner), self.rows)
        seats = owner * self.rows + row
        if not turn.any():
            return [self.seat(rows, masks, seats, order)]
        return [
            self.seat(rows, masks, seats[turn == n], order[turn == n])
            for n in range(turn.max() + 1)
        ]

    def seat(self, rows: Array, masks: Bools, seats: Ints, tasks: Ints) -> Turn:
        seated = np.zeros((self.seats, self.features), dtype=np.float32)
        allowed = np.zeros((self.seats, self.choices), dtype=bool)
        allowed[:, 0] = True
        seated[seats], allowed[seats] = rows[tasks], masks[tasks]
        return Turn(seated, allowed, seats, tasks)

    def observe(self, tasks: Tasks, system: SystemView) -> tuple[Array, Bools]:
        """Each task's row of numbers, and the actions that it may take."""
        parts: list[Array] = []
        if self.observation == "rich":
            rich = Rich(tasks, system)
            parts.append(rich.of_tasks())
            if self.servers:
                parts.append(rich.of_hosts(np.arange(self.servers)).reshape(len(tasks), -1))
        else:
            if self.agents == "server":
                parts.append(observations.priority_paper(tasks, system))
            if self.servers or self.agents == "device":
                parts.append(observations.interruption_paper(tasks, system, self.servers))
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1, dtype=np.float32)
        return rows, self.actions.masks(tasks, system)

    def servers_of(self, tasks: Tasks, system: SystemView, chosen: Ints) -> Ints:
        """The server of each task's action, or its home if that needs none."""
        return self.actions.servers_of(tasks, system, chosen)

    def decision(self, tasks: Tasks, system: SystemView, chosen: Ints) -> Decision:
        return Decision(self.actions, tasks, system, self.servers_of(tasks, system, chosen), chosen)

    @cached_property
    def _everyone(self) -> Ints:
        return read_only(np.arange(self.agent_count))


def _usual_rows(scenario: Scenario, devices_for_each_agent: float) -> int:
    """Seats enough for nearly every batch."""
    counts = scenario.tasks.arrivals.per_device if scenario.tasks.arrivals else None
    if devices_for_each_agent == 1 and (counts is None or counts.kind == "constant"):
        return max(1, round(counts.mean)) if counts else 1
    mean = devices_for_each_agent * (counts.mean if counts else 1)
    return max(1, math.ceil(mean + 2 * math.sqrt(mean)))
