"""The largest inputs that desim takes. Anything larger is refused before it runs."""

from .errors import InputError

SERVERS = 10_000
DEVICES = 1_000_000
SLOTS = 1_000_000_000
TASKS = 1_000_000_000
TASKS_IN_MEMORY = 20_000_000
UNFINISHED_TASKS = 5_000_000
SUBMISSIONS_AT_ONCE = 1_000_000
TASKS_TO_LOOK_UP = 100_000
TASKS_IN_AN_EXPORT = 200_000
RUNS = 1_000_000
FAILURES = 10_000_000
CHANGES = 10_000_000  # of the cloud's rates, or of one device's bursts or direction
SPELLS_IN_A_SLOT = 5_000_000
DRAIN_SLOTS = 10_000_000


def require_at_most(limit: int, count: float, what: str, remedy: str) -> None:
    """Raise InputError, with `what` is counted and the `remedy`, if `count` is over `limit`."""
    if count > limit:
        amount = f"{count:,.0f}" if count < 1e15 else f"{count:.2g}"
        raise InputError(f"{amount} {what} is over the limit of {limit:,}. {remedy}")
