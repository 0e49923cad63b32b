"""What a learning algorithm states about itself, for the trainer and for its scheduler."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

import desim

from .. import Interface
from ..training import Trainable
from .learner import Learner
from .networks import Actor, PlaceScores, RowActor, Unchanged
from .settings import FOR_EACH_TASK, Settings


class Algorithm(Trainable):
    """The part of `Learned` that a subclass fills in."""

    learner: ClassVar[type[Learner]]
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {"tuned": {}}
    for_each_task: ClassVar[Mapping[str, object]] = FOR_EACH_TASK

    @classmethod
    def interface_type(cls, observation: str) -> type[Interface]:
        """Return the class that says what the agents see and can choose."""
        return Interface

    @classmethod
    def actor_for(cls, interface: Interface, settings: Settings) -> Actor:
        """Return `build_actor`'s, which with `estimates` also scores all places alike."""
        actor = cls.build_actor(interface, settings)
        if interface.observation == "estimates":
            actor.standardise, actor.places = Unchanged(interface.features), PlaceScores(interface)
        return actor

    @classmethod
    def build_actor(cls, interface: Interface, settings: Settings) -> Actor:
        """Return the network of a policy that hasn't learned yet."""
        copies = settings.actor_copies(interface.agent_count)
        return RowActor(interface.features, settings.hidden, interface.choices, copies)

    @classmethod
    def vary(cls, scenario: desim.Scenario, rng: np.random.Generator) -> desim.Scenario:
        """Return the scenario of one training episode, apart from its seed."""
        return scenario
