"""What a reader makes of a fitted model, whichever library it comes from."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Mask
from regcheck.model.fitted import Model

VARIABLE = re.compile(r"""Q\(["']([^"']+)["']\)|`([^`]+)`|([^\W\d]\w*)""")
NO_VARIABLE = re.compile(r"\[T\.[^\]]*\]|::[^:]*|\w+\.(?=[^\W\d])|\b(?!Q\()\w+(?=\(|=[^=])")  # levels, calls, keywords


@dataclass
class Matrix:
    """A model's design for some rows of a table, without its intercept."""

    values: Any  # an array, or a sparse matrix stored by column
    rows: Mask

    def column(self, at: int) -> Floats:
        return dense(self.values[:, [at]])[:, 0]

    def is_constant(self, at: int) -> bool:
        if hasattr(self.values, "indptr"):  # a few entries settle it, and a dummy of each level may have to be asked
            entries = self.values.data[self.values.indptr[at] : self.values.indptr[at + 1]]
            if len(entries) < self.values.shape[0]:
                return not entries.any()
        own = self.column(at)
        return bool((own == own[:1]).all())

    def everywhere(self, at: int) -> Floats:
        return spread(self.column(at), self.rows)


@dataclass
class Reading:
    model: Model  # its `features` are the table's columns that it reads
    predictions: Floats | None
    design: Callable[[Any], Matrix] | None = None  # of a DataFrame; None where it is those columns, or is unknown
    matrix: Matrix | None = None  # of this table
    labels: list[str] = field(default_factory=list)  # of its columns
    sources: list[tuple[str, ...]] = field(default_factory=list)  # likewise: the table's columns behind each, if known
    offset: Callable[[Any], Floats] | None = None
    effects: list[tuple[str, ...]] = field(default_factory=list)  # each a column, or several whose levels are crossed
    family: str = "gaussian"
    learner: str = "linear"
    cluster: Callable[[], Floats] | None = None  # a number for each row's cluster, if its errors are clustered
    by_hand: bool = False  # the user coded its categories, and so may have kept a dummy too many


def dense(values: Any) -> Floats:
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    return array if array.dtype == np.float32 else array.astype(float, copy=False)


def spread(values: Floats, rows: Any, size: int | None = None) -> Floats:
    """These values at these rows of the table, and NaN at the others."""
    everywhere = np.full(len(rows) if size is None else size, np.nan, values.dtype)
    everywhere[rows] = values
    return everywhere


def named_in(label: str, names: Collection[str]) -> tuple[str, ...]:
    """The table's columns in a label of a formula's or of get_dummies', such as `np.log(a):g[T.x]` or `g_x`."""
    if label in names:
        return (label,)
    found = [
        "".join(groups) for groups in VARIABLE.findall(NO_VARIABLE.sub(" ", re.sub(r"\[[^\]]*\](?=:|$)", "", label)))
    ]
    known = [name for name in found if name in names]
    return tuple(dict.fromkeys(known or sorted((n for n in names if label.startswith(f"{n}_")), key=len)[-1:]))
