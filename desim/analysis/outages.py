"""When each node and link was down, and which harm to tasks each outage did as it began.

An outage goes by its number, which counts them from 0 in the order in which they began.
"""

import math
from collections.abc import Collection

import numpy as np

from .._plumbing.arrays import Array, Floats, Ints
from ..trace import codes
from ..trace.codes import NONE
from ..trace.run import Run
from .events import of_kind, read_events
from .names import link_name, once_per_run
from .reading import among, read
from .table import Groups, Table, find, is_among, pick

Element = str | tuple[str, str]  # of the network: a node, or the link between two

HARMS = (codes.FALLBACK, codes.REROUTE, codes.RESCHEDULE, codes.LOST, codes.DROP)
SETBACKS = (*HARMS, codes.CANCEL, codes.RERUN)
_STARTS, _ENDS = (codes.INTERRUPTION, codes.LINK_DOWN), (codes.RECOVERY, codes.LINK_UP)
_COLUMNS = {
    **dict.fromkeys(["time_s", "load"], float),
    **dict.fromkeys(["kind", "task", "node", "to_node", "cause"], int),
}
_SIGNS = ("interruptions", "empty_batteries", "unmade")


def element_of(node: str, to_node: object) -> Element:
    return (min(node, to_node), max(node, to_node)) if isinstance(to_node, str) else node


def name_of(element: Element, cause: str = "") -> str:
    if isinstance(element, tuple):
        return f"the {link_name(*element)}"
    return f"the battery of {element}" if cause == "battery" else element


def had_outages(run: Run) -> bool:
    """By its summary, which is all that a run without events has to go by."""
    shares = (share for name, share in run.summary.items() if name.endswith("availability"))
    return any(map(run.summary.get, _SIGNS)) or any(share < 1 for share in shares)


@once_per_run
def downtimes(run: Run) -> Table:
    """A row for each outage, with the task that was its `trigger`. `end_s` may be NaN."""
    changes = _incidents(run)[of_kind(_incidents(run), *_STARTS, *_ENDS)]
    end_s = pick(changes.time_s, Groups(changes.node, changes.to_node).next())
    table = changes.assign(start_s=changes.time_s, end_s=end_s, trigger=changes.task)
    columns = "start_s", "end_s", "node", "to_node", "cause", "trigger", "load"
    return table.only(*columns)[of_kind(changes, *_STARTS)]


def drop_times_s(run: Run, tasks: Array) -> Floats:
    """When each of those tasks was dropped. It is NaN if it wasn't, and without events."""
    drops = _drops(run)
    rows = np.append(drops.task, NONE).take(places := drops.task.searchsorted(tasks))
    return pick(drops.time_s, np.where(rows == tasks, places, NONE))


@once_per_run
def _drops(run: Run) -> Table:
    events = _incidents(run)
    return events.only("task", "time_s")[of_kind(events, codes.DROP)].sorted_by("task")


@once_per_run
def _incidents(run: Run) -> Table:
    """The events of outages and of setbacks. They are few, but finding them takes a whole scan."""
    kinds = *_STARTS, *_ENDS, *SETBACKS, codes.NO_ROUTE
    if run.has("events"):
        events = read_events(run, list(_COLUMNS), lambda rows: of_kind(rows, *kinds))
    else:
        events = Table(**{name: np.empty(0, kind) for name, kind in _COLUMNS.items()})
    return events.assign(latest_outage=of_kind(events, *_STARTS).cumsum() - 1)


def with_blame(
    run: Run, start_s: float = -math.inf, end_s: float = math.inf, harms: Collection[int] = HARMS
) -> Table:
    """A window's events of outages and of harm to tasks, each with the `outage` that did it."""
    events = _incidents(run)
    events = events[slice(*events.time_s.searchsorted([start_s, end_s]))]
    events = events[of_kind(events, *_STARTS, *_ENDS, *harms, codes.NO_ROUTE)]
    is_failure = of_kind(events, *_STARTS) & (events.cause != codes.MAINTENANCE)
    is_later = np.diff(events.time_s, prepend=-math.inf) != 0
    events = events.assign(instant=is_later.cumsum())

    # What befalls one task at once is logged in a row.
    is_other = (np.diff(events.task, prepend=NONE) != 0) | (events.task == NONE)
    episodes = Groups((is_other | is_later | is_failure).cumsum())

    def comes_after(kind: int) -> Array:
        return episodes.count_so_far(of_kind(events, kind)) > 0

    # A failure's victims are logged right after it. Data that finds no route says so first.
    has_no_route = comes_after(codes.NO_ROUTE) & ~of_kind(events, codes.REROUTE)
    is_hit = of_kind(events, *{*harms} - {codes.DROP}) & ~has_no_route
    failure = np.where(is_hit, Groups(events.instant).previous(is_failure), NONE)

    falls = np.flatnonzero(is_failure & of_kind(events, codes.INTERRUPTION))
    is_drop = of_kind(events, codes.DROP) & ~comes_after(codes.LOST)
    if len(drops := np.flatnonzero(is_drop & is_among(events.instant, events.instant[falls]))):
        failure[drops] = _falls_of_devices(run, events, falls, drops)
    return events.assign(outage=pick(events.latest_outage, failure, NONE))


def _falls_of_devices(run: Run, events: Table, falls: Ints, drops: Ints) -> Ints:
    """A device's undecided tasks are dropped later in the instant in which it goes down."""
    numbers = events.task[drops]
    tasks = read(run, "tasks", ["task", "device"], among(numbers), task=(numbers, numbers))
    node, is_fall = events.node.copy(), np.zeros(len(events), bool)
    node[drops], is_fall[falls] = tasks.device[find(events[drops], tasks, "task")], True
    return Groups(events.instant, node).previous(is_fall)[drops]
