"""The page's table of CPUs, links, cells and batteries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from .._plumbing import wording
from .tables import Cell, Table, count

_MOST_ROWS = 1_500
_LEADERS = 250  # of more rows than that, so many of those that lead in each figure are kept
_GROUPS = {"link": "Links", "cell": "Cells", "battery": "Batteries", "switch": "Switches"}


def _duration(time_s: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if time_s >= 2 * length_s:
            return "for ever" if time_s == float("inf") else f"{time_s / length_s:,.1f} {unit}"
    return wording.seconds(time_s) if time_s else "0"


_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "utilisation": ("Utilisation", partial(wording.percent, decimals=1)),
    "mean_queue": ("Mean queue", "{:,.2f}".format),
    "peak_queue": ("Peak queue", lambda number: count(number).text),
    "late": ("Made late", lambda number: count(number).text),
    "outages": ("Outages", lambda number: count(number).text),
    "down_s": ("Time down", _duration),
    "energy_j": (
        "Energy",
        lambda joules: wording.written("energy_j", float(joules)) if joules else "0",
    ),
    "life_s": ("Battery life", _duration),
}


def with_late(resources: pd.DataFrame, causes: pd.DataFrame) -> pd.DataFrame:
    """`late` counts the tasks that waited for each resource, or that its outages made late."""
    tasks = causes[causes["kind"] != "placement"].groupby("culprit")["tasks"].sum()
    own = resources["resource"]
    node = resources["node"].mask(resources["kind"] == "link")
    names = [own, "the " + own, node.mask(node.duplicated())]
    return resources.assign(late=sum(name.map(tasks).fillna(0) for name in names))


def worth_a_row(resources: pd.DataFrame) -> pd.DataFrame:
    """All of them, or in a large plant the servers' CPUs and the leaders, the busiest first."""
    if len(resources) > _MOST_ROWS:
        figures = resources[list(_FIGURES)].astype(float).assign(life_s=lambda own: -own["life_s"])
        leads = figures.rank(ascending=False, method="first") <= _LEADERS
        is_server = (resources["owner"] == "server") & (resources["kind"] == "cpu")
        is_server &= is_server.cumsum() <= _MOST_ROWS
        resources = resources[(leads & (figures != 0)).any(axis=1) | is_server]
    return resources.sort_values("utilisation", ascending=False, kind="stable")


def resources_table(shown: pd.DataFrame, in_all: int) -> Table:
    figures = [name for name in _FIGURES if shown[name].fillna(0).any() or name == "utilisation"]
    rows: list[list[Cell | str]] = [["Resource", *(_FIGURES[name][0] for name in figures)]]
    groups = []
    for own in shown.to_dict("records"):
        way = f" ({own['direction']})" if pd.notna(own["direction"]) else ""
        title = own["resource"][0].upper() + own["resource"][1:]
        title = f"Link {own['direction']}" if own["kind"] == "link" else title + way
        cells = (_cell(name, own[name]) for name in figures)
        rows.append([Cell(title, shows=("node", own["node"])), *cells])
        group = _GROUPS.get(own["kind"], "Devices" if own["owner"] == "device" else "Servers")
        groups.append(f"All {group}" + " Shared" * (own["owner"] != "device"))
    choices = ["Shared", "Servers", "Links", "Cells", "Switches", "Devices", "Batteries", "All"]
    choices = [choice for choice in choices if any(choice in group for group in groups)]
    notes = [
        "Utilisation is the share of the capacity that was in use, in the busier direction. For a "
        "battery it is the charge that was gone at the end. A queue counts all that was there at "
        "once, served or waiting."
    ]
    if (shown["mean_queue"].isna() & (shown["kind"] == "link")).any():
        notes.append("Links that aren't contended have no queue, and can carry more than 100%.")
    if len(shown) < in_all:
        notes.append(
            f"Of {in_all:,} resources, this has the servers and the {_LEADERS} that lead in each "
            "figure. desim.views.resources has all of them."
        )
    title = "How busy each resource was"
    return Table("resources", title, rows, 1, notes, choices, groups, is_sortable=True, at_first=12)


def _cell(name: str, value: Any) -> Cell:
    if pd.isna(value):
        return Cell("")
    bar = [("load", "", min(value, 1))] if name == "utilisation" else []
    return Cell(_FIGURES[name][1](value), float(value), bar=bar)
