"""What a search's verdicts rest on, for the reader who must decide whether to trust them."""

import math
from collections.abc import Iterator

from .._plumbing.wording import plural
from ..scenario.nodes import Money
from ..scenario.timing import render_time_of_day
from .cases import RISK
from .designs import Design
from .phrases import duration, listed
from .requirements import PERCENTILES
from .search import Search


def assumptions(search: Search) -> list[str]:
    """Return the sentences about the plant and the method that the page lists."""
    return [*_of_the_plant(search.closest.design, search), *_of_the_method(search)]


def _of_the_plant(design: Design, search: Search) -> Iterator[str]:
    scenario, money = design.scenario, design.scenario.money or Money()
    yield (
        f"Tasks are placed by the scheduler {design.cell.entry.label}. Positions and hardware "
        f"that the scenario leaves to chance are those of seed {scenario.topology.seed}."
    )
    if any(search.costs.values()):
        running = []
        if money.price_per_kwh:
            running.append(
                f"electricity at {f'{money.price_per_kwh:g} {money.currency}'.strip()} a kWh"
            )
        if scenario.cloud and scenario.cloud.has_prices:
            running.append("the cloud's charges")
        adds = f", and adds {listed(running)} over whole days" if running else ""
        yield f"The yearly cost spreads the prices over {money.years:g} years{adds}."
    else:
        yield "The scenario has no prices, so designs are preferred in the order of their list."
    kinds = scenario.random_failures
    for kind, own in kinds.items():
        yield (
            f"{kind.replace('_', ' ').capitalize()} fail independently, after {duration(own.mtbf)} "
            f"on average, and take {duration(own.mttr)} to repair. The figures count that time."
        )
    yield f"Nothing {'else ' * bool(kinds)}fails at random."
    if len(design.shifts) > 1:
        shifts = [
            f"{24 * s.share:.3g} h from {render_time_of_day(s.start_s)}" for s in design.shifts
        ]
        yield f"Every day has {len(shifts)} loads, each weighed by its length: {listed(shifts)}."
    length = duration(scenario.time.start_of(design.written.slots))
    if scenario.tasks.file:
        yield f"The tasks are those of {scenario.tasks.file.name}, again and again."
    if scenario.outages:
        yield f"The scenario's scripted outages come again every {length}."
    if design.has_batteries:
        yield f"Batteries are charged in time: each run of up to {length} starts with them full."


def _of_the_method(search: Search) -> Iterator[str]:
    criteria, figures = search.criteria, {own.figure for own in search.criteria.reader.requirements}
    runs = [tasks for own in search.sampler.tasks.values() for tasks in own.values()]
    yield (
        f"The verdicts come from {plural(len(runs), 'run')} with {sum(runs):,} tasks. The chance "
        f"that any design is wrongly said to meet the requirements is at most {RISK:.0%}."
    )
    if criteria.incident < math.inf:
        yield (
            "No incident that the scenario doesn't describe, and that no run met, costs more than "
            f"{plural(round(criteria.incident), 'task')}."
        )
    else:
        yield (
            "A process might seldom cost a whole run's tasks, and it takes many runs to rule that "
            "out. If you know the most that it can cost at once, give that as the incident."
        )
    if figures & PERCENTILES.keys():
        yield "In a percentile, a task that is dropped counts as slower than any other."
    if "mean_delay_s" in figures:
        yield "The mean delay leaves out tasks that are dropped."
    if search.dominated:
        yield "A design with less capacity than one that fails is taken to fail too."
