"""Small pieces of the sentences about a search."""

import math
import re
from collections.abc import Sequence

from .._plumbing import wording
from ..experiments.definition import DESIGN


def listed(names: Sequence[str], most: int = 8) -> str:
    """Join names as in "a, b and c", and only count those beyond the `most` that are shown."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def what_counts(key: str) -> str | None:
    """The things that a scenario's key is the number of, in the plural."""
    if match := re.fullmatch(r"server_types\.([^.]+)\.count", key):
        return f"{match[1]} servers"
    match = re.fullmatch(r"topology\.(servers|access_points|devices)", key)
    return match and match[1].replace("_", " ")


def setting(key: str, value: object, unit: str) -> str:
    """Write one varied key's value, such as "2 gpu servers" or "servers.cpu = 8 GHz"."""
    if (things := what_counts(key)) and isinstance(value, int):
        return wording.plural(value, things.removesuffix("s"))
    return ("" if key == DESIGN else f"{key} = ") + wording.value_with_unit(value, unit)


def duration(time_s: float) -> str:
    if math.isinf(time_s):
        return "unlimited"
    for unit, length_s in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if time_s >= 2 * length_s:
            return f"{float(f'{time_s / length_s:.3g}'):,g} {unit}"
    return wording.seconds(time_s)
