"""Brings the scenario inside a saved run, experiment or policy up to today's format."""

from typing import Any

from .overrides import apply

# What version 1 of each format took for granted.
RULES_OF_VERSION_1 = {
    "links.routing": "hops",
    "radio.transfers_per_device": "any",
    "tasks.returns": False,
}
_FLAT_FACTORY = {"radio.antenna_height": "1.5 m", "radio.line_of_sight": "never"}


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """The record, with a scenario that means today what it meant when it was saved."""
    if record["format_version"] > 1:
        return record
    scenario = apply(record["scenario"], RULES_OF_VERSION_1)
    if scenario["radio"].get("path_loss", "").startswith("factory"):
        scenario = apply(scenario, _FLAT_FACTORY)
    return record | {"scenario": scenario}
