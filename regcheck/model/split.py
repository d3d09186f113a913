"""A table seen through the design and the fit of its training data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regcheck.algebra import Mask
from regcheck.algebra.solution import Solution
from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.finding import LISTED_ROWS
from regcheck.design.block import Block, Chooser, remaining
from regcheck.design.cells import Cells
from regcheck.design.census import Marked
from regcheck.design.layout import Design
from regcheck.design.levels import UNKNOWN
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.profile.series import times
from regcheck.readers.table import Batch

RECORD = 1.5  # times the training table's own record; a healthy table sets a new one now and then


class Split:
    def __init__(self, training: Regression, test: Regression, shared: Sequence[Chooser] = ()) -> None:
        """`shared` choose the rows that hold a code or a second unit of the training table. Those are nothing new."""
        self.training, self._shared = training, shared  # without its gross faults
        self._test, self._executor = test, test.blocks.executor
        columns = {column.name: column for column in self._executor.table.columns}
        # The time and the group say nothing about a prediction, so this table need not have them.
        roles = replace(training.design.roles, time=None, group=None)
        target = {str(training.design.target): coding} if (coding := training.design.target_coding) else {}
        self._design = Design(roles, training.design.codings | target, training.design.effects)
        for wanted in self._design.roles.columns:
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
        """One pass over this table's rows against the training fit, but for an unseen level or a shared fault."""
        return self._reduce(partial(_on_rows, self._design, self.training.solution, self._shared, function))

    def holds(self, block: Block, columns: Sequence[int]) -> Mask:
        """For rows of this table, whether the training table reaches about as far in each of these columns."""
        labels, summary, held = self.training.design.labels, self.training.summary, np.ones(len(block), bool)
        for column in columns:
            if (label := self._test.design.labels[column]) in labels:
                low, centre, high = (part[labels.index(label)] for part in (summary.low, summary.centre, summary.high))
                values = block.values[column]
                held &= ~((values < centre - RECORD * (centre - low)) | (values > centre + RECORD * (high - centre)))
        return held

    def has_flat_stretch(self, label: str, rows: int) -> bool:
        """Whether a column of the design keeps one value over so many training rows in a row, as in a dry week."""
        if label not in self.training.design.labels:
            return False
        sample = self.training.stored.sample
        values = sample.values[self.training.design.labels.index(label), np.lexsort((sample.numbers, times(sample)))]
        longest = np.diff(np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan))).max()
        return bool(RECORD * (longest - 1) / len(sample) >= rows / self.training.stored.summary.count)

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
        design, summary = self._design, self.training.stored.summary
        plain = {
            term.name: term.columns[0]
            for term in design.terms
            if term.is_stored and term.name == term.source and not term.coding
        }
        constants = {name: summary.low[at] for name, at in plain.items() if summary.low[at] == summary.high[at]}
        if not constants and self._has_known_levels:
            return self._test.summary.count, {}
        found: tuple[int, dict[str, Marked]] = self._reduce(partial(_count, design, constants))
        return found

    @property
    def _has_known_levels(self) -> bool:
        """Whether this table's own design uses the same rows, and shows without a pass that no level is new."""
        ours, theirs = self._test.design, self.training.design
        if set(ours.names) != set(theirs.names) or ours.codings.keys() != theirs.codings.keys():
            return False
        return all(set(coding.levels) <= set(theirs.codings[name].levels) for name, coding in ours.codings.items())

    def _reduce(self, function: Callable[[Batch], Any]) -> Any:
        return self._executor.reduce(self._design.names, function, self.training.blocks.size)


def _on_rows(
    design: Design, solution: Solution, shared: Sequence[Chooser], function: Callable[[Rows], Any], batch: Batch
) -> Any:
    cells = Cells(design, batch)
    known = np.logical_and.reduce([cells.usable, *(cells.codes[name] != UNKNOWN for name in design.codings)])
    block = remaining(cells.block(known), shared)
    return function(Rows(design, solution, block)) if block else None


def _count(design: Design, constants: dict[str, float], batch: Batch) -> tuple[int, dict[str, Marked]]:
    cells, unseen = Cells(design, batch), {}
    new = {name: cells.codes[name] == UNKNOWN for name in design.codings}
    new |= {name: cells.numbers(name)[0] != value for name, value in constants.items()}
    for name, chosen in new.items():
        if len(at := np.flatnonzero(chosen & cells.usable)):
            cells_at_fault = [str(batch.data.column(name)[int(position)].as_py()) for position in at[:LISTED_ROWS]]
            unseen[name] = Marked.of(cells.rows[at], cells_at_fault)
    return int(cells.usable.sum()), unseen
