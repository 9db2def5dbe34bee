"""Running work side by side. Kernels and Polars release the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

from waystop.core.progress import progress

Item = TypeVar("Item")
Value = TypeVar("Value")


def in_threads(
    work: Callable[[Item], Value], items: Iterable[Item], task: str | None = None, most: int = 1024
) -> list[Value]:
    """`work` on each item, on as many cores as Polars uses, with results in order. A `task` shows its progress."""
    items = list(items)
    if len(items) < 2:
        return list(map(work, items))
    pool = ThreadPoolExecutor(min(pl.thread_pool_size(), most))
    try:
        results = pool.map(work, items)
        return list(progress(results, task, len(items), "batch") if task else results)
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(work: Callable[[Item], Value], items: Iterable[Item], count: int = 2) -> Iterator[tuple[Item, Value]]:
    """Each item with its result. The work on the next few goes on while one is in use, so few are ever in memory."""
    coming: deque[tuple[Item, Future[Value]]] = deque()
    with ThreadPoolExecutor(count) as pool:
        for item in items:
            coming.append((item, pool.submit(work, item)))
            if len(coming) > count:
                ready, result = coming.popleft()
                yield ready, result.result()
        yield from ((ready, result.result()) for ready, result in coming)
