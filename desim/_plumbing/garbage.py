"""Keeps the garbage collector out of the way of a run."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def fewer_collections(tasks_at_once: float = 0) -> Iterator[None]:
    """A large batch makes thousands of short-lived objects, which the collector needn't scan."""
    first, *others = thresholds = gc.get_threshold()
    gc.set_threshold(first and max(first, 50_000, int(10 * tasks_at_once)), *others)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
