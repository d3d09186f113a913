"""A column beside the target, and their sums over the groups of rows that its own values show."""

from __future__ import annotations

import numpy as np

from regcheck import Block, Fit, Floats, record

MOST_GROUPS = 4096  # that a pass keeps, which bounds its memory
TOO_CLOSE = 0.1  # of the scatter that chance gives group means, even about the true ones
PROPOSED = 1e-3  # the chance at which the sample's evidence is worth a pass


@record
class Groups:
    """Sums over the rows that share a key, for the keys that hash lowest."""

    keys: Floats
    sums: Floats  # of 1, the column, the target and its square

    @classmethod
    def of(cls, keys: Floats, sums: Floats) -> Groups:
        keys, codes = np.unique(keys + 0.0, return_inverse=True)
        sums = np.array([np.bincount(codes, part, len(keys)) for part in sums])
        if len(keys) <= MOST_GROUPS:
            return cls(keys, sums)
        bits = keys.view(np.uint64)
        kept = np.argsort((bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15))[:MOST_GROUPS]
        return cls(keys[kept], sums[:, kept])

    def __add__(self, other: Groups) -> Groups:
        return Groups.of(np.append(self.keys, other.keys), np.hstack([self.sums, other.sums]))


@record
class Pair:
    """A column and the target, both in the target's standard deviations from its mean."""

    column: int
    target: int
    centre: float
    scale: float
    step: float  # to which the column is rounded
    spacing: float  # of the target's values
    is_rounded: bool

    @classmethod
    def of(cls, fit: Fit, column: int) -> Pair:
        target, (step, floor) = fit.design.target_at, grid(fit, column)
        centre, scale = float(fit.summary.centre[target]), float(fit.summary.spread[target])
        gaps = np.sort(np.diff(np.unique(fit.sample.values[target]), append=np.inf))
        return cls(
            column, target, centre, scale, max(step, floor) / scale, gaps[(len(gaps) - 1) // 4] / scale, step > 0
        )

    def cells(self, block: Block) -> Floats:
        cells = (block.values[[self.column, self.target]] - self.centre) / self.scale
        return np.asarray(cells[:, np.isfinite(cells).all(axis=0)])

    def by_value(self, block: Block) -> Groups:
        x, y = self.cells(block)
        return Groups.of(x, np.array([np.ones(len(x)), x, y, y * y]))

    def by_total(self, sizes: list[int], block: Block) -> dict[int, Groups]:
        """If x is the mean of the other rows in a group of n, then (n − 1)·x + y is the same in all of them."""
        x, y = self.cells(block)
        sums = np.array([np.ones(len(x)), x, y, y * y])
        return {size: Groups.of(self.totals(size, x, y), sums) for size in sizes}

    def totals(self, size: int, x: Floats, y: Floats) -> Floats:
        return np.asarray(np.round(((size - 1) * x + y) / (4 * size * self.step)))


def grid(fit: Fit, column: int) -> tuple[float, float]:
    """The power of ten to which a column is rounded, or 0; and what the precision of its cells blurs."""
    cells = fit.sample.values[column, :100]
    floor = 4 * max(fit.design.epsilon[column], 1e-12) * abs(cells).max()
    return next((10.0**-digits for digits in range(9) if (abs(cells.round(digits) - cells) <= floor).all()), 0), floor
