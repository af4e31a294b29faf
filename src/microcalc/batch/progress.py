"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

_BAR_EVERY_S, _LINE_EVERY_S = 0.2, 30

_Display = Callable[[str, float], None]
"""Shows a line of text, and the share of the work that is done."""


@contextmanager
def show_progress() -> Iterator[Callable[[int, int], None]]:
    """Gives a `progress` for `detect_all` that shows the rate and the time left."""
    terminal, start, due = sys.stderr.isatty(), 0.0, 0.0

    def show(done: int, total: int) -> None:
        nonlocal start, due
        now = time.monotonic()
        if done == 0:
            start = now  # Results come in bursts, so the time since the first says little.
        if total > 1 and (now >= due or done == total):
            due = now + (_BAR_EVERY_S if terminal else _LINE_EVERY_S)
            display(_status(done, total, now - start), done / total)

    with _bar() if terminal else nullcontext(_log) as display:
        yield show


def _status(done: int, total: int, seconds: float) -> str:
    count = f"{done:,}/{total:,} images"
    if not seconds:
        return count
    left = timedelta(seconds=round(seconds * (total - done) / done))
    return f"{count}, {done / seconds:,.1f} a second, {left} left"


def _log(line: str, share: float) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def _bar() -> Iterator[_Display]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = BarColumn(), "{task.description}"
    with Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task("", total=1, visible=False)
        yield lambda line, share: bar.update(
            task, description=line, completed=share, visible=True, refresh=True
        )
