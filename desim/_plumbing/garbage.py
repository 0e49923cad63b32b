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


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """For a command's imports, which last as long as its process, so no collection scans them.

    That includes the collections at exit. What is made later is collected and closed as usual.
    """
    with fewer_collections(100_000):
        yield
        gc.freeze()
