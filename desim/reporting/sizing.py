"""The page for a manager, from the record that `size` saves."""

from functools import partial
from pathlib import Path
from typing import Any

from .._plumbing.records import SIZING_RECORD, read_record
from ..experiments.results import FORMAT_VERSION
from ..plots.designs import cost_against_target
from ..plots.style import Chart

_MOST_ROWS = 200


def content_of(folder: Path) -> dict[str, Any]:
    required = (
        "headline",
        "answer",
        "facts",
        "requirements",
        "designs",
        "order",
        "rows",
        "assumptions",
    )
    record = read_record(folder / SIZING_RECORD, FORMAT_VERSION, *required)
    designs = [record["designs"][index] for index in record["order"]]
    charts = [
        Chart(
            own["figure"],
            own["words"],
            partial(cost_against_target, designs, own["figure"], own["limit"], record["currency"]),
        )
        for own in record["requirements"]
        if own["figure"] != "yearly_cost"
    ]
    return {name: record[name] for name in (*required, "verdict", "name", "desim")} | {
        "rest": record["answer"].removeprefix(record["headline"]),
        "rows": record["rows"][: _MOST_ROWS + 1],
        "charts": [(own.title, own.render("svg")) for own in charts],
    }
