"""`desim check`."""

from .._plumbing.errors import InputError
from .options import ScenarioName, Settings, load_scenario


def check(scenario: ScenarioName, settings: Settings = None) -> None:
    """Validate a scenario, print it with its defaults, and say how loaded it will be."""
    from ..engine.scheduler_specs import class_of
    from ..world.offered_load import offered_load
    from . import display

    loaded = load_scenario(scenario, settings)
    try:
        class_of(loaded.scheduler)
    except InputError as error:
        raise loaded.error("scheduler", str(error)) from None
    ahead = offered_load(loaded)
    plant = ahead.plant
    switches = plant.first_device - plant.servers - bool(loaded.cloud)
    lines = [
        f"Servers: {plant.servers:,}. Switches: {switches:,}. Links: {len(plant.cables):,}. "
        f"Devices: {len(plant.home):,}. Slots: {ahead.slots:,}. Tasks: about {ahead.tasks:,.0f}.",
        *ahead.notes,
        "",
        "Work offered over capacity:",
        *(_load_line(what, load) for what, load in ahead.loads.items()),
    ]
    # As comments, so that all that is printed is a scenario file too.
    print(loaded.to_toml())
    print(*(f"# {line}".rstrip() for line in "\n".join(lines).splitlines()), sep="\n")
    if ahead.overloaded:
        display.warn("Queues will grow without bound under any scheduler: the CPUs are too few.")


def _load_line(what: str, load: float) -> str:
    if load < 10:
        return f"{load:8.1%}  {what}"
    if load < 1000:
        return f"{load:6.0f} x  {what}"
    return f"> 1000 x  {what}. Check the units, and any distances"
