"""Progress on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Item = TypeVar("Item")

QUIET_S = 2


def progress(items: Iterable[Item], task: str, total: int | None = None, unit: str = "step") -> Iterator[Item]:
    """The items, with a bar that appears after two seconds. A log file gets an update every ten."""
    total = len(items) if isinstance(items, Sized) else total
    rest, began = iter(items), time.monotonic()
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() - began > QUIET_S:
            from tqdm import tqdm  # Not sooner, as a short run has no time to spare.

            interval = 0.2 if sys.stderr.isatty() else 10
            yield from tqdm(rest, task, total, leave=False, unit=unit, initial=done, mininterval=interval)
