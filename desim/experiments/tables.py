"""An experiment's table for people, and as CSV, Markdown and LaTeX, in which names stay text."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from .._plumbing import wording
from .statistics import BEST

_SHOWN = ("mean_delay_s", "on_time_ratio", "availability", "dropped")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {"[": "{[}", "]": "{]}", "*": "{*}"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}

Rows = list[list[str]]


def readable(table: pd.DataFrame, units: Mapping[str, str], metric: str) -> Rows:
    """The header and rows of `summarise`'s table, with each mean ± its interval."""
    figures = list(dict.fromkeys([metric, *_SHOWN]))
    figures = [f for f in figures if f == metric or table[f].ne(f == "availability").any()]
    scales = {name: wording.scale_of(name, table[name].abs().max()) for name in figures}
    header = [*units, "Scheduler", *(wording.heading(name, scales[name][1]) for name in figures)]
    compares = table["scheduler"].nunique() > 1
    rows = [header + ["Difference from the best", "Verdict"] * compares]
    for row in table.to_dict("records"):
        cells = [wording.value_with_unit(row[key], unit) for key, unit in units.items()]
        cells.append(row["scheduler"])
        cells += [interval(row[f], row[f"{f}_ci"], scales[f][0]) for f in figures]
        if compares:
            difference = interval(row["difference"], row["difference_ci"], scales[metric][0], "+")
            cells += ["" if row["verdict"] == BEST else difference, row["verdict"]]
        rows.append(cells)
    return rows


def interval(mean: float, width: float, factor: float = 1, sign: str = "") -> str:
    if math.isnan(mean):
        return "-"
    mean, width = mean * factor, width * factor
    if not width > 1e-9 * abs(mean):
        return f"{mean:{sign}.4g}" + ("" if math.isnan(width) else " ± 0")
    decimals = max(1 - math.floor(math.log10(width)), 0)  # two digits of the interval
    return f"{mean:{sign}.{decimals}f} ± {width:.{decimals}f}"


def to_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, so an apostrophe goes first."""

    def inert(cell: object) -> object:
        return (
            f"'{cell}"
            if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
            else cell
        )

    return table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")


def to_markdown(rows: Rows) -> str:
    escaped = [
        [re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", " ".join(c.split())) for c in row]
        for row in rows
    ]
    escaped.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in escaped)


def to_latex(rows: Rows) -> str:
    header, *body = (
        " & ".join(" ".join(c.split()).translate(str.maketrans(_LATEX)) for c in row) + r" \\"
        for row in rows
    )
    lines = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\hline", header, r"\hline", *body]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])
