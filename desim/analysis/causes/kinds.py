"""The kinds of cause, and their words."""

from typing import NamedTuple


class Words(NamedTuple):
    of_one: str  # what is said of a task, around what was at fault
    of_many: str
    most_often: str = ""  # names the culprit of most of them


IMPOSSIBLE, STRANDED, CUT_OFF, OUTAGE = "impossible", "stranded", "cut_off", "outage"
WAITING, CROWDED, PLACEMENT, SCHEDULER = "waiting", "crowded", "placement", "scheduler"
UNKNOWN = "unknown"

_NOWHERE = "couldn't have been on time anywhere"
_HELD_BACK = "held back or rejected by the scheduler"
_UNTOLD = "a cause that only the events table would tell"
KINDS = {
    IMPOSSIBLE: Words(_NOWHERE, _NOWHERE),
    STRANDED: Words(
        "had no way off its device while {} was down",
        "had no way off their devices",
        "while {} was down",
    ),
    CUT_OFF: Words(
        "had no way to a place that would do while {} was down",
        "had no way to a place that would do",
        "while {} was down",
    ),
    OUTAGE: Words("lost work to an outage of {}", "lost work to an outage", "to one of {}"),
    WAITING: Words("waited for the {}", "waited for a CPU, a link or a cell", "for the {}"),
    CROWDED: Words(
        "ran in too slow a place while the {} was busy",
        "ran in too slow a place while better ones were busy",
        "the {}",
    ),
    PLACEMENT: Words(
        "missed a better place that was free: {}", "missed a better place that was free", "{}"
    ),
    SCHEDULER: Words(f"was {_HELD_BACK}", f"were {_HELD_BACK}"),
    UNKNOWN: Words(f"had {_UNTOLD}", f"had {_UNTOLD}"),
}
_UNNAMED = {kind: words.of_many for kind, words in KINDS.items() if "{}" in words.of_one}
_UNNAMED |= {WAITING: "waited for its turn"}


def cause_in_words(kind: str, culprit: str) -> str:
    """Without events some culprits are unknown, and a split or a pipeline has no one place."""
    return KINDS[kind].of_one.format(culprit) if culprit else _UNNAMED.get(kind, KINDS[kind].of_one)
