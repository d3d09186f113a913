"""Rows at either end of a table that hold the sums or the averages of the others."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regcheck.readers.arrays import to_numpy
from regcheck.readers.kinds import stored
from regcheck.readers.kinds.columns import Columns
from regcheck.readers.table import Kind, SummaryRow

TOP, BOTTOM = 1, 3  # how many rows at each end may be summaries
NEIGHBOURS = 32  # how many rows a suspect is compared with …
WITNESSES = 12  # … and in how many columns
_LABEL = re.compile(
    r"\W*(grand |overall |sub-?)?(totals?|totaal|totale|totalt|sums?|summe|suma|somme|gesamt\w*|insgesamt"
    r"|all|overall|averages?|avg|means?|mittelwert|moyenne|итого|合计|合計)\b.{0,20}",
    re.IGNORECASE,
)


class EndRow(NamedTuple):
    row: int
    label: str
    numbers: NDArray[Any]


class Sums(NamedTuple):
    """Of each number column."""

    total: NDArray[Any]
    present: NDArray[Any]
    nonzero: NDArray[Any]
    largest: NDArray[Any]

    @classmethod
    def of(cls, rows: NDArray[Any]) -> Sums:
        finite = np.isfinite(rows)
        rows = np.where(finite, rows, 0)
        return cls(rows.sum(axis=0), finite.sum(axis=0), (rows != 0).sum(axis=0), abs(rows).max(axis=0, initial=0))

    def merge(self, other: Sums) -> Sums:
        total, present, nonzero = map(add, self[:3], other[:3])
        return Sums(total, present, nonzero, np.maximum(self.largest, other.largest))


class Ends:
    """The first rows of a pass and its last, in the few columns that would give a summary away."""

    def __init__(self, columns: Columns, positions: Sequence[int]) -> None:
        numbers = set(columns.of_kind(Kind.NUMBER))
        places = [place for place, at in enumerate(positions) if at in numbers][:WITNESSES]
        self._places = places + [place for place, at in enumerate(positions) if at not in numbers][:WITNESSES]
        self.positions = [positions[place] for place in self._places]
        self._columns = columns
        self._top: pa.RecordBatch | None = None
        self._bottom: deque[pa.RecordBatch] = deque(maxlen=2)  # the last batch may be a single row

    def add(self, raw: pa.RecordBatch) -> None:
        raw = raw.select(self._places)
        self._top = raw[:TOP] if self._top is None else self._top
        self._bottom.append(raw[-(NEIGHBOURS + BOTTOM) :])

    def are_suspect(self, rows: int) -> bool:
        """Whether a row is labelled, or towers over its neighbours, so that adding up is worth a pass."""
        if self._top is None or rows < NEIGHBOURS:
            return self._top is not None
        pieces = [self._top, *self._bottom]
        if any(label for raw in pieces for label in _labels(raw[-BOTTOM:])):
            return True
        numbers = np.vstack([_numbers(self._columns, self.positions, raw) for raw in pieces])
        ends, neighbours = np.vstack([numbers[:TOP], numbers[-BOTTOM:]]), numbers[TOP:-BOTTOM]
        usual = np.fmax.reduce(abs(neighbours), axis=0, initial=0)
        towers = (abs(ends) / max(1.2, rows**0.5 / 20) > usual) & (usual > 0)  # even a sum of noise grows with √rows
        return bool((towers.sum(axis=1) >= np.clip(numbers.shape[1], 1, 2)).any())


def find(columns: Columns, positions: Sequence[int], batches: Iterable[pa.RecordBatch], rows: int) -> list[SummaryRow]:
    return among(columns, positions, *add_up(columns, positions, batches, rows))


@np.errstate(all="ignore")
def add_up(
    columns: Columns, positions: Sequence[int], batches: Iterable[pa.RecordBatch], rows: int, first_row: int = 1
) -> tuple[list[Sums], list[EndRow]]:
    """The sums of the rows in the middle of a table, and the rows at its ends. The lists of its parts join."""
    sums: list[Sums] = []
    ends = []
    for raw in batches:
        numbers = _numbers(columns, positions, raw)
        row_numbers = np.arange(first_row, first_row + len(raw))
        is_end = (row_numbers <= TOP) | (row_numbers > rows - BOTTOM)
        sums = [reduce(Sums.merge, sums, Sums.of(numbers[~is_end]))]
        for place in np.flatnonzero(is_end).tolist():
            ends.append(EndRow(first_row + place, _labels(raw.slice(place, 1))[0], numbers[place].copy()))
        first_row += len(raw)
    return sums, ends


@np.errstate(all="ignore")
def among(columns: Columns, positions: Sequence[int], middle: list[Sums], ends: list[EndRow]) -> list[SummaryRow]:
    """The end rows that sum up the others."""
    names = [columns.described[at].name for at in positions if columns.described[at].kind is Kind.NUMBER]
    if not ends:
        return []
    choices = [(ends[:cut], ends[cut:]) for cut in range(TOP, len(ends))] + [(ends[TOP:], ends[:TOP])]
    for observed, suspects in choices:
        sums = reduce(Sums.merge, [*middle, *(Sums.of(end.numbers[None]) for end in observed)])

        reasons = [_reason(names, end, sums) for end in suspects]
        if reasons and all(reasons):
            return [SummaryRow(end.row, reason) for end, reason in zip(suspects, reasons, strict=True)]
    return []


def _reason(names: Sequence[str], end: EndRow, sums: Sums) -> str:
    values = end.numbers
    filled = np.isfinite(values) & (values != 0) & (sums.nonzero >= (2 if end.label else 3))
    # A labelled total may be a sum of unrounded figures. Without a label, only the figures vouch for it.
    is_sum = filled & (abs(values - sums.total) <= (5e-3 if end.label else 1e-5) * abs(values))
    is_mean = filled & (abs(values - sums.total / sums.present) <= 5e-3 * abs(values))
    is_mean &= abs(values) < 0.98 * sums.largest  # any value of a nearly constant column is near its mean
    towers = (is_sum & (abs(values) > sums.largest)).any()
    if not end.label:
        is_total = towers and is_sum.sum() >= max(2, filled.sum() / 2)
        return f"it holds {_listed('sum', names, is_sum)}" if is_total else ""
    if towers or 2 * is_sum.sum() > filled.sum():
        return f'it is labelled "{end.label}" and holds {_listed("sum", names, is_sum)}'
    if 2 * is_mean.sum() > filled.sum():
        return f'it is labelled "{end.label}" and holds {_listed("average", names, is_mean)}'
    return ""


def _listed(what: str, names: Sequence[str], chosen: NDArray[np.bool_]) -> str:
    listed = [name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    if len(listed) == 1:
        return f"the {what} of {listed[0]}"
    if len(listed) > 4:
        listed[3:] = [f"{len(listed) - 3} more columns"]
    return f"the {what}s of {', '.join(listed[:-1])} and {listed[-1]}"


def _labels(raw: pa.RecordBatch) -> list[str]:
    """For each row, the word that calls it a summary, or nothing."""
    labels = [""] * len(raw)
    for place, stored_type in enumerate(raw.schema.types):
        if stored.is_string(stored_type.value_type if pa.types.is_dictionary(stored_type) else stored_type):
            for row, cell in enumerate(raw.column(place).to_pylist()):
                if cell and (match := _LABEL.match(cell.strip())):
                    labels[row] = match[0]
    return labels


def _numbers(columns: Columns, positions: Sequence[int], raw: pa.RecordBatch) -> NDArray[Any]:
    places = [place for place, at in enumerate(positions) if columns.described[at].kind is Kind.NUMBER]
    numbers = np.empty((len(places), len(raw)))
    for row, array in enumerate(columns.convert([positions[place] for place in places], raw.select(places)).arrays):
        numbers[row] = to_numpy(array)
    return numbers.T
