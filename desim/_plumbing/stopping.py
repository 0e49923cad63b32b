"""Lets work tidy up when its process is told to stop, as it does at Ctrl-C."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(BaseException):
    """Unwinds the stack. A SystemExit would be mistaken for one that a plugin had raised."""


@contextlib.contextmanager
def tidying_up() -> Iterator[None]:
    """Within this block, SIGTERM and SIGHUP run all `finally` clauses before the process ends.

    A signal for which the program has a handler of its own is left alone.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [
        each for each in _SIGNALS if in_main_thread and signal.getsignal(each) == signal.SIG_DFL
    ]
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` and shells send a second one, to the whole group
            raise _Stopped

    try:
        for number in ours:
            signal.signal(number, stop)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            sys.exit(128 + received[0])


def heed_signals() -> None:
    """Compiled code doesn't see Ctrl-C until it calls Python, so its long loops call this."""
