"""How the summary's figures are named and written for people."""

import math
from collections.abc import Mapping
from typing import Any

LABELS = {
    "tasks": "Tasks",
    "dropped": "Dropped",
    "mean_delay_s": "Mean delay",
    "p50_delay_s": "Median delay",
    "p95_delay_s": "95th percentile",
    "p99_delay_s": "99th percentile",
    "on_time_ratio": "On time",
    "high_on_time_ratio": "On time, high queue",
    "low_on_time_ratio": "On time, low queue",
    "availability": "Availability",
    "mean_energy_j": "Mean energy",
    "mean_cost": "Mean cost",
    "interruptions": "Interruptions",
    "fallbacks": "Fallbacks",
    "reroutes": "Reroutes",
    "unreachable": "Unreachable",
}


def unit_of(name: str) -> str:
    if name.endswith(("_ratio", "availability")):
        return "%"
    return {"_s": "s", "_j": "J"}.get(name[-2:], "")


def seconds(value: float) -> str:
    return f"{value * 1000:.4g} ms" if abs(value) < 1 else f"{value:,.3f} s"


def written(name: str, value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if math.isnan(value):
        return "-"
    if unit_of(name) == "%":
        return f"{value:.2%}"
    return seconds(value) if unit_of(name) == "s" else f"{value:.4g} {unit_of(name)}".strip()


def summary_rows(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (label, written(name, summary[name])) for name, label in LABELS.items() if name in summary
    ]
