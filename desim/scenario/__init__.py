"""Scenario files: their sections, units and distributions."""

from .scenario import Scenario, as_scenario, bundled

__all__ = ["Scenario", "as_scenario", "bundled"]
