"""Which rows of a batch a `Where` means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.core.classes import lazy
from regcheck.core.mends import Where
from regcheck.design.block import Block, Chooser
from regcheck.design.cells import Cells
from regcheck.design.layout import Design
from regcheck.design.levels import Coding
from regcheck.readers.arrays import is_null, to_numpy
from regcheck.readers.table import Batch


def columns_of(where: Where, design: Design) -> Iterator[str]:
    """Those that must be read to tell."""
    if where.test == "block":
        yield from design.names
    elif where.test in ("and", "or", "not"):
        yield from (name for part in where.arguments for name in columns_of(part, design))
    elif where.test != "rows":
        yield where.arguments[0]


class View:
    def __init__(self, design: Design, batch: Batch, totals: Sequence[int] = ()) -> None:
        """`totals` are rows that hold no data, and that only their numbers choose."""
        self._design, self._batch = design, batch
        self.rows: Integers = np.arange(len(batch.data)) + batch.first_row
        self._is_data = ~np.isin(self.rows, totals)

    def __call__(self, where: Where) -> Mask:
        match where.test, where.arguments:
            case "rows", (numbers,):
                start, stop = np.searchsorted(numbers, [self._batch.first_row, self._batch.first_row + len(self.rows)])
                return self._at(numbers[start:stop] - self._batch.first_row)
            case "and" | "or", parts:
                return reduce(np.logical_and if where.test == "and" else np.logical_or, map(self, parts))
            case "not", (part,):
                chosen = ~self(part)
            case "block", (choose,):
                chosen = self._chosen(choose, self.cells.used) | self._chosen(choose, self.cells.incomplete)
            case "between", (column, low, high):
                numbers = self.numbers(column)
                chosen = (numbers >= low) & (numbers <= high)
            case "levels", (column, levels):
                chosen = self.places(column, levels) >= 0
            case "words", (column,):
                chosen = self.words(column)
            case _, (column,):
                chosen = self.missing(column)
        return chosen & self._is_data

    @lazy
    def cells(self) -> Cells:
        return Cells(self._design, self._batch)

    def numbers(self, column: str) -> Floats:
        return to_numpy(self._batch.data.column(column)).astype(float)

    def words(self, column: str) -> Mask:
        return self._at(np.fromiter(self._batch.strays.get(column, ()), np.intp))

    def missing(self, column: str) -> Mask:
        cells = self._batch.data.column(column)
        return (np.isnan(self.numbers(column)) if self.holds_numbers(column) else is_null(cells)) & ~self.words(column)

    def holds_numbers(self, column: str) -> bool:
        return str(self._batch.data.schema.field(column).type).startswith(
            ("double", "float", "half", "int", "uint", "bool")
        )

    def places(self, column: str, levels: Sequence[str | float]) -> Integers:
        """Of each cell among the levels; below zero for any other."""
        values = [float(level) if self.holds_numbers(column) else str(level) for level in levels]
        order = sorted(range(len(values)), key=values.__getitem__)
        codes = Coding(tuple(values[at] for at in order)).codes(self._batch.data.column(column))
        return np.array([*order, -1, -1])[codes]

    def _chosen(self, choose: Chooser, block: Block | None) -> Mask:
        return self._at(block.numbers[choose(block)] - self._batch.first_row if block else self.rows[:0])

    def _at(self, positions: Integers) -> Mask:
        chosen = np.zeros(len(self.rows), bool)
        chosen[positions] = True
        return chosen
