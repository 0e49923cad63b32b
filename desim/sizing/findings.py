"""What a search has found: a row for each design, the answer in words, and the folder for both."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from .._plumbing import wording
from .._plumbing.atomic import write_atomically
from .._plumbing.records import SIZING_RECORD, to_json
from ..experiments.plan import Plan
from ..experiments.results import FORMAT_VERSION
from ..experiments.tables import to_csv
from ..reporting import report
from .assumptions import assumptions
from .cases import FAILS, UNDECIDED
from .designs import Design
from .explanation import Explanation
from .search import Search


@dataclass(frozen=True)
class Findings:
    """A search's result. `record` is plain data, with all that the terminal and the page show."""

    record: dict[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.record["designs"])
        table.attrs = {name: self.record[name] for name in ("answer", "currency", "beyond_design")}
        return table

    def save(self, folder: Path) -> None:
        write_atomically(folder / "designs.csv", to_csv(self.table).encode("utf-8-sig"))
        write_atomically(folder / SIZING_RECORD, to_json(self.record).encode())
        report(folder)


def findings_of(plan: Plan, search: Search, *, seeks_headroom: bool) -> Findings:
    """Gather the findings of a search that has ended, and find the headroom if it is sought."""
    scenario = search.closest.design.scenario.to_dict()
    currency = wording.currency_of({"scenario": scenario})
    explanation = Explanation(search, currency)
    headroom = search.headroom() if seeks_headroom and search.chosen else None
    headline, details = explanation.answer()
    rows = {design: _row(search, explanation, design) for design in search.designs}
    for row in rows.values() if seeks_headroom else ():
        row["headroom"] = headroom[0] if headroom and row["chosen"] else math.nan
    positions = {design: index for index, design in enumerate(search.designs)}
    record = {
        "format_version": FORMAT_VERSION,
        "desim": __version__,
        "name": plan.base.name,
        "keys": {key: unit for key, (_, unit) in search.closest.design.values.items()},
        "currency": currency,
        "verdict": search.closest.verdict,
        "answer": f"{headline} {details}",
        "headline": headline,
        "facts": explanation.facts(headroom),
        "requirements": [
            {"figure": own.name, "limit": own.limit, "words": own.in_words(currency)}
            for own in search.criteria.reader.requirements
        ],
        "beyond_design": [part.name for part in search.excused],
        "assumptions": assumptions(search),
        "designs": list(rows.values()),
        "order": [positions[design] for design in search.by_cost],
        "rows": explanation.rows(rows),
        "runs": sum(map(len, search.sampler.tasks.values())),
        "reused": search.sampler.reused,
        "scenario": scenario,
    }
    return Findings(record)


def _row(search: Search, explanation: Explanation, design: Design) -> dict[str, Any]:
    assessment, survey = search.assessments.get(design), search.surveys.get(design)
    row = {key: value for key, (value, _) in design.values.items()}
    row["yearly_cost"] = search.costs[design]
    worst = assessment and next(iter(assessment.tried_losses), None)
    for requirement in search.criteria.reader.requirements:
        values = assessment.figure(requirement) if assessment else None
        name, (value, low, high) = requirement.name, values or [math.nan] * 3
        row.setdefault(name, value)  # the yearly cost stays the one that designs are ranked by
        row |= {f"{name}_low": low, f"{name}_high": high}
        if search.survives:
            at_worst = worst and worst.figure(requirement)
            row[f"{name}_in_worst_failure"] = at_worst[0] if at_worst else math.nan
    verdict = assessment and assessment.verdict
    utilisation, bottleneck = (survey and survey.busiest) or (math.nan, None)
    failure = assessment and assessment.worst_failure
    return row | {
        "verdict": FAILS if design in search.dominated else verdict or UNDECIDED,
        "chosen": bool(assessment) and assessment is search.chosen,
        "reason": explanation.reason(design),
        "needs": assessment.needs if assessment else math.nan,
        "worst_failure": failure[0].name if failure else None,
        "bottleneck": bottleneck,
        "utilisation": utilisation,
        "yearly_kwh": survey.yearly_kwh if survey else math.nan,
        "battery_life_s": survey.battery[0] if survey and survey.battery else math.nan,
        "simulated_tasks": sum(search.sampler.tasks.get(design, {}).values()),
    }
