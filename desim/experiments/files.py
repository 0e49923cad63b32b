"""Reads an experiment file, and resolves its dotted keys, its quick form and its paths."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._plumbing import plugins
from .._plumbing.errors import InputError
from ..scenario import documents
from ..scenario.overrides import unless_none
from .definition import Experiment, Overrides

_WHOLE_VALUES = {"kind", "range", "normal", "lognormal", "exponential", "choice"}


def read_experiment(
    path: Path, form: type[Experiment], *, quick: bool = False
) -> dict[str, Any] | None:
    """The keys of an experiment file, with its paths resolved, or None if it is a scenario file."""
    if not path.is_file() or "scenario" not in (table := documents.read_toml(path)):
        return None
    lighter = table.pop("quick", {})
    if not isinstance(lighter, dict):
        raise InputError(f"{path}: quick must be a table of the keys that --quick changes.")
    for keys in (table, table | lighter):
        documents.validate(form, keys, str(path), path.parent)
    lighter = lighter if quick else {}
    merged = {
        key: _dotted(table.get(key, {})) | _dotted(lighter.get(key, {}))
        for key in ("set", "vary", "training")
    }
    for key, values in merged["vary"].items():
        if isinstance(values, list):
            merged["vary"][key] = [unless_none(value) for value in values]
    experiment = form.model_validate(table := table | lighter | merged)

    def beside(name: Any) -> Any:
        if isinstance(name, dict):
            return {key: beside(item) if key == "function" else item for key, item in name.items()}
        exists = (path.parent / (plugins.source_file(str(name)) or str(name))).exists()
        return str(path.parent / str(name)) if exists else str(name)

    entries = [
        dict(entry) | {"scheduler": beside(entry.scheduler), "set": _dotted(entry.set)}
        for entry in experiment.schedulers
    ]
    return table | {
        "scenario": beside(experiment.scenario),
        "schedulers": entries,
        "designs": {name: _dotted(own) for name, own in experiment.designs.items()},
        "metric": experiment.metric and beside(experiment.metric),
        "metrics": {name: beside(metric) for name, metric in experiment.metrics.items()},
    }


def _dotted(table: Mapping[str, Any]) -> Overrides:
    """Flatten nested tables into dotted keys, since TOML reads `a.b = 1` as a table in a table.

    A table that is one value, such as a distribution, stays whole.
    """
    flat: Overrides = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value and _WHOLE_VALUES.isdisjoint(value):
            flat |= {f"{key}.{inner}": item for inner, item in _dotted(value).items()}
        else:
            flat[key] = unless_none(value)
    return flat
