"""Progress on standard error, for work that turns out to be long."""

import sys
from collections.abc import Iterable, Iterator
from threading import RLock
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is one between processes, which is slow to set up and which threads do not need.
    _lock = RLock()


def progress(items: Iterable[Item], task: str, total: int | None = None, unit: str = "step") -> Iterator[Item]:
    """The items, with a bar that appears after two seconds. A log file gets an update every ten."""
    interval = 0.2 if sys.stderr.isatty() else 10
    yield from _Bar(items, task, total, leave=False, unit=unit, delay=2, mininterval=interval)
