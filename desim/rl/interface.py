"""The shape of a learning problem: who the agents are, what they see and what they can choose."""

import dataclasses
import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import Literal, get_args

import numpy as np

from .._plumbing.errors import InputError, suggestion
from ..api.appraisal import OPTION_FEATURES, TASK_FEATURES
from ..api.system import SystemView
from ..scenario import Scenario
from ..world.plant import Plant
from .actions import Actions
from .own import OwnObservation
from .rich import Rich
from .seating import Seating

Agents = Literal["device", "server", "task"]
Observation = Literal["estimates", "rich", "paper"]


@dataclasses.dataclass(frozen=True)
class Interface:
    """The agents of a learning problem, and the shapes of their observations and actions.

    Each agent has `rows` seats. A seat holds one task of a step, shows a row of `features` numbers,
    and takes one of `choices` actions. With `agents="task"` there is one agent with one seat, which
    takes each task in turn.
    """

    agents: Agents
    observation: Observation | OwnObservation
    agent_count: int
    rows: int  # seats for each agent
    servers: int  # to choose from, or 0 if tasks can reach only their home
    cloud: bool
    splits: bool
    clocks: tuple[float, ...] = (1.0,)  # that an action can set, as shares of the device's own
    powers: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        for name in ("clocks", "powers"):
            object.__setattr__(self, name, _levels(name, getattr(self, name)))

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        agents: Agents | None = None,
        observation: Observation | OwnObservation = "rich",
        rows: int | None = None,
        clocks: Iterable[float] = (1.0,),
        powers: Iterable[float] = (1.0,),
    ) -> "Interface":
        """Return the interface to a scenario, with `rows` for the environments' `max_tasks`.

        By default agents are servers where tasks split, as in the priority paper, and devices
        elsewhere. It raises InputError for an unknown word, a number of rows that the agents can't
        have, or clocks and powers that actions can't set.
        """
        agents = agents or ("server" if scenario.splittable else "device")
        _require_one_of(agents, Agents)
        if not isinstance(observation, OwnObservation):
            _require_one_of(observation, Observation)
        if rows is not None and rows < 1:
            raise InputError(f"max_tasks is {rows}. It must be 1 or more.")
        if agents == "task" and rows not in (None, 1):
            raise InputError(f'max_tasks is {rows}, but with agents="task" a step has one task.')
        plant = Plant(scenario, scenario.seed)
        count = _agent_count(agents, plant.devices, plant.servers)
        rows = 1 if agents == "task" else rows or _usual_rows(scenario, plant.devices / count)
        servers = plant.servers if plant.cables.on_site else 0
        levels = _levels("clocks", clocks), _levels("powers", powers)
        if levels[1] != (1,) and np.isfinite(plant.radio_rate_bps[~plant.is_cabled]).all():
            raise InputError(
                "powers needs a radio whose rate follows the power, and these devices have cables "
                "or a fixed radio.rate. Leave it out."
            )
        tiers = bool(scenario.cloud), scenario.splittable
        return cls(agents, observation, count, rows, servers, *tiers, *levels)

    def fitted_to(self, system: SystemView) -> "Interface":
        """Return the same kind of interface to another plant."""
        scenario, servers = system.scenario, len(system.cpu_hz)
        return dataclasses.replace(
            self,
            agent_count=_agent_count(self.agents, len(system.device_home), servers),
            servers=servers if system.graph.number_of_edges() else 0,
            cloud=bool(scenario.cloud),
            splits=scenario.splittable,
        )

    def differences(self, other: "Interface", *apart_from: str) -> str:
        """Return in words what keeps a policy for this interface from using `other`, or "".

        The fields that are named in `apart_from` may differ.
        """
        return "; ".join(
            f"it has {name} = {getattr(self, name)}, and the scenario {getattr(other, name)}"
            for name in (field.name for field in dataclasses.fields(self))
            if getattr(self, name) != getattr(other, name) and name not in apart_from
        )

    def agent_names(self, system: SystemView) -> tuple[str, ...]:
        """Return the agents' names, in the order of their seats."""
        names = {"device": system.device_names, "server": system.server_names}
        return names.get(self.agents, ("scheduler",))

    def start(self, system: SystemView) -> Seating:
        """Return the `Seating` for one run. Call this once for each."""
        return Seating(self, system)

    @cached_property
    def actions(self) -> Actions:
        """What each action of a seat does with its task."""
        return Actions(self.servers, self.cloud, self.splits, self.clocks, self.powers)

    @property
    def one_at_a_time(self) -> bool:
        """Whether each step decides one task."""
        return self.agents == "task"

    @property
    def features(self) -> int:
        """The length of a task's row."""
        if isinstance(self.observation, OwnObservation):
            return self.observation.features
        if self.observation == "estimates":
            return TASK_FEATURES + self.actions.places * OPTION_FEATURES
        if self.observation == "rich":
            return Rich.TASK_FEATURES + self.servers * Rich.HOST_FEATURES
        interruption_paper = 5 + 2 * self.servers
        if self.agents == "server":
            return 11 + interruption_paper * bool(self.servers)
        return interruption_paper

    @property
    def seats(self) -> int:
        """The number of seats of all agents together."""
        return self.agent_count * self.rows

    @property
    def choices(self) -> int:
        """The number of actions that each seat has."""
        return len(self.actions)


def _require_one_of(word: object, known: object) -> None:
    if word not in get_args(known):
        raise InputError(f"{word!r} is unknown. {suggestion(str(word), get_args(known))}")


def _levels(name: str, given: Iterable[float]) -> tuple[float, ...]:
    levels = tuple(given) if isinstance(given, Iterable) else ()
    are_shares = all(isinstance(level, Real) and 0 < float(level) <= 1 for level in levels)
    if not (levels and are_shares) or len(set(levels)) < len(levels):
        raise InputError(
            f"{name} is {given!r}. Give distinct shares of each device's own, above 0 and up to "
            "1, such as [1, 0.5]."
        )
    return tuple(map(float, levels))


def _agent_count(agents: Agents, devices: int, servers: int) -> int:
    return {"device": devices, "server": servers, "task": 1}[agents]


def _usual_rows(scenario: Scenario, devices_for_each_agent: float) -> int:
    """Seats enough for nearly every batch."""
    counts = scenario.tasks.arrivals.per_device if scenario.tasks.arrivals else None
    if devices_for_each_agent == 1 and (counts is None or counts.kind == "constant"):
        return max(1, round(counts.mean)) if counts else 1
    mean = devices_for_each_agent * (counts.mean if counts else 1)
    return max(1, math.ceil(mean + 2 * math.sqrt(mean)))
