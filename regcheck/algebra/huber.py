"""Huber's M-estimate as R's MASS::rlm defines it, by damped Newton steps of one pass each."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.core.classes import record

TUNING = 1.345
MAD_PER_SIGMA = 0.6745
CUT = TUNING / MAD_PER_SIGMA  # in medians; a residual beyond it loses weight
BAND, BAND_ROWS = 0.1, 500  # residuals this near the median show how a step moves it, when they are this many
MOST_STEPS, MOST_SETBACKS = 1000, 3
FINEST, REACH, BINS = 1e-9, 26, 8192  # the histogram of residuals is finest at the last median


@record
class Estimate:
    change: Floats  # from least squares, in orthonormal coordinates of the design and units of its σ
    median: float  # of the absolute residuals
    damping: float = 1  # 1 gives a step of reweighted least squares, which is safe, and 0 Newton's, which is fast


@record
class Sizes:
    """A histogram of absolute residuals, fine enough near the last median to give the next one."""

    counts: Integers
    sums: Floats

    @classmethod
    def of(cls, size: Floats, median: float) -> Sizes:
        position = np.arcsinh(np.log(size / median) / FINEST).clip(-REACH, REACH) / REACH
        bins = ((position + 1) * (BINS - 1) / 2).astype(np.intp)
        return cls(np.bincount(bins, minlength=BINS), np.bincount(bins, size, BINS).astype(float))

    def __add__(self, other: Sizes) -> Sizes:
        return Sizes(self.counts + other.counts, self.sums + other.sums)

    def median(self) -> float:
        below = np.cumsum(self.counts)
        middle = np.searchsorted(below, [(below[-1] + 1) // 2, below[-1] // 2 + 1])
        return float(np.mean(self.sums[middle] / self.counts[middle]))


@record
class Step:
    """Sums for one step. Only the rows that lose weight add to `lost`, so a step costs a fraction of a fit."""

    lost: Floats
    near: Floats  # Σ residual · row, within the cut
    far: Floats  # Σ sign · row, beyond it
    band: Floats  # Σ sign · row, near the median
    band_rows: int
    sizes: Sizes

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        residual: Floats,
        basis_of: Callable[[Integers], Floats],
        sum_of: Callable[[Floats], Floats],
    ) -> Step:
        """`basis_of` gives some rows' coordinates, and `sum_of` the sum of all of them times a number for each."""
        size, cut = abs(residual), CUT * estimate.median
        is_far = size > cut
        basis = basis_of(np.flatnonzero(is_far))
        far = basis @ np.sign(residual[is_far])
        basis *= np.sqrt(1 - estimate.damping * cut / size[is_far])
        in_band = abs(np.log(size / estimate.median)) < BAND
        near, band = sum_of(np.where(is_far, 0, residual)), sum_of(np.sign(residual) * in_band)
        return cls(basis @ basis.T, near, far, band, int(in_band.sum()), Sizes.of(size, estimate.median))

    def __add__(self, other: Step) -> Step:
        return Step(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


def iterate(
    start: Estimate, products: Floats, measure: Callable[[Estimate], Step], floor: float, tolerance: float
) -> Estimate | None:
    """Until a step changes the fit and the scale by under `tolerance` of the scale; None if none does.

    `products` are the cross-products of the measured rows' coordinates. At a median of `floor` rounding takes over.
    """
    estimate, last, setbacks = start, np.inf, 0
    products = products + 1e-12 * np.diag(products).mean() * np.eye(len(products))  # a sample may lack a level
    for _ in range(MOST_STEPS):
        step = measure(estimate)
        median = step.sizes.median()
        if not median > floor:
            return Estimate(estimate.change, floor)
        by_near, by_far = np.linalg.solve(products - step.lost, np.array([step.near, CUT * step.far]).T).T
        is_close = abs(median / estimate.median - 1) < BAND  # so nearly the same rows lie beyond the new cut
        if is_close and estimate.damping < 1 and step.band_rows >= BAND_ROWS:
            slope = step.band / step.band_rows
            median = float(np.clip((median - slope @ by_near) / (1 + slope @ by_far), median / 2, median * 2))
        move = by_near + by_far * (median if is_close else estimate.median)
        size = max(float(np.linalg.norm(move)), abs(median - estimate.median)) / median
        setbacks += estimate.damping < 1 and size >= last
        damping = max(estimate.damping / 4, 0.01) if is_close and size < last and setbacks < MOST_SETBACKS else 1
        estimate, last = Estimate(estimate.change + move, median, damping), size
        if size <= tolerance + 0.1 * floor / median:
            return estimate
    return None
