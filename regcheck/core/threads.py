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
QUEUED = 2  # items for each other thread, so that none runs dry while the caller reads or works
MOST_WAITING = 4  # finished items behind an unfinished one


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
    """`map` on threads. The caller is one of them whenever the others have enough, which spares a switch of threads."""
    items, others = iter(items), min(cores(), MOST_THREADS) - 1
    head = list(islice(items, 2))
    if len(head) < 2 or not others:
        yield from map(function, chain(head, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    def here(item: Item) -> Future[Result]:
        future = Future[Result]()
        try:
            future.set_result(function(item))
        except Exception as error:  # an earlier item's error comes first
            future.set_exception(error)
        return future

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(others) as pool:
        for item in chain(head, items):
            has_room = sum(not future.done() for future in pending) < QUEUED * others
            pending.append(pool.submit(function, item) if has_room else here(item))
            while pending and (pending[0].done() or len(pending) > QUEUED * others + MOST_WAITING):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
