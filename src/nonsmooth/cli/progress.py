"""A sign of life from a solver that cannot say how far it has come."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

QUIET_SECONDS = 1.0


@contextmanager
def elapsed_time(title: str) -> Iterator[None]:
    """On a terminal, show a clock once the block has run for `QUIET_SECONDS`."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    done = Event()
    clock = tqdm(desc=title, bar_format="{desc}: {elapsed}", delay=QUIET_SECONDS, leave=False)

    def tick() -> None:
        while not done.wait(QUIET_SECONDS / 2):
            clock.update()

    thread = Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        clock.close()
