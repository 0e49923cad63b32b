"""The tasks of a run, drawn or replayed, in blocks of whole slots. No scheduler can change them."""

from ...scenario import Scenario
from ..horizon import require_few_changes
from ..plant import Plant
from ..streams import Streams
from ..unused_keys import warn_of_unused_keys
from .base import Workload
from .generated import Generated
from .replayed import Replayed

__all__ = ["Workload", "create_workload"]


def create_workload(scenario: Scenario, plant: Plant, streams: Streams) -> Workload:
    if scenario.cloud and (every_s := scenario.cloud.rate_changes_every):
        remedy = "Raise cloud.rate_changes_every."
        require_few_changes(scenario, plant, every_s, "changes of the cloud's rates", remedy)
    warn_of_unused_keys(scenario, plant)
    if plant.log:
        return Replayed(scenario, plant, streams, plant.log)
    return Generated(scenario, plant, streams)
