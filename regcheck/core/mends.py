"""Where a fault lies and what undoes it, as a rule states them. Both pickle, and neither holds the table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from regcheck.core.classes import record

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@record
class Where:
    """Some rows of a table, used or not. Combine them with `&`, `|` and `~`."""

    test: Literal["block", "rows", "between", "levels", "words", "missing", "and", "or", "not"]
    arguments: tuple[Any, ...]

    @staticmethod
    def of(chooser: Chooses) -> Where:
        """Those for which a function of a Block is true. Incomplete rows come too, with NaN for a missing cell."""
        return chooser if isinstance(chooser, Where) else Where("block", (chooser,))

    @staticmethod
    def rows(numbers: ArrayLike) -> Where:
        """By their numbers from 1, however many."""
        import numpy as np

        return Where("rows", (np.sort(np.asarray(numbers, np.int64)),))

    @staticmethod
    def between(column: str, low: float, high: float | None = None) -> Where:
        """Those whose number in this column of the table is `low`, or from `low` to `high`. A date counts in days."""
        return Where("between", (column, float(low), float(low if high is None else high)))

    @staticmethod
    def levels(column: str, levels: Sequence[str | float]) -> Where:
        """Those that hold one of these texts or numbers."""
        return Where("levels", (column, tuple(levels)))

    @staticmethod
    def words(column: str) -> Where:
        """Those that hold a stray word in a column of numbers."""
        return Where("words", (column,))

    @staticmethod
    def missing(column: str) -> Where:
        return Where("missing", (column,))

    def __and__(self, other: Chooses) -> Where:
        return self._joined("and", other)

    def __or__(self, other: Chooses) -> Where:
        return self._joined("or", other)

    def __invert__(self) -> Where:
        return Where("not", (self,))

    def _joined(self, test: Literal["and", "or"], other: Chooses) -> Where:
        """Flat, so that a thousand of them do not nest a thousand deep."""
        return Where(test, (*(self.arguments if self.test == test else (self,)), Where.of(other)))


Chooses = Where | Callable[[Any], Any]


@record
class Mend:
    """One change to the table's own columns. Without a `where`, a change of cells or rows takes the finding's.

    A safe mend loses nothing and guesses nothing. The others wait for --unsafe.
    """

    action: Literal["blank", "convert", "swap", "rename", "drop", "reject"]
    columns: tuple[str, ...]
    safe: bool
    where: Chooses | None = None
    scale: float = 1.0
    shift: float = 0.0
    names: Mapping[str, str] | None = None

    @staticmethod
    def blank(column: str, where: Chooses | None = None, *, safe: bool = False) -> Mend:
        """Make the cells missing."""
        return Mend("blank", (column,), safe, where)

    @staticmethod
    def convert(
        column: str, scale: float, shift: float = 0.0, where: Chooses | None = None, *, safe: bool = False
    ) -> Mend:
        """Replace each x by `scale` · x + `shift`."""
        return Mend("convert", (column,), safe, where, float(scale), float(shift))

    @staticmethod
    def swap(first: str, second: str, where: Chooses | None = None, *, safe: bool = False) -> Mend:
        """Exchange the cells of two columns."""
        return Mend("swap", (first, second), safe, where)

    @staticmethod
    def rename(column: str, names: Mapping[str, str], where: Chooses | None = None, *, safe: bool = False) -> Mend:
        """Give levels new names, by their labels. Without a `where`, in every row that holds one."""
        return Mend("rename", (column,), safe, where, names=dict(names))

    @staticmethod
    def drop(*columns: str, safe: bool = False) -> Mend:
        return Mend("drop", columns, safe)

    @staticmethod
    def reject(where: Chooses | None = None, *, safe: bool = False) -> Mend:
        """Take the rows out. The finding's message is their reason."""
        return Mend("reject", (), safe, where)
