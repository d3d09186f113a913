"""Where the passes over a table run: on threads, or on a Dask cluster. Nothing else knows which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from regcheck.readers.table import Batch, Table

Progress = Callable[[int, int], None]  # the number of the pass, and the rows read in it


class Executor(Protocol):
    table: Table

    def reduce(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Any:
        """Merge, in row order, the states that `function` gives for batches of at most `rows` rows."""

    def stream(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Iterator[Any]:
        """The same states one by one, in row order."""


def sliced(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """Each batch in equal slices of at most `rows` rows."""
    for batch in batches:
        size = len(batch.data)
        step = -(-size // -(-size // rows)) if size else 1
        for start in range(0, size, step):
            strays = {
                name: {at - start: word for at, word in words.items() if start <= at < start + step}
                for name, words in batch.strays.items()
            }
            yield Batch(batch.data.slice(start, step), batch.first_row + start, strays)


def quietly(function: Callable[[Batch], Any], batch: Batch) -> Any:
    """An undefined value is NaN here by design. NumPy's error state belongs to the thread, so set it in each."""
    with np.errstate(all="ignore"):
        return function(batch)
