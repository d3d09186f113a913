"""Each column on its own: its exact range, and where its bulk lies. A missing cell is NaN, and is passed over."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.design.block import Block
from regcheck.design.layout import Design

MAD_TO_SIGMA = 1.4826
FEWEST_VALUES = 6  # different ones, in a column that counts as smooth; a five-point scale is not


@record
class Margins:
    """Of some rows, for each column of the design. Without a present cell, `low` and `high` are NaN."""

    count: int
    cells: Integers  # that are present
    low: Floats
    high: Floats

    @classmethod
    def of(cls, block: Block | None) -> Margins | None:
        if not block:
            return None
        cells = len(block) - np.isnan(block.values).sum(axis=1)
        return cls(len(block), cells, np.fmin.reduce(block.values, axis=1), np.fmax.reduce(block.values, axis=1))

    @classmethod
    def of_summary(cls, summary: Summary) -> Margins:
        return cls(summary.count, np.full(len(summary.low), summary.count), summary.low, summary.high)

    def __add__(self, other: Margins) -> Margins:
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Margins(self.count + other.count, self.cells + other.cells, low, high)


class Bulk:
    """Arrays over the features and the target. `cells`, `low` and `high` are exact, and the rest is from the sample."""

    def __init__(self, design: Design, sample: Block, summary: Summary, incomplete: Margins | None = None) -> None:
        margins = Margins.of_summary(summary) + incomplete if incomplete else Margins.of_summary(summary)
        size = design.features + bool(design.target)
        self.sample, self.count, self.is_whole = sample, margins.count, len(sample) == margins.count
        self.cells, self.low, self.high = margins.cells[:size], margins.low[:size], margins.high[:size]
        self.ordered: Floats = np.sort(sample.values[:size], axis=1)  # the missing cells last
        self.sampled: Integers = len(sample) - np.isnan(self.ordered).sum(axis=1)
        self.numeric: Mask = ~design.is_dummy[:size] & (self.high > self.low) & (self.sampled > 0)
        self.median: Floats = self.ordered[np.arange(size), (self.sampled - 1) // 2]
        self.scale = robust_scale(np.sort(abs(self.ordered - self.median[:, None]), axis=1))
        self.distinct = 1 + np.count_nonzero(self.ordered[:, 1:] > self.ordered[:, :-1], axis=1)
        at_median = np.count_nonzero(self.ordered == self.median[:, None], axis=1)
        # In a discrete or zero-inflated column, being far from the rest is ordinary.
        self.smooth: Mask = self.numeric & (self.distinct >= FEWEST_VALUES) & (2 * at_median <= self.sampled)

    def values(self, column: int) -> Floats:
        """The sampled cells that are present, ascending."""
        return self.ordered[column, : self.sampled[column]]

    def weight(self, column: int) -> float:
        """The cells that each sampled one stands for."""
        return float(self.cells[column] / self.sampled[column])


def robust_scale(deviations: Floats) -> Floats:
    """A standard deviation for each ascending row of absolute deviations, from those that are not zero or NaN."""
    zeros, others = np.count_nonzero(deviations == 0, axis=1), np.count_nonzero(deviations > 0, axis=1)
    return np.asarray(MAD_TO_SIGMA * deviations[np.arange(len(deviations)), zeros + (others - 1) // 2])
