"""What a check reports."""

import math
import os
import sys
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from regcheck.core.errors import RegcheckError
from regcheck.core.mends import Chooses, Mend

LISTED_ROWS = 100


class Severity(StrEnum):
    NOTE = "note"  # advice, which never fails the default gate
    WARNING = "warning"  # very likely a fault, and it matters
    ERROR = "error"  # provably broken

    @property
    def level(self) -> int:
        return list(Severity).index(self)


@dataclass(frozen=True)
class Finding:
    """One cause, in the user's column names. A check gives `rows`; the host adds `lines` and `labels`."""

    rule: str
    severity: Severity
    message: str  # what is wrong
    help: str = ""  # what it does to the fit, and what to do
    columns: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # data rows from 1, the worst first; a rule lists at most LISTED_ROWS
    row_count: int = 0  # exact, however many are listed
    cause: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)  # figures for programs: plain JSON values
    identity: str = ""  # tells apart findings that share rule, cause and columns; never a row number or a count
    lines: list[int] = field(default_factory=list)  # of `rows`, in a text file or a sheet
    labels: Sequence[Hashable] = field(default_factory=list)  # of `rows`, in a DataFrame's index
    fingerprint: str = ""  # set by the host; stays the same when rows are added, removed or reordered
    pictures: Sequence[Any] | None = field(
        default=None, compare=False, repr=False
    )  # None: where its rows lie in the fit
    where: Chooses | None = field(default=None, compare=False, repr=False)  # all of its rows, where `rows` may be cut
    mends: Sequence[Mend] = field(default=(), compare=False, repr=False)  # what `regcheck fix` does about it
    every_row: Any = field(
        default=None, compare=False, repr=False
    )  # in Python: an array, where a rule's `rows` were cut
    table_rows: int | None = field(default=None, compare=False, repr=False)  # in Python

    @property
    def fix(self) -> str | None:
        """How `regcheck fix` can mend it: "safe", "unsafe" if some of that needs --unsafe, or None."""
        return None if not self.mends else "safe" if all(mend.safe for mend in self.mends) else "unsafe"

    def listed(self) -> "Finding":
        """As a report shows it, with only the worst rows."""
        first = slice(LISTED_ROWS)
        return replace(self, rows=self.rows[first], lines=self.lines[first], labels=self.labels[first])

    def mask(self, table: Any) -> Any:
        """True for each of its rows in the table that was linted: a Series for pandas, and else a NumPy array."""
        import numpy as np

        if self.every_row is None and self.row_count > len(self.rows):
            raise RegcheckError(f"{self.rule} names only {len(self.rows)} of its {self.row_count:,} rows.")
        at = np.array(self.rows if self.every_row is None else self.every_row, np.intp) - 1
        columns = table.values() if isinstance(table, Mapping) else [table]
        is_file = isinstance(table, str | os.PathLike) and self.table_rows is not None
        size = self.table_rows or 0 if is_file else len(next(iter(columns)))
        is_pandas = hasattr(table, "iloc")
        if self.table_rows not in (None, size) or (
            is_pandas and len(self.labels) and not _are_labels(self.labels[:], table.index[at[: len(self.labels)]])
        ):
            raise RegcheckError("mask needs the rows that were linted, in their order. Join several masks with |.")
        chosen = np.zeros(size, bool)
        chosen[at] = True
        return sys.modules["pandas"].Series(chosen, table.index) if is_pandas else chosen


def _are_labels(labels: Sequence[Hashable], index: Any) -> bool:
    held = index.tolist()
    return bool(held == labels or repr(held) == repr(labels))  # a missing label equals nothing


class Cut(list[Any]):
    """The worst of more rows. To use them all at once, as `frame.drop` does, is likely a mistake."""

    def __iter__(self) -> Iterator[Any]:
        warnings.warn(f"these are only {len(self)} of the finding's rows; see row_count and mask()", stacklevel=2)
        return super().__iter__()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return sys.modules["numpy"].array(list(iter(self)), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cut, (self[:],)


@dataclass(frozen=True)
class Skipped:
    """A rule that could not run. Skipped is not passed."""

    rule: str
    reason: str


def plain(value: Any) -> Any:
    """As JSON can hold it: without NumPy's types, and None for what is undefined or infinite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
        if isinstance(value, list) and all(type(part) is float for part in value) and math.isfinite(sum(value)):
            return value
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
