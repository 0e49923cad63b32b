"""How the summary's figures are named and written for people."""

import html
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

LABELS = {
    "tasks": "Tasks",
    "dropped": "Dropped",
    "unmade": "Tasks not made",
    "mean_delay_s": "Mean delay",
    "p50_delay_s": "Median delay",
    "p95_delay_s": "95th percentile",
    "p99_delay_s": "99th percentile",
    "p999_delay_s": "99.9th percentile",
    "on_time_ratio": "On time",
    "high_on_time_ratio": "On time, high queue",
    "low_on_time_ratio": "On time, low queue",
    "high_tasks": "Tasks, high queue",
    "low_tasks": "Tasks, low queue",
    "availability": "Availability",
    "slot_availability": "Availability at slot starts",
    "network_availability": "Network availability",
    "link_availability": "Link availability",
    "mean_energy_j": "Mean energy",
    "mean_cost": "Mean objective",
    "server_energy_j": "Servers' energy",
    "network_energy_j": "Network's energy",
    "device_energy_j": "Devices' energy",
    "total_energy_j": "Total energy",
    "yearly_cost": "Yearly cost",
    "interruptions": "Interruptions",
    "empty_batteries": "Empty batteries",
    "fallbacks": "Fallbacks",
    "reroutes": "Reroutes",
    "reschedules": "Reschedules",
    "unreachable": "Unreachable",
}
ENERGY_PARTS = ("server_energy_j", "network_energy_j", "device_energy_j")
PLANT_ENERGIES = (*ENERGY_PARTS, "total_energy_j")

# The units for each ending of a name. Each serves below a limit, and has a factor.
_SCALES: dict[str, list[tuple[float, float, str]]] = {
    "_s": [(2, 1000, "ms"), (math.inf, 1, "s")],
    "_j": [(0.1, 1000, "mJ"), (2e4, 1, "J"), (7.2e6, 1e-3, "kJ"), (math.inf, 1 / 3.6e6, "kWh")],
}


def is_share(name: str) -> bool:
    """Whether it is a figure of ours that lies from 0 to 1. A user's own ratio may not."""
    return name.rpartition(".")[2] in LABELS and name.endswith(("_ratio", "availability"))


def currency_of(record: Mapping[str, Any]) -> str:
    """Return the currency in a run's or an experiment's record, or "" unless it has just one."""
    is_varied = "money.currency" in record.get("keys", ())
    return "" if is_varied else str(record["scenario"].get("money", {}).get("currency", ""))


def scale_of(name: str, largest: float, currency: str = "") -> tuple[float, str]:
    """The factor and the unit that suit a figure whose values go up to `largest`."""
    if is_share(name):
        return 100, "%"
    for limit, factor, unit in _SCALES.get(name[-2:], ()):
        if largest < limit or (factor == 1 and not math.isfinite(largest)):
            return factor, unit
    return 1, currency if name == "yearly_cost" else ""


def heading(name: str, unit: str = "") -> str:
    """Return a figure's label, with any unit. The figure of one class is named `CLASS.FIGURE`."""
    owner, _, figure = name.rpartition(".")
    label = LABELS.get(figure, figure) + (f", {owner}" if owner else "")
    return f"{label} ({unit})" if unit else label


def written(name: str, value: float, currency: str = "", beside: float = 0.0) -> str:
    """Write the value of the figure `name` for people, with a unit that suits its size.

    If the value `beside` it is larger, that one decides the unit.
    """
    if isinstance(value, int):
        return f"{value:,}"
    if math.isnan(value):
        return "-"
    if is_share(name):
        return percent(value, 2)
    factor, unit = scale_of(name, 2 * max(value, beside), currency)
    digits = f"{value * factor:,.0f}" if value * factor >= 1000 else f"{value * factor:.4g}"
    return f"{digits} {unit}".strip()


def percent(share: float, decimals: int) -> str:
    """Write a share as a percentage, with more `decimals` if it would be rounded up to 100%."""
    return f"{share:.{max(decimals, decimals_below_100(100 * share))}%}"


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Write a count with its noun. `nouns` is the plural, if that is not the noun and an s."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def four_digits(value: float, sign: str = "") -> str:
    """Write a number with four digits. A larger one is written in full, as sums of money are."""
    return f"{value:{sign},.0f}" if 999.95 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def decimals_below_100(percent: float) -> int:
    """Return the fewest decimals with which a percentage below 100 isn't rounded up to 100."""
    return math.ceil(-math.log10(100 - percent) - 1e-6) if percent < 100 - 1e-9 else 0


def seconds(value: float) -> str:
    return written("_s", float(value))


def value_with_unit(value: object, unit: str) -> str:
    """Write a varied key's value, which is in SI units, with a prefix that suits its size."""
    if not isinstance(value, float):
        return str(value)
    if unit in ("", "s", "/s", "dB") and not (unit == "s" and 0 < value < 0.1):
        return f"{value:g} {unit}".strip()
    rounded = float(f"{value:.4g}")
    thousands = math.floor(math.log10(abs(rounded)) / 3) if 1e-12 <= abs(rounded) < 1e18 else 0
    return f"{rounded / 1000**thousands:.4g} {'pnµm kMGTP'[thousands + 4].strip()}{unit}"


def html_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """Return a table for a notebook, in which MathJax leaves names with a $ alone."""
    lines = (
        "<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    inside = f"<caption>{html.escape(caption)}</caption>{''.join(lines)}"
    return f'<table class="tex2jax_ignore mathjax_ignore">{inside}</table>' if rows else ""


def slug(*words: object) -> str:
    """Join words into something that can be part of a file's name."""
    return re.sub(r"[^\w.-]+", "_", "-".join(map(str, words)))
