"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_BAR_WIDTH = 24


@contextmanager
def show_progress() -> Iterator[Callable[[int, int], None]]:
    """Gives a `progress` for `detect_all` that shows the rate and the time left."""
    terminal = sys.stderr.isatty()
    interval_s, start, due = (0.2 if terminal else 30), 0.0, 0.0

    def show(done: int, total: int) -> None:
        nonlocal start, due
        now = time.monotonic()
        if total < 2 or (now < due and done < total):
            return
        due = now + interval_s
        line = f"{done:,}/{total:,} images"
        if done == 0:
            start = now  # Results come in bursts, so the time since the first says little.
        elif now > start:
            rate = done / (now - start)
            line += (
                f", {rate:,.1f} a second, {timedelta(seconds=round((total - done) / rate))} left"
            )
        if terminal:
            bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "-")
            print(f"\x1b[K{bar} {line}", end="\r", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
