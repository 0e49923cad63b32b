"""The page for a manager, from the record that `size` saves."""

import base64
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from .._plumbing.atomic import write_atomically
from .._plumbing.records import SIZING_RECORD, read_record
from ..experiments.results import FORMAT_VERSION
from ..plots.designs import cost_against_target
from ..plots.style import Chart

_MOST_ROWS = 200


def write_page(folder: Path) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    page = environment.get_template("sizing.html").render(**content_of(folder))
    write_atomically(folder / "report.html", page.encode())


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
    return record | {
        "rest": record["answer"].removeprefix(record["headline"]),
        "rows": record["rows"][: _MOST_ROWS + 1],
        "charts": [(own.title, base64.b64encode(own.render("svg")).decode()) for own in charts],
    }
