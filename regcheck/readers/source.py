"""What a format has to provide: its rows as they are stored. `TypedTable` does the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

import pyarrow as pa

from regcheck.readers.kinds.verdicts import Tally, Verdict
from regcheck.readers.table import Origin

Result = TypeVar("Result")


class Source(Origin, ABC):
    """Columns are known by their position in `schema`."""

    what: str  # for a failure to decode it: "Parquet"
    schema: pa.Schema
    is_small: bool = False  # cheap enough to decode whole at once, and to keep
    is_padded: bool = False  # spaces around a level are layout, and no part of it
    delimiter: str = ","  # a clue to the decimal mark

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """At least one column, in this order."""

    def scan(self, positions: Sequence[int], work: Callable[[pa.RecordBatch], Result]) -> Iterator[Result]:
        """`work` on each batch. A format that parses on threads works there too, and may parse plain numbers."""
        return map(work, self.batches(positions))

    def head(self, positions: Sequence[int]) -> pa.RecordBatch | None:
        return next(self.batches(positions), None)

    def samples(self) -> Mapping[int, Tally]:
        """The first few cells of the text columns that `scan` may give as numbers."""
        return {}

    def learn(self, position: int, tally: Tally, verdict: Verdict) -> None:
        """Hears what a text column holds, and so how best to decode it."""

    def index_names(self) -> Collection[str]:
        metadata = self.schema.pandas_metadata or {}
        return [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]

    def check_unchanged(self) -> None:
        pass

    def parts(self) -> Sequence[tuple[Source, int]]:
        """Pieces that pickle, with their counts of rows. Empty for a format that cannot be split."""
        return ()

    def value_labels(self) -> Mapping[int, tuple[tuple[float, str], ...]]:
        """Of the number columns in which the file names some values."""
        return {}
