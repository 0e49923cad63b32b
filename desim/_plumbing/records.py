"""The versioned JSON files that describe a saved run, experiment or policy."""

import json
import math
from pathlib import Path
from typing import Any

from .atomic import write_atomically
from .errors import InputError

RUN_RECORD = "run.json"
EXPERIMENT_RECORD = "experiment.json"
EXPERIMENT_STORE = "runs.sqlite"
SIZING_RECORD = "sizing.json"
POLICY_RECORD = "policy.json"
POLICY_FORMAT_VERSION = 2


def to_json(value: object, indent: int | None = 2) -> str:
    """Strict JSON, in which a figure that is not a number is null."""
    return json.dumps(_without_nan(value), indent=indent, allow_nan=False)


def _without_nan(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read_record(path: Path, newest_version: int, *required: str) -> dict[str, Any]:
    """Read a JSON record, and refuse one that is damaged, too new or lacks a `required` key."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        too_new = record["format_version"] > newest_version
        if not too_new and (missing := set(required) - record.keys()):
            raise KeyError(*sorted(missing))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Restore it, or make it again.") from None
    if too_new:
        raise InputError(
            f"{path} has format version {record['format_version']}, and this desim reads up to "
            f"{newest_version}. Upgrade desim."
        )
    return record


def policy_record(folder: Path) -> dict[str, Any]:
    """Read the record of the policy in `folder`. Raises InputError if there is none."""
    if not (folder / POLICY_RECORD).is_file():
        raise InputError(
            f"{folder} holds no policy: it has no {POLICY_RECORD}. Make one with `desim train`, "
            "or finish a training that was cut short with `desim train --resume`."
        )
    keys = "algorithm", "name", "interface", "settings", "scenario", "sha256"
    return read_record(folder / POLICY_RECORD, POLICY_FORMAT_VERSION, *keys)


def write_policy_record(folder: Path, record: dict[str, Any]) -> None:
    write_atomically(folder / POLICY_RECORD, json.dumps(record, indent=2).encode() + b"\n")
