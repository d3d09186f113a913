"""A table seen through the design and the fit of its training data."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from regcheck.algebra import Mask
from regcheck.algebra.solution import Solution
from regcheck.design.census import Marked
from regcheck.design.layout import Cells, Design
from regcheck.design.levels import UNKNOWN
from regcheck.errors import RegcheckError, suggest
from regcheck.finding import LISTED_ROWS
from regcheck.fit import Fit
from regcheck.readers.table import Batch
from regcheck.rows import Rows


class Split:
    def __init__(self, training: Fit, test: Fit) -> None:
        self.training = training
        self._executor = test.blocks.executor
        columns = {column.name: column for column in self._executor.table.columns}
        for wanted in training.design.roles.columns:
            if not (found := columns.get(wanted.name)):
                spare = [name for name in columns if name not in training.design.names]
                hint = suggest(wanted.name, spare) or " If it is the target, list the other columns in --features."
                raise RegcheckError(f"the training table uses {wanted.name}, which this one lacks.{hint}")
            if (found.kind, found.size) != (wanted.kind, wanted.size):
                kinds = [column.kind + f" of {column.size}" * (column.size > 1) for column in (found, wanted)]
                raise RegcheckError(
                    f"{wanted.name} is of the kind {kinds[0]} here, but {kinds[1]} in the training table"
                )

    def scan(self, function: Callable[[Rows], Any]) -> Any:
        """One pass over this table's rows against the training fit, but for those with an unseen level."""
        return self._reduce(partial(_on_rows, self.training.design, self.training.solution, function))

    @property
    def unseen(self) -> dict[str, Marked]:
        """By column, the rows with a level that the training data lacks, or with a new value where it is constant."""
        return self._counted[1]

    @property
    def count(self) -> int:
        """The rows that the training design can use."""
        return self._counted[0]

    @property
    def share(self) -> float:
        """Of the rows of both tables."""
        return self.count / (self.count + self.training.summary.count)

    @cached_property
    def _counted(self) -> tuple[int, dict[str, Marked]]:
        design, summary = self.training.design, self.training.summary
        constant = np.flatnonzero(
            (summary.low == summary.high)[: design.features] & ~design.is_dummy[: design.features]
        )
        found: tuple[int, dict[str, Marked]] = self._reduce(
            partial(_count, design, {int(at): summary.low[at] for at in constant})
        )
        return found

    def _reduce(self, function: Callable[[Batch], Any]) -> Any:
        return self._executor.reduce(self.training.design.names, function, self.training.blocks.size)


def _usable(cells: Cells) -> Mask:
    return np.ones(len(cells.block), bool) if cells.usable is None else cells.usable


def _on_rows(design: Design, solution: Solution, function: Callable[[Rows], Any], batch: Batch) -> Any:
    cells = design.cells(batch)
    known = np.logical_and.reduce([_usable(cells), *(codes != UNKNOWN for codes in cells.codes.values())])
    return function(Rows(design, solution, cells.block if known.all() else cells.block[known])) if known.any() else None


def _count(design: Design, constants: dict[int, float], batch: Batch) -> tuple[int, dict[str, Marked]]:
    cells, unseen = design.cells(batch), {}
    usable, values = _usable(cells), cells.block.values
    new = {name: codes == UNKNOWN for name, codes in cells.codes.items()}
    new |= {
        design.sources[at]: values[at] != value
        for at, value in constants.items()
        if len(design.spans[design.sources[at]]) == 1
    }
    for name, chosen in new.items():
        if len(at := np.flatnonzero(chosen & usable)):
            cells_at_fault = [str(batch.data.column(name)[int(position)].as_py()) for position in at[:LISTED_ROWS]]
            unseen[name] = Marked.of(cells.block.numbers[at], cells_at_fault)
    return int(usable.sum()), unseen
