"""Scenario files: their sections, units and distributions."""

from .locations import bundled
from .scenario import Scenario, as_scenario
from .topology import Topology

__all__ = ["Scenario", "Topology", "as_scenario", "bundled"]
