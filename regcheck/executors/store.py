"""Keeps the batches of one pass for the next, where that is quicker than reading the table again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO

import pyarrow as pa

from regcheck.core import scratch
from regcheck.readers.limits import LARGEST_KEPT
from regcheck.readers.table import Batch

LEFT_FREE = 4 * 2**30  # bytes of the disk


class Store:
    """The first batches stay in memory. The rest go to a file without a name, or else the store gives up."""

    def __init__(self, names: Sequence[str], spills: bool) -> None:
        self.names = set(names)
        self.is_whole = True
        self._spills = spills
        self._batches: list[tuple[Batch, int]] = []  # and how many of its bytes are in the file
        self._before = pa.total_allocated_bytes()
        self._file: IO[bytes] | None = None

    def add(self, batch: Batch) -> None:
        if not self.is_whole:
            return
        if not self._file and pa.total_allocated_bytes() - self._before <= LARGEST_KEPT:
            self._batches.append((batch, 0))
            return
        with suppress(OSError):
            if self._spills and scratch.free_bytes() > LEFT_FREE:
                self._batches.append((replace(batch, data=None), self._write(batch.data)))
                return
        self.close()
        pa.default_memory_pool().release_unused()

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        if self._file:
            self._file.seek(0)
        for batch, size in self._batches:
            data = batch.data
            if size and self._file:
                self._file.readinto(buffer := pa.allocate_buffer(size))  # type: ignore[attr-defined]
                data = pa.ipc.open_stream(buffer).read_next_batch()
            yield replace(batch, data=data.select(names))

    def close(self) -> None:
        self.is_whole, self._batches = False, []
        if self._file:
            with suppress(OSError):  # a full disk refuses what is still buffered
                self._file.close()

    def _write(self, data: pa.RecordBatch) -> int:
        self._file = self._file or scratch.nameless()
        start = self._file.tell()
        with pa.ipc.new_stream(self._file, data.schema) as writer:
            writer.write_batch(data)
        self._file.flush()
        return self._file.tell() - start
