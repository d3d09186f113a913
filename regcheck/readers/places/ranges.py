"""An object in a bucket as a file: only the blocks that are read are fetched, and each of them once."""

from __future__ import annotations

import io
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import IO, Any

from regcheck.core import scratch
from regcheck.readers.limits import MB

BLOCK = MB // 4
LARGEST_REQUEST = 16 * MB
AHEAD = 4  # blocks fetched for each that lies just behind, so that requests grow while a reader goes straight on
FIRST_IN_MEMORY = 16 * MB  # a small table needs no disk
MOST_IN_MEMORY = 256 * MB  # without a disk: enough for the open columns of a row group
LEFT_FREE = 1024 * MB  # of the disk

Key = tuple[str, int]  # an object, and the number of a block


class Fetched:
    """The blocks of one table, in a file without a name. When the disk is full, the latest stay in memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._memory: OrderedDict[Key, bytes] = OrderedDict()
        self._in_memory = 0
        self._disk: dict[Key, tuple[int, int]] = {}
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Fetched, ()

    def __contains__(self, key: Key) -> bool:
        return key in self._memory or key in self._disk

    def get(self, key: Key) -> bytes | None:
        with self._lock:
            if self._file is None or key not in self._disk:
                return self._memory.get(key)
            start, size = self._disk[key]
            self._file.seek(start)
            return self._file.read(size)

    def add(self, key: Key, block: bytes) -> None:
        with self._lock:
            if key in self or (self._in_memory >= FIRST_IN_MEMORY and self._written(key, block)):
                return
            self._memory[key] = block
            self._in_memory += len(block)
            while self._in_memory > MOST_IN_MEMORY:
                self._in_memory -= len(self._memory.popitem(last=False)[1])

    def _written(self, key: Key, block: bytes) -> bool:
        with suppress(OSError):
            if scratch.free_bytes() > LEFT_FREE:
                if self._file is None:
                    self._file = scratch.nameless(buffering=0)
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, io.SEEK_END)
                if self._file.write(block) == len(block):
                    self._disk[key] = start, len(block)
        return key in self._disk


class Ranges(io.RawIOBase):
    def __init__(self, name: str, size: int, fetch: Callable[[int, int], bytes], fetched: Fetched) -> None:
        """`fetch` takes a start and a size."""
        self._name, self._size, self._fetch, self._fetched, self._at = name, size, fetch, fetched, 0
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        """To the end of a block at most."""
        stop = min(self._size, self._at + len(buffer))
        if stop <= self._at:
            return 0
        number, skipped = divmod(self._at, BLOCK)
        block = self._fetched.get((self._name, number)) or self._fetch_from(number, -(-stop // BLOCK) - number)
        data = memoryview(block)[skipped : skipped + stop - self._at]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def _fetch_from(self, first: int, wanted: int) -> bytes:
        """Gives the first block of one request, and keeps them all."""
        most = LARGEST_REQUEST // BLOCK
        behind = len(list(takewhile(self._has, range(first - 1, first - most, -1))))
        ahead = range(first + 1, first + min(most, max(wanted, AHEAD * behind)))
        count = 1 + len(list(takewhile(lambda number: not self._has(number), ahead)))
        try:
            data = self._fetch(first * BLOCK, min(count * BLOCK, self._size - first * BLOCK))
        except Exception as error:
            self.failure = error
            raise
        for start in range(0, len(data), BLOCK):
            self._fetched.add((self._name, first + start // BLOCK), data[start : start + BLOCK])
        return data[:BLOCK]

    def _has(self, number: int) -> bool:
        return (self._name, number) in self._fetched
