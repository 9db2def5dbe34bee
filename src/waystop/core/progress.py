"""Progress on standard error, for work that turns out to be long."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], task: str, total: int | None = None, unit: str = "step") -> Iterator[Item]:
    """The items, with a bar that appears after two seconds. A log file gets an update every ten."""
    interval = 0.2 if sys.stderr.isatty() else 10
    yield from tqdm(items, task, total, leave=False, unit=unit, delay=2, mininterval=interval)
