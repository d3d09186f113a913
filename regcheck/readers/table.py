"""What every reader gives the engine: typed columns, and Arrow batches that know their row numbers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Literal, TypeVar

from regcheck.core.classes import record

if TYPE_CHECKING:
    import pyarrow as pa

Result = TypeVar("Result")

FLOAT64_EPSILON = 2.0**-52


class Kind(StrEnum):
    NUMBER = "number"  # in a batch: float64, float32, float16, any integer, or bool
    TEXT = "text"  # in a batch: string, or a dictionary of string; null where missing
    DATE = "date"  # in a batch: float64 days since 1970
    VECTOR = "vector"  # in a batch: a fixed-size list of float64 or float32
    INDEX = "index"  # a pandas or R row index; never a feature, and never read
    OTHER = "other"  # never read


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    epsilon: float = FLOAT64_EPSILON  # of the float type in which the numbers are stored
    size: int = 1  # of each list in a VECTOR
    stored_as: str = ""  # for OTHER, the type in words: "a struct"
    labels: tuple[tuple[float, str], ...] = ()  # for NUMBER, the values that the file names: (99.0, "Refused")
    example: str = field(default="", compare=False)  # for TEXT that has numbers in it, a cell that is none
    unit: str = ""  # for NUMBER, what was taken off the text after most numbers: "kg" …
    flags: tuple[str, ...] = ()  # … and after some: "*", "p"
    doubt: str = ""  # why reading it would be refused, to follow its name: "is ambiguous: …"
    made_from: tuple[str, ...] = ()  # for a column that a fitted model computes, the table's columns behind it


@record
class Batch:
    data: pa.RecordBatch  # the columns asked for, in that order
    first_row: int  # the rows are consecutive, and the table's first is 1
    strays: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # column → position → a word that became null


@record
class SummaryRow:
    """A totals row that the reader left out of the batches. It keeps its row number."""

    row: int
    reason: str  # 'it is labelled "Total" and holds the sums of area and rent'


@record
class SkippedText:
    """Lines of a file that hold more than a title or notes, and that the reader left out. They have no row numbers."""

    cause: Literal["header", "table", "remark", "details", "footer"]
    line: int  # the first
    count: int = 1  # of such places
    text: str = ""  # what the first one says


class Retyped(Exception):
    """Later rows proved the head of the table misleading. `columns` is now right: start again."""


def settled(work: Callable[[], Result]) -> Result:
    """The result of work that reads a table, begun again each time that a column changes its kind."""
    while True:
        with suppress(Retyped):
            return work()


class Origin:
    """Where rows come from: what they cost to read, and how a user finds one there. A format has it, and its table."""

    header_line: int = 1
    costly: bool = False  # a pass costs much more than copying its numbers, so batches are worth keeping
    is_text: bool = False  # and more than reading them back from a disk

    def skipped_text(self) -> Sequence[SkippedText]:
        """One for each cause, known after one whole pass."""
        return ()

    def lines(self, rows: Sequence[int]) -> list[int]:
        """Where an editor shows these rows, after one whole pass. Empty for a format without lines."""
        return []

    def labels(self, rows: Sequence[int]) -> list[Hashable]:
        """The index labels of these rows. Empty for a table without an index."""
        return []


class Table(Origin, ABC):
    """A table that can be read any number of times. Failures are `RegcheckError`s."""

    columns: Sequence[Column]

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """One pass over the named columns, in row order, in batches of bounded size."""

    def parts(self) -> Sequence[Table]:
        """Pieces in row order that pickle and can be read apart, keeping the whole table's row numbers."""
        return [self]

    def summary_rows(self) -> Sequence[SummaryRow]:
        """Known after one whole pass."""
        return ()
