"""A search's result in plain words."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from .._plumbing import wording
from .._plumbing.wording import plural
from .assessments import Assessment
from .cases import FAILS, MEETS, UNDECIDED
from .designs import Design
from .estimates import Estimate
from .parts import KINDS
from .phrases import duration, listed, what_counts
from .readings import KWH_IN_A_WATT_YEAR
from .search import Search

_OUT_OF_REACH = 1e11  # tasks


class Fact(NamedTuple):
    """One finding about a design, such as its bottleneck."""

    title: str
    value: str
    detail: str  # in whole sentences


class Explanation:
    """Writes the sentences and the table for a search that has ended."""

    def __init__(self, search: Search, currency: str) -> None:
        self._search, self._currency = search, currency
        self._requirements = search.criteria.reader.requirements
        self._has_prices = any(search.costs.values())

    def answer(self) -> tuple[str, str]:
        """A sentence with the recommendation and its cost, and the sentences that follow it."""
        search, closest = self._search, self._search.closest
        design, count = closest.design, len(search.designs)
        wanted = listed([own.in_words(self._currency) for own in self._requirements])
        if search.survives:
            but = f" but the {len(search.excused):,} that no design survives"
            wanted += ", even after any single loss" + but * bool(search.excused)
        cost = wording.written("yearly_cost", search.costs[design], self._currency)
        named = f"{design}, at {cost} a year" if self._has_prices else str(design)
        if not search.chosen:
            verb = "give" if closest.verdict == FAILS else "be shown to give"
            if count == 1:
                return f"This design can't {verb} {wanted}.", self.reason(design)
            why = f"The closest is {named}. {self.reason(design)}"
            return f"None of the {count:,} designs can {verb} {wanted}.", why
        rank, before = ("cheapest", "cheaper") if self._has_prices else ("first", "earlier")
        it = f"It is the {rank} of {count:,} designs that is shown to give"
        why = f"{it if count > 1 else 'It gives'} {wanted}."
        if open_ones := sum(own.verdict == UNDECIDED for own in search.assessments.values()):
            why += f" A larger budget may yet pass {plural(open_ones, f'{before} design')}."
        return f"Choose {named}.", why

    def reason(self, design: Design) -> str:
        """Why a design has its verdict."""
        search = self._search
        if larger := search.dominated.get(design):
            return f"Even design {search.by_cost.index(larger) + 1}, which is larger, fails."
        assessment = search.assessments.get(design)
        if not assessment or not assessment.verdict:
            return (
                f"It {'costs no less' if self._has_prices else 'comes later'}, so it wasn't judged."
            )
        if not (case := assessment.blocker):
            return "It meets every requirement."
        when = f"Without {case.lost.name}" if case.lost else "In the long run"
        if case is assessment.screening and assessment.long_run.looks:
            case = assessment.long_run
        elif case is assessment.screening and design.failing:
            when = "Even with nothing down"
        if math.isnan(case.worst.amount):
            return f"{when}, it has no {case.worst.requirement.name}, as when no task comes."
        reason = f"{when}, it gives {self._given(case.worst)}."
        if assessment.verdict == FAILS:
            return reason
        if case.unsettled:
            return f"{reason} But its queues don't settle {case.unsettled.name}."
        if case.needs > _OUT_OF_REACH:
            return f"{reason} No budget within reach would give a verdict."
        needs = float(f"{case.needs:.2g}")
        other = ", or an incident that bounds its processes' harm" * math.isinf(
            search.criteria.incident
        )
        return f"{reason} A verdict needs a budget of about {needs:,.0f} tasks{other}."

    def facts(self, headroom: tuple[float, bool] | None) -> list[dict[str, str]]:
        """Return the findings about the chosen design, or else about the closest one."""
        closest = self._search.closest
        survey = self._search.surveys[closest.design]
        when = " in the busiest shift" * (len(closest.design.shifts) > 1)
        facts = [
            self._worst_failure(closest),
            self._beyond_design(),
            survey.busiest and self._bottleneck(closest, *survey.busiest, when),
            headroom and _headroom(*headroom),
            _energy(survey.yearly_kwh) if survey.yearly_kwh >= 1 else None,
            survey.battery and _battery_life(*survey.battery, when),
        ]
        return [fact._asdict() for fact in facts if fact]

    def rows(self, designs: dict[Design, dict[str, Any]]) -> list[list[str]]:
        """A header and a row for each design, the cheapest first."""
        keys = [what_counts(key) or key for key in self._search.closest.design.values]
        cost = [wording.heading("yearly_cost", self._currency)] * self._has_prices
        own = [r for r in self._requirements if r.name != "yearly_cost"]
        rows = [["No.", *keys, *cost, *(wording.heading(r.name) for r in own), "Verdict", "Why"]]
        for number, design in enumerate(self._search.by_cost, 1):
            row, assessment = designs[design], self._search.assessments.get(design)
            figures = [(r, assessment and assessment.figure(r)) for r in own]
            rows.append(
                [
                    str(number),
                    *(wording.value_with_unit(*value) for value in design.values.values()),
                    *[wording.four_digits(row["yearly_cost"])] * self._has_prices,
                    *(r.with_interval(*values) if values else "-" for r, values in figures),
                    "chosen" if row["chosen"] else row["verdict"],
                    row["reason"],
                ]
            )
        return rows

    def _worst_failure(self, assessment: Assessment) -> Fact | None:
        if not (worst := assessment.worst_failure):
            return None
        part, estimate = worst
        detail = f"While it is down, the plant gives {self._given(estimate)}."
        tried = assessment.tried_losses
        if tried and assessment.verdict == MEETS:
            detail += f" It survives each of the {plural(len(tried), 'loss', 'losses')} that count."
        if others := [own.lost.name for own in tried[1:] if own.lost and own.verdict == FAILS]:
            detail += f" It also fails without {listed(others)}."
        return Fact("Worst failure", part.name, detail)

    def _bottleneck(self, assessment: Assessment, busy: float, resource: str, when: str) -> Fact:
        detail = f"No CPU, link or cell is busier{when}, with nothing down."
        if worst := assessment.worst_failure:
            (survey,) = self._search.sampler.survey([assessment.design], worst[0])
            if (busiest := survey.busiest) and busiest[0] >= busy + 0.01:
                detail += f" Without {worst[0].name}, the {busiest[1]} is {busiest[0]:.0%} busy."
        return Fact("Bottleneck", f"{resource}, {busy:.0%} busy", detail)

    def _beyond_design(self) -> Fact | None:
        if not (parts := self._search.excused):
            return None
        cuts = [design.cuts for design in self._search.designs]
        groups = defaultdict(list)
        for part in parts:
            is_cable = next(own for own in cuts if part in own.by_part).is_a_devices_cable(part)
            groups["" if is_cable else part.kind].append(" - ".join(part.nodes))
        phrases = [
            f"{KINDS[kind] if len(names) == 1 else kind.replace('_', ' ')} {listed(names)}"
            if kind
            else f"the only cable of {'each of ' * (len(names) > 1)}{plural(len(names), 'device')}"
            for kind, names in groups.items()
        ]
        detail = (
            "Each of these cuts devices off from every server, in every design, so the verdicts "
            f"leave them out: {'; '.join(phrases)}."
        )
        return Fact(
            "No design survives", plural(len(parts), "single loss", "single losses"), detail
        )

    def _given(self, estimate: Estimate) -> str:
        return estimate.requirement.in_words(self._currency, estimate.value)


def _headroom(more: float, is_the_most: bool) -> Fact:
    percent = math.floor(100 * more + 1e-6)
    detail = f"It still meets everything when all tasks come {1 + percent / 100:g} times as often."
    if not more:
        detail = "It isn't shown to meet everything when tasks come 5% more often."
    return Fact("Headroom", f"{'at least ' * (not is_the_most)}{percent:,}% more load", detail)


def _energy(yearly_kwh: float) -> Fact:
    mean_w = wording.value_with_unit(float(f"{yearly_kwh / KWH_IN_A_WATT_YEAR:.3g}"), "W")
    detail = f"The whole plant, devices included, draws {mean_w} on average."
    return Fact("Energy", f"{yearly_kwh:,.0f} kWh a year", detail)


def _battery_life(life_s: float, device: str, when: str) -> Fact:
    detail = f"The battery of {device} is the first to run empty{when}."
    if math.isinf(life_s):
        detail = "Every battery charges faster than it drains."
    return Fact("Battery life", duration(life_s), detail)
