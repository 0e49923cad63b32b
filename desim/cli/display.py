"""Tables on standard output, and progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.table import Table

_QUIET_S = 0.7  # work that ends sooner shows no bar


def show_table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), left: int = 1) -> None:
    """The first `left` columns are aligned left, and the others right."""
    rows = list(rows)
    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    for index, column in enumerate(table.columns):
        column.justify = "left" if index < left else "right"
        column.overflow = "fold"  # a narrow terminal must not cut digits off
    # Names are the user's text, never markup. Piped output is not wrapped.
    width = None if sys.stdout.isatty() else 10_000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function to call with what is counted, the number done and the number in all."""
    started = time.monotonic()
    updates: dict[str, Callable[[int, int], None]] = {}
    with ExitStack() as stack:

        def report(unit: str, done: int, total: int) -> None:
            if unit not in updates and time.monotonic() - started > _QUIET_S:
                stack.close()
                updates[unit] = _start_bar(stack, unit) if sys.stderr.isatty() else _lines(unit)
            if unit in updates:
                updates[unit](done, total)

        yield report


def _start_bar(stack: ExitStack, unit: str) -> Callable[[int, int], None]:
    from rich import progress

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), unit)
    bar = progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
    )
    task = stack.enter_context(bar).add_task(unit)
    return lambda done, total: bar.update(task, completed=done, total=total)


def _lines(unit: str) -> Callable[[int, int], None]:
    """For a log file: a line every few seconds."""
    marks: list[tuple[float, int]] = []

    def update(done: int, total: int) -> None:
        now = time.monotonic()
        if not marks:
            marks.append((now, done))
        elif now - marks[-1][0] > min(3 * len(marks), 30) and marks[0][1] < done < total:
            left_s = (total - done) * (now - marks[0][0]) / (done - marks[0][1])
            print(f"{done:,}/{total:,} {unit}, about {left_s:,.0f} s left", file=sys.stderr)
            marks.append((now, done))

    return update
