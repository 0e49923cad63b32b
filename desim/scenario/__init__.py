"""Scenario files: their sections, units and distributions."""

from .scenario import Scenario, as_scenario, bundled
from .topology import Topology

__all__ = ["Scenario", "Topology", "as_scenario", "bundled"]
