"""A progress bar that appears on a terminal once a job has turned out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 0.5


@contextmanager
def progress_bar(total: int | None, unit: str, output: object = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done. No bar is shown if the output goes to the screen."""
    shown = sys.stderr.isatty() and not (output is sys.stdout.buffer and sys.stdout.isatty())
    begun, done = time.monotonic(), 0
    show: Callable[[int], None] | None = None

    def advance(amount: int) -> None:
        nonlocal done, show
        done += amount
        if shown and show is None and done != total and time.monotonic() - begun > _PATIENCE:
            show = _open_bar(stack, total, unit)
        if show:
            show(done)

    with ExitStack() as stack:
        yield advance


def _open_bar(stack: ExitStack, total: int | None, unit: str) -> Callable[[int], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    amount = "{task.completed:,}" + ("" if total is None else f" of {total:,}")
    columns = BarColumn(), f"{amount} {unit}", TimeRemainingColumn()
    bar = stack.enter_context(
        Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    )
    task = bar.add_task("", total=total)
    return lambda done: bar.update(task, completed=done)
