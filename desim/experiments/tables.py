"""An experiment's table for people, and as CSV and Markdown, in which names stay text."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from .._plumbing import wording
from .ranking import BEST, CELL

# The figures of the table. Each is left out if it has the value given here in every row.
_SHOWN = {
    "mean_delay_s": None,
    "on_time_ratio": None,
    "availability": 1,
    "network_availability": 1,
    "link_availability": 1,
    "dropped": 0,
    "unmade": 0,
    "total_energy_j": 0,
    "yearly_cost": 0,
}

VERDICT, REMARKS = "Verdict", "Remarks"

Rows = list[list[str]]


def readable(
    table: pd.DataFrame, units: Mapping[str, str], metric: str, hidden: Collection[str] = ()
) -> Rows:
    """The header and rows of `summarise`'s table, with each mean and its interval."""
    present = [name for name in _SHOWN if name in table and name not in hidden]
    telling = [name for name in present if (table[name].dropna() != _SHOWN[name]).any()]
    currency = table.attrs.get("currency", "")
    figures = list(dict.fromkeys([metric, *table.attrs.get("metrics", ()), *telling]))
    scales = {name: wording.scale_of(name, table[name].abs().max(), currency) for name in figures}
    header = [*units, "Scheduler", *(wording.heading(name, scales[name][1]) for name in figures)]
    compares = table["scheduler"].nunique() > 1
    is_share = wording.is_share(metric)
    label = wording.heading(metric, "percentage points" if is_share else scales[metric][1])
    rows = [header + [f"Difference in {label[0].lower()}{label[1:]}", VERDICT] * compares]
    for row in table.to_dict("records"):
        cells = [wording.value_with_unit(row[key], unit) for key, unit in units.items()]
        cells.append(row["scheduler"])
        cells += [_estimate(row, name, scales[name][0], wording.is_share(name)) for name in figures]
        if compares:
            difference = _estimate(row, "difference", scales[metric][0], is_share, sign="+")
            cells += ["" if row["verdict"] == BEST else difference, row["verdict"]]
        rows.append(cells)
    return rows


def with_remarks(rows: Rows, runs: pd.DataFrame) -> Rows:
    """`readable`'s rows, with a last column if any of their runs failed or was overloaded."""
    troubles = {"failed": runs["error"].notna(), "overloaded": runs.get("overloaded")}
    groups = pd.DataFrame(troubles).eq(True).groupby([runs[c] for c in CELL], sort=False)
    remarks = [
        ", ".join(
            f"{name} in {own[name]} of {wording.plural(count, 'run')}"
            for name in troubles
            if own[name]
        )
        for own, count in zip(groups.sum().to_dict("records"), groups.size().tolist(), strict=True)
    ]
    if not any(remarks):
        return rows
    return [[*row, remark] for row, remark in zip(rows, [REMARKS, *remarks], strict=True)]


def _estimate(
    row: Mapping[Any, Any], name: str, factor: float, is_share: bool, sign: str = ""
) -> str:
    """Write a mean with its interval: a share's by its two ends, and any other's with a ±."""
    mean, low, high = (factor * row[f"{name}{end}"] for end in ("", "_low", "_high"))
    if not is_share or math.isnan(mean):
        return interval(row[name], row[f"{name}_ci"], factor, sign)
    if not high - low > 1e-9:
        digits = f"{mean:{sign}.{max(4, 2 + wording.decimals_below_100(mean))}g}"
        return digits if math.isnan(low) or low == 100 else f"{digits} ± 0"
    decimals = max(_two_digits_of((high - low) / 2), wording.decimals_below_100(mean))
    # The ends are rounded outwards, so that a bound claims no more than is known.
    low = math.floor(low * 10**decimals + 1e-6) / 10**decimals
    high = math.ceil(high * 10**decimals - 1e-6) / 10**decimals
    mean, low, high = (
        f"{value:{sign}.{0 if value in (0, 100) else decimals}f}" for value in (mean, low, high)
    )
    return f"{mean} ({low} to {high})"


def _two_digits_of(width: float) -> int:
    """Return the number of decimals that shows two digits of `width`."""
    return max(1 - math.floor(math.log10(width)), 0)


def interval(mean: float, width: float, factor: float = 1, sign: str = "") -> str:
    """Write "mean ± width", both times `factor`, to two digits of the width."""
    if math.isnan(mean):
        return "-"
    mean, width = mean * factor, width * factor
    if not width > 1e-9 * abs(mean):
        return wording.four_digits(mean, sign) + ("" if math.isnan(width) else " ± 0")
    decimals = _two_digits_of(width)
    return f"{mean:{sign},.{decimals}f} ± {width:,.{decimals}f}"


def to_csv(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before each cell that starts like a formula."""

    def inert(cell: object) -> object:
        return (
            f"'{cell}"
            if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
            else cell
        )

    return table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")


def to_markdown(rows: Rows, notes: Sequence[str] = ()) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", " ".join(text.split()))

    header, *body = (f"| {' | '.join(map(escaped, row))} |\n" for row in rows)
    rule = f"|{' --- |' * len(rows[0])}\n"
    return "".join([header, rule, *body, *(f"\n{escaped(note)}\n" for note in notes)])
