"""The simulator as a learning problem. Only `envs` needs PettingZoo, and nothing needs torch."""

from .episode import REWARDS, Episode
from .interface import Interface, Turn

__all__ = ["REWARDS", "Episode", "Interface", "Turn"]
