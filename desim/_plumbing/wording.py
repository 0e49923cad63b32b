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


def is_share(name: str) -> bool:
    """Whether it is a figure of ours that lies from 0 to 1. A user's own ratio may not."""
    return name.rpartition(".")[2] in LABELS and name.endswith(("_ratio", "availability"))


def unit_of(name: str) -> str:
    if is_share(name):
        return "%"
    return {"_s": "s", "_j": "J"}.get(name[-2:], "")


def scale_of(name: str, largest: float) -> tuple[float, str]:
    """The factor and the unit that suit a figure whose values go up to `largest`."""
    unit = unit_of(name)
    if unit == "%":
        return 100, unit
    return (1000, f"m{unit}") if unit and largest < (2 if unit == "s" else 0.1) else (1, unit)


def heading(name: str, unit: str = "") -> str:
    """A figure's label. That of a class of tasks is named `CLASS.FIGURE`."""
    owner, _, figure = name.rpartition(".")
    label = LABELS.get(figure, figure) + (f", {owner}" if owner else "")
    return f"{label} ({unit})" if unit else label


def written(name: str, value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if math.isnan(value):
        return "-"
    factor, unit = scale_of(name, 2 * value)
    if unit == "%":
        return f"{value:.{max(2, decimals_below_100(100 * value))}%}"
    digits = f"{value * factor:,.0f}" if value * factor >= 1000 else f"{value * factor:.4g}"
    return f"{digits} {unit}".strip()


def decimals_below_100(percent: float) -> int:
    """The fewest with which a share that has misses isn't rounded up to 100%."""
    return math.ceil(-math.log10(100 - percent) - 1e-6) if percent < 100 - 1e-9 else 0


def seconds(value: float) -> str:
    return written("_s", float(value))


def value_with_unit(value: object, unit: str) -> str:
    if not isinstance(value, float):
        return str(value)
    if unit in ("", "s", "/s", "dB") and not (unit == "s" and 0 < value < 0.1):
        return f"{value:g} {unit}".strip()
    rounded = float(f"{value:.4g}")
    thousands = math.floor(math.log10(abs(rounded)) / 3) if 1e-12 <= abs(rounded) < 1e18 else 0
    return f"{rounded / 1000**thousands:.4g} {'pnµm kMGTP'[thousands + 4].strip()}{unit}"


def shown_figures(summary: Mapping[str, Any]) -> list[str]:
    """Those worth a line. The papers' measure of availability is shown only as a metric."""
    hidden = ["slot_availability"]
    if not summary.get("link_availability", 1) < 1:
        hidden.append("link_availability")
    return [name for name in LABELS if name in summary and name not in hidden]


def summary_rows(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(LABELS[name], written(name, summary[name])) for name in shown_figures(summary)]


def class_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """A header, and a row for each class of tasks. Nothing if there is only one."""
    names = ("tasks", "dropped", "mean_delay_s", "p99_delay_s", "on_time_ratio")
    classes = summary.get("classes", {})
    rows = [[name, *(written(n, own[n]) for n in names)] for name, own in classes.items()]
    return rows and [["Class", *map(heading, names)], *rows]


def html_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """For a notebook. Its classes keep MathJax from reading a name with $ in it as mathematics."""
    lines = (
        "<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    inside = f"<caption>{html.escape(caption)}</caption>{''.join(lines)}"
    return f'<table class="tex2jax_ignore mathjax_ignore">{inside}</table>' if rows else ""


def slug(*words: object) -> str:
    """Words as part of a file's name."""
    return re.sub(r"[^\w.-]+", "_", "-".join(map(str, words)))
