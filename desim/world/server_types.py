"""Adds the servers that a scenario's types count, and gives each server its type."""

from itertools import cycle

from .._plumbing import limits
from .._plumbing.errors import suggestion
from ..scenario import Scenario
from .layout import Layout


def add_servers(layout: Layout, scenario: Scenario) -> None:
    """Add the servers that types count, and refuse a type or a topology that has no server."""
    _spell_types(layout, scenario)
    # A run's graph already has the servers that its types added.
    layout.added = {
        n: str(own["added_at"]) for n, own in layout.servers.items() if "added_at" in own
    }
    total = len(layout.relays) - len(layout.added)
    total += sum(own.count or 0 for own in scenario.server_types.values())
    limits.require_at_most(limits.SERVERS, total, "servers and switches", "Use fewer.")
    for kind, settings in scenario.server_types.items():
        if settings.count is not None:
            _add(layout, scenario, kind, settings.count)
        elif not any(server.get("type") == kind for server in layout.servers.values()):
            message = "No server has this type. Add a count, or name it as a server's type."
            raise scenario.error(f"server_types.{kind}", message)
    if not layout.servers:
        message = "The topology has no server. Add one, or a count in [server_types]."
        raise scenario.error("topology", message)
    for server in layout.servers.values():
        own = scenario.server_types.get(server.get("type", ""))
        for radio in (own and own.radio, scenario.servers.radio):
            if radio is not None:
                server.setdefault("radio", radio)


def _add(layout: Layout, scenario: Scenario, kind: str, count: int) -> None:
    relays, key = layout.relays, f"server_types.{kind}.count"
    if (name := f"{kind}-{count}") in layout.added:
        raise scenario.error(key, f"The graph already has {name!r}. Raise it, or remove that node.")
    for number, end in zip(range(count), cycle(_ends(layout, scenario, kind))):
        if (name := f"{kind}-{number}") in layout.added:
            continue
        if name in relays or name in layout.devices:
            raise scenario.error(key, f"It adds {name!r}, and a node has that name. Rename one.")
        position = {"pos": relays[end]["pos"]} if "pos" in relays[end] else {}
        layout.servers[name], layout.added[name] = {"type": kind, "added_at": end} | position, end
        layout.links.append((name, end, {}))


def _ends(layout: Layout, scenario: Scenario, kind: str) -> tuple[str, ...]:
    """The nodes that a type's servers are cabled to."""
    key, ends = f"server_types.{kind}.at", scenario.server_types[kind].at
    known = [name for name in layout.relays if name not in layout.added]
    if not known:
        message = "It has no node to cable the counted servers to. Add a switch or an access point."
        raise scenario.error("topology", message)
    if ends is None and "core" in layout.switches:
        return ("core",)
    if ends is None and len(layout.switches) != 1:
        example = [*layout.switches, *known][0]
        message = f"It is missing. Name the nodes to cable the servers to, such as [{example!r}]."
        raise scenario.error(key, message)
    for end in ends or ():
        if end not in known:
            message = f"The topology has no switch, access point or server {end!r}."
            raise scenario.error(key, f"{message} {suggestion(end, known)}")
    return ends or tuple(layout.switches)


def _spell_types(layout: Layout, scenario: Scenario) -> None:
    """Spell each server's type as the scenario does, and refuse one that it lacks."""
    typed = {name: server for name, server in layout.servers.items() if "type" in server}
    spellings = {kind.casefold(): kind for kind in scenario.server_types}
    if not spellings:
        layout.note(len(typed), "Servers whose type is unused, since there are no [server_types]")
    for name, server in typed.items():
        written = str(server.pop("type")).strip()
        if written.casefold() in spellings:
            server["type"] = spellings[written.casefold()]
        elif spellings and written:
            message = f"It is missing, and server {name!r} is of that type. Add it, even if empty."
            message += f" {suggestion(written, scenario.server_types)}"
            if scenario.topology.kind in ("file", "sites"):
                message += " If the file means something else, set topology.columns.type = false."
            raise scenario.error(f"server_types.{written}", message)
