"""Passes on this machine's threads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from regcheck.executors import Progress, quietly, sliced
from regcheck.readers.table import Batch, Table
from regcheck.states import merge
from regcheck.threads import ordered_map

KEPT_BYTES = 448 * 2**20  # of a table that is costly to read; a larger one is read again in each pass


class Threads:
    def __init__(self, table: Table, progress: Progress | None = None) -> None:
        self.table = table
        self.passes = 0
        self._progress = progress
        self._kept: list[Batch] = []
        self._keeps = table.costly

    def reduce(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Any:
        return reduce(merge, self.stream(names, function, rows), None)

    def stream(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Iterator[Any]:
        self.passes += 1
        with ExitStack() as stack:
            batches = self._watched(sliced(self._read(names), rows), stack)
            yield from ordered_map(partial(quietly, function), batches)

    def _read(self, names: Sequence[str]) -> Iterator[Batch]:
        if self._kept and set(names) <= set(self._kept[0].data.schema.names):
            yield from (replace(batch, data=batch.data.select(names)) for batch in self._kept)
            return
        self._kept, kept, size = [], [], 0
        for batch in self.table.batches(names):
            if self._keeps:
                kept.append(batch)
                size += batch.data.get_total_buffer_size()
                if size > KEPT_BYTES:
                    self._keeps, kept = False, []
            yield batch
        self._kept = kept

    def _watched(self, batches: Iterator[Batch], stack: ExitStack) -> Iterator[Batch]:
        for index, batch in enumerate(batches):
            # From the second block on our threads fill the cores, and BLAS's own would fight them.
            if index == 1 and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
                from threadpoolctl import threadpool_limits

                stack.enter_context(threadpool_limits(1, "blas"))
            if self._progress:
                self._progress(self.passes, batch.first_row - 1 + len(batch.data))
            yield batch
