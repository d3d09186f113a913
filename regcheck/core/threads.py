"""Work on all cores, with results in order and only a few in flight."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8  # each holds a few blocks, and the merges are serial
READ_AHEAD = 4  # items; with fewer, the threads run dry while the next ones are decoded


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread:
    """BLAS has one limit for the whole process, so the first run to enter sets it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._runs, self._limit = threading.RLock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
                from threadpoolctl import threadpool_limits

                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limit.close()


one_blas_thread = _OneBlasThread()


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads. A single item is worked in the calling thread."""
    items = iter(items)
    head = list(islice(items, 2))
    if len(head) < 2:
        yield from map(function, head)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = min(cores(), MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in chain(head, items):
            pending.append(pool.submit(function, item))
            if len(pending) > threads + READ_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
