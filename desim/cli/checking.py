"""`desim check`."""

from .._plumbing.errors import InputError
from .options import ScenarioName, Settings, load_scenario


def check(scenario: ScenarioName, settings: Settings = None) -> None:
    """Validate a scenario, print it with its defaults, and say how loaded it will be."""
    from ..engine.offered_load import OfferedLoad
    from ..engine.scheduler_specs import class_of
    from . import display

    loaded = load_scenario(scenario, settings)
    try:
        class_of(loaded.scheduler)
    except InputError as error:
        raise loaded.error("scheduler", str(error)) from None
    ahead = OfferedLoad(loaded)
    plant = ahead.plant
    access_points = f"Access points: {len(plant.access_points):,}. " * bool(plant.access_points)
    cabled = f", of which cabled: {plant.is_cabled.sum():,}" * bool(plant.is_cabled.any())
    lines = [
        f"Servers: {plant.servers:,}. Switches: {len(plant.switches):,}. {access_points}"
        f"Links: {len(plant.cables.between_relays):,}. Devices: {plant.devices:,}{cabled}. "
        f"Slots: {ahead.slots:,}. Tasks: about {ahead.tasks:,.0f}.",
        *ahead.notes,
        "",
        "Work offered over capacity:",
        *(_load_line(what, load) for what, load in ahead.loads.items()),
    ]
    # As comments, so that all that is printed is a scenario file too.
    print(loaded.to_toml())
    print(*(f"# {line}".rstrip() for line in "\n".join(lines).splitlines()), sep="\n")
    if ahead.overloaded:
        when = " at the busiest time of day" * ahead.follows_the_day
        display.warn(
            f"Queues will grow without bound{when} under any scheduler: the CPUs are too few."
        )


def _load_line(what: str, load: float) -> str:
    if load < 10:
        return f"{load:8.1%}  {what}"
    if load < 1000:
        return f"{load:6.0f} x  {what}"
    return f"> 1000 x  {what}. Check the units, and any distances"
