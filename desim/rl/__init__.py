"""The simulator as a learning problem. Only `envs` needs PettingZoo, and only `learning` torch."""

from .episode import REWARDS, Episode
from .interface import Interface
from .seating import Seating, Turn

__all__ = ["REWARDS", "Episode", "Interface", "Seating", "Turn"]
