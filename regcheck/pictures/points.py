"""The rows that the pictures show: the sample and the flagged rows, measured against the fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.algebra.solution import Solution
from regcheck.core.plaintext import counted
from regcheck.design.block import Block, Chooser
from regcheck.design.layout import Design
from regcheck.model.rows import Rows

MOST_POINTS = 1_500  # in a cloud; more would only fill it in
FARTHEST = 1e100  # standard deviations whose squares still add up


class Points:
    """A row that was set aside is measured as if it alone had joined the rest, so that no group can mask it."""

    def __init__(
        self, design: Design, solution: Solution, stored: Solution, blocks: Sequence[Block], aside: Sequence[Chooser]
    ) -> None:
        """The first block is the sample."""
        self.design, self.solution, self.stored = design, solution, stored
        joined = Block.joined(blocks)
        self.numbers, first = np.unique(joined.numbers, return_index=True)
        self.block = joined[first]
        self.sampled: Mask = first < len(blocks[0])
        self.aside: Mask = np.zeros(len(first), bool)
        for choose in aside:
            self.aside |= choose(self.block)

    @cached_property
    def rows(self) -> Rows:
        centre, reach = self.solution.scaling.centre[:, None], FARTHEST * self.solution.scaling.scale[:, None]
        return Rows(
            self.design,
            self.solution,
            replace(self.block, values=self.block.values.clip(centre - reach, centre + reach)),
        )

    @property
    def has_residuals(self) -> bool:
        return bool(self.design.target) and self.solution.residual_df > 1 and not self.solution.is_exact

    @cached_property
    def leverage(self) -> Floats:
        return np.nan_to_num(np.where(self.aside, 1 / (1 + 1 / self.rows.hat), self.rows.leverage), nan=1)

    @cached_property
    def studentized(self) -> Floats:
        """Zero for a row that the fit must pass through."""
        predicted = self.rows.scaled_residual / np.sqrt(1 + self.rows.hat)
        return np.nan_to_num(np.where(self.aside, predicted, self.rows.studentized)).clip(-FARTHEST, FARTHEST)

    @cached_property
    def fair(self) -> Integers:
        """The rows that stand for those of the fit."""
        return np.flatnonzero(self.sampled & ~self.aside)

    @cached_property
    def cloud(self) -> Integers:
        """As many of them as are drawn."""
        if len(self.fair) <= MOST_POINTS:
            return self.fair
        return self.fair.take(np.linspace(0, len(self.fair) - 1, MOST_POINTS).astype(int))

    def find(self, numbers: Integers) -> tuple[Integers, Mask]:
        """The positions of the rows that are here, and which those are."""
        here = np.isin(numbers, self.numbers)
        return np.searchsorted(self.numbers, numbers[here]), here

    def sampling(self, drawn: int, subject: str = "The grey points are") -> str:
        total = self.solution.count
        return f" {subject} a sample of {drawn:,} of {total:,} rows." if drawn < total else ""

    @property
    def without(self) -> str:
        count = self.stored.count - self.solution.count
        return f" The fit leaves out {counted(count, 'row that stands', 'rows that stand')} apart." if count else ""
