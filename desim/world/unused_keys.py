"""Warns of the keys that a scenario states, but that can have no effect on its run.

These are no errors, since a sweep or an override may take away what a key is about.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from .._plumbing.errors import warn
from ..scenario import Scenario
from ..scenario.demand import Needs, may_run_in
from ..scenario.fields import Section
from ..scenario.network import Radio
from .attributes import Attributes
from .plant import Plant

Unused = Iterator[tuple[str, str]]  # each key, with the reason

_CLUTTERED = ("factory_sl", "factory_dl", "factory_sh", "factory_dh")


def warn_of_unused_keys(scenario: Scenario, plant: Plant) -> None:
    """Give one warning for each reason, which names all the keys that it leaves unused."""
    by_reason: dict[str, list[str]] = {}
    for check in (_of_arrivals, _of_places, _of_options, _of_defaults):
        for key, reason in check(scenario, plant):
            by_reason.setdefault(reason, []).append(key)
    for reason, keys in by_reason.items():
        warn(f"{', '.join(keys)} {'is' if len(keys) == 1 else 'are'} unused, since {reason}.")


def _of_arrivals(scenario: Scenario, plant: Plant) -> Unused:
    arrivals = {table: own.arrivals for table, own in _tables_of_tasks(scenario) if own.arrivals}
    if scenario.tasks.file:
        yield from ((f"{table}.arrivals", "tasks.file says when tasks come") for table in arrivals)
    elif scenario.tasks.columns:
        yield "tasks.columns", "there is no tasks.file"
    if scenario.time.start and not any(own.profile for own in arrivals.values()):
        yield "time.start", "no arrivals have a profile"


def _of_places(scenario: Scenario, plant: Plant) -> Unused:
    for table, own in () if scenario.cloud else _tables_of_tasks(scenario):
        places = {table: own.run_on}
        places |= {f"{table}.stages.{n}": stage.run_on for n, stage in (own.stages or {}).items()}
        for where, run_on in places.items():
            if run_on and may_run_in(run_on, "cloud"):
                yield f'"cloud" in {where}.run_on', "there is no [cloud]"
    if "links" in scenario.random_failures and not plant.cables.on_site:
        yield "failures.links", "the topology has no link"


def _of_options(scenario: Scenario, plant: Plant) -> Unused:
    """Yield the keys that only tune something which is turned off."""
    if radio := scenario.radio:
        needs: list[tuple[list[str], object, str]] = [
            (["rician_k"], radio.fading == "rician", 'radio.fading is not "rician"'),
            (["frequency", "shadowing"], radio.path_loss, "there is no radio.path_loss"),
            (["line_of_sight"], radio.path_loss in _CLUTTERED, "radio.path_loss has no clutter"),
        ]
        if radio.rate:
            of_channel = ["noise", "frequency", "line_of_sight", "rician_k"]
            needs = [(of_channel, False, "radio.rate replaces the channel model")]
        for keys, is_used, reason in needs:
            yield from ((f"radio.{key}", reason) for key in _stated(radio, keys) if not is_used)
    if scenario.priorities and scenario.priorities.mode == "static":
        for key in _stated(scenario.priorities, ["delta", "wait_threshold", "eta"]):
            yield f"priorities.{key}", 'priorities.mode is "static"'
    groups = {f"groups.{name}": own for name, own in scenario.groups.items()}
    for table, own in ({"devices": scenario.devices} | groups).items():
        if own.pause and not own.moves:
            yield f"{table}.pause", "it needs a speed in the same table"


def _of_defaults(scenario: Scenario, plant: Plant) -> Unused:
    """Yield the keys of `[tasks]`, `[servers]` and `[devices]` that leave no gap to fill."""
    completed = scenario.task_classes()
    for key in _stated(scenario.tasks, Needs.model_fields) if scenario.classes else ():
        takers = (completed[n] for n, own in scenario.classes.items() if getattr(own, key) is None)
        is_taken = key == "extra" or any(getattr(own, key) is not None for own in takers)
        if not is_taken and not (key == "arrivals" and scenario.tasks.file):
            yield f"tasks.{key}", "no class leaves that to [tasks]"
    for key in _replaced(scenario.servers, plant.layout.servers, "type", scenario.server_types):
        yield f"servers.{key}", "every type of server has its own"
    for key in _replaced(scenario.devices, plant.layout.devices, "group", scenario.groups):
        yield f"devices.{key}", "every group has its own"


def _tables_of_tasks(scenario: Scenario) -> list[tuple[str, Needs]]:
    classes = [(f"classes.{name}", own) for name, own in scenario.classes.items()]
    return [("tasks", scenario.tasks), *classes]


def _replaced(
    usual: Section, nodes: Mapping[str, Attributes], word: str, tables: Mapping[str, Section]
) -> list[str]:
    """Return the keys of `usual` that all `tables` state, if `word` puts each node in a table."""
    if not all(node.get(word) in tables for node in nodes.values()):
        return []
    stated = _stated(usual, type(usual).model_fields)
    return [key for key in stated if all(getattr(own, key) is not None for own in tables.values())]


def _stated(section: Section, keys: Iterable[str]) -> list[str]:
    """Return the `keys` that differ from their defaults, which a saved scenario spells out."""
    defaults = _defaults(type(section))
    return [key for key in keys if getattr(section, key) != getattr(defaults, key)]


@cache
def _defaults(kind: type[Section]) -> Section:
    return kind.model_validate({"rate": "1 bit/s"} if kind is Radio else {})
