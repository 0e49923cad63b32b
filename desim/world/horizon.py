"""How long a run's slots last, and how often things may change in that time."""

from .._plumbing import limits
from ..scenario import Scenario
from .plant import Plant

_SHORTEST_RUN_S = 1.0  # work goes on after the last slot, however short the slots are


def length_s(scenario: Scenario, plant: Plant) -> float:
    """Return the seconds that the run's slots cover, which may follow from its log."""
    return float(scenario.time.start_of(_slots(scenario, plant)))


def require_few_changes(
    scenario: Scenario, plant: Plant, every_s: float, what: str, remedy: str
) -> None:
    """Refuse something that happens so often that the run would seem to hang."""
    limit = max(limits.CHANGES, _slots(scenario, plant))
    count = max(length_s(scenario, plant), _SHORTEST_RUN_S) / every_s
    limits.require_at_most(limit, count, what, remedy)


def _slots(scenario: Scenario, plant: Plant) -> int:
    if scenario.time.slots:
        return scenario.time.slots
    assert plant.log
    return int(scenario.time.slot_at(plant.log.arrival_s.max())) + 1
