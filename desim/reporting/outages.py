"""The page's words for outages, and its table of the worst."""

import math
from typing import Any

import pandas as pd

from .._plumbing.wording import plural, seconds
from ..analysis.names import link_name
from ..analysis.outages import element_of, name_of
from ..views.outages import COUNTS
from .tables import Cell, Table, count

_WORST = 10
_CAUSES = {
    "load": "overload",
    "scripted": "as scripted",
    "random": "at random",
    "maintenance": "maintenance",
    "battery": "empty battery",
}


def worst_outages(outages: pd.DataFrame) -> pd.DataFrame:
    """Those that made most tasks late, and then those that hit most."""
    hit = outages["tasks"].map(len) + outages["later_tasks"].map(len)
    order = outages.assign(hit=hit).sort_values(["late", "hit"], ascending=False, kind="stable")
    return order.head(_WORST)


def outages_table(worst: pd.DataFrame, in_all: int) -> Table:
    rows: list[list[Cell | str]] = [
        [
            Cell(name_of(element_of(own["node"], own["to_node"])), shows=("outage", number)),
            _CAUSES[own["cause"]],
            f"{own['start_s']:,.3f} s",
            "to the end" if math.isnan(own["end_s"]) else seconds(own["end_s"] - own["start_s"]),
            *map(count, (len(own["tasks"]), len(own["later_tasks"]), own["late"])),
        ]
        for number, own in zip(worst.index, worst.to_dict("records"), strict=True)
    ]
    header: list[Cell | str] = ["What went down", "Why", "At", "For", "Hit at once", "Met it later"]
    some = f"Of {in_all:,} outages, these made most tasks late. " * (in_all > len(rows))
    title = "The worst outages" if some else "Outages"
    note = (
        f"{some}Choose one to see it on the map, with the tasks that it hit. Tasks that only "
        "waited longer for what was still up count under that resource."
    )
    return Table("outages", title, rows and [[*header, "Made late"], *rows], 2, [note])


def in_words(outage: dict[Any, Any]) -> str:
    element = element_of(outage["node"], outage["to_node"])
    name = element if isinstance(element, str) else f"The {link_name(*element)}"
    when = f"at {outage['start_s']:,.3f} s"
    if outage["cause"] == "maintenance":
        return f"{name} went into maintenance {when}, and takes no new work."
    why = "with an empty battery" if outage["cause"] == "battery" else _CAUSES[outage["cause"]]
    if outage["cause"] == "load":
        tipped = pd.notna(outage["trigger"])
        why = f"when task {outage['trigger']} brought it to" if tipped else "under"
        why += f" {outage['load']:.0%} load"
    harms = [plural(outage[name], name.removesuffix("s")) for name in COUNTS if outage[name]]
    return f"{name} went down {when} {why}: {', '.join(harms) or 'no task was using it'}."
