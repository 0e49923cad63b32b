"""Whether runs were long enough to have met the random failures that their scenario has."""

import math
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from .._plumbing.errors import DesimWarning
from ..scenario import Scenario
from ..scenario.topology import nodes_of
from .run import Run

_FEWEST_FAILURES = 5  # with these to be expected, one experiment in 150 still meets none
_LEAST_SETTLED = 0.8
_KINDS = {"servers": "server", "switches": "switch", "access_points": "access_point"}
_LOWERED_BY = {
    "availability": {"servers"},
    "slot_availability": {"servers"},
    "network_availability": {"switches", "access_points"},
    "link_availability": {"links"},
}


class Exposure(NamedTuple):
    """What one run can be expected to see of one kind of failure, after its warm-up."""

    kind: str
    failures: float
    down_share: float  # of each server's or link's time, in the long run
    settled: float  # how much of that share the run sees, given that all start up


def exact_availabilities(scenario: Scenario) -> list[str]:
    """Return the availabilities that nothing random can lower, which no seed can change."""
    # A process may take anything down, and a draining outage waits for the work in hand.
    if scenario.processes or scenario.given_processes or any(o.drain for o in scenario.outages):
        return []
    at_risk = {*scenario.random_failures}
    if scenario.interruptions.sensitivity:
        at_risk.add("servers")
    return [figure for figure, kinds in _LOWERED_BY.items() if not kinds & at_risk]


def exposures(run: Run) -> list[Exposure]:
    if "failures" not in run.record["scenario"]:
        return []
    time = run.scenario.time
    start_s, end_s = time.start_of(time.warmup_slots), time.start_of(run.record["slots"])
    counts = {table: len(nodes_of(run.graph, kind)) for table, kind in _KINDS.items()}
    counts["links"] = len(run.graph.edges)
    found = []
    for kind, times in run.scenario.random_failures.items():
        if counts[kind] and end_s > start_s:
            # Being down has the probability down_share x (1 - exp(-rate x t)).
            down_share, rate = (
                times.mttr / (times.mtbf + times.mttr),
                1 / times.mtbf + 1 / times.mttr,
            )
            span = rate * (end_s - start_s)
            settled = 1 + math.exp(-rate * start_s) * math.expm1(-span) / span
            up_s = counts[kind] * (end_s - start_s) * (1 - down_share * settled)
            found.append(Exposure(kind, up_s / times.mtbf, down_share, settled))
    return found


def shortfall(found: Iterable[Exposure], runs: int = 1) -> str | None:
    """Why so many runs with these exposures say too little about failures, if they do."""
    reasons = []
    for kind, failures, down_share, settled in found:
        if runs * failures < _FEWEST_FAILURES:
            why = f"only {runs * failures:.2g} failures are to be expected in all"
        elif settled < _LEAST_SETTLED:
            why = f"they start up, and a run ends too soon to see more than {settled:.0%} of that"
        else:
            continue
        things = kind.replace("_", " ").capitalize()
        reasons.append(f"{things} are down {100 * down_share:.2g}% of the time, but {why}.")
    if not reasons:
        return None
    subject = "This run is" if runs == 1 else f"The runs of {runs:,} seeds are"
    return (
        f"{subject} too short to have met {'its' if runs == 1 else 'their'} random failures, so "
        f"the figures don't hold in the long run. {' '.join(reasons)} "
        "`desim size` counts failures by their probability. Or raise time.slots, or script a "
        "failure with [[outages]]."
    )


def warn_if_too_short(run: Run) -> None:
    """For `simulate`, whose caller the warning points at."""
    if message := shortfall(exposures(run)):
        warnings.warn(message, DesimWarning, stacklevel=3)
