"""What a check reports."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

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
    rows: list[int] = field(default_factory=list)  # data rows from 1, the worst first, at most LISTED_ROWS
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
