"""Passes on this machine's threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from regcheck.core.states import merged
from regcheck.core.threads import one_blas_thread, ordered_map
from regcheck.executors import Progress, quietly, sliced
from regcheck.executors.store import Store
from regcheck.readers.table import Batch, Table


class Threads:
    def __init__(self, table: Table, progress: Progress | None = None) -> None:
        self.table = table
        self.passes = 0
        self._progress = progress
        self._store: Store | None = None

    def reduce(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Any:
        return merged(self.stream(names, function, rows))

    def stream(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Iterator[Any]:
        self.passes += 1
        with ExitStack() as stack:
            batches = self._watched(sliced(self._read(names), rows), stack)
            yield from ordered_map(partial(quietly, function), batches)

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _read(self, names: Sequence[str]) -> Iterator[Batch]:
        if self._store and self._store.is_whole and self._store.names.issuperset(names):
            yield from self._store.batches(names)
        elif not self.table.costly or (self._store and not self._store.is_whole):
            yield from self.table.batches(names)
        else:
            self.close()
            self._store = None
            with ExitStack() as unfinished:
                store = unfinished.enter_context(closing(Store(names, spills=self.table.is_text)))
                for batch in self.table.batches(names):
                    store.add(batch)
                    yield batch
                unfinished.pop_all()
            self._store = store

    def _watched(self, batches: Iterator[Batch], stack: ExitStack) -> Iterator[Batch]:
        for index, batch in enumerate(batches):
            # From the second block on our threads fill the cores, and BLAS's own would fight them.
            if index == 1:
                stack.enter_context(one_blas_thread)
            if self._progress:
                self._progress(self.passes, batch.first_row - 1 + len(batch.data))
            yield batch
