"""Huber's M-estimate as R's MASS::rlm defines it, by damped Newton steps of one pass each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcheck.algebra import Floats, Integers

TUNING = 1.345
MAD_PER_SIGMA = 0.6745
CUT = TUNING / MAD_PER_SIGMA  # in medians; a residual beyond it loses weight
CONVERGED = 1e-7  # a step's change of the fit and of the scale, as a share of the scale
MOST_STEPS, MOST_SETBACKS = 1000, 3
FINEST, REACH, BINS = 1e-9, 26, 8192  # the histogram of residuals is finest at the last median


@dataclass(frozen=True)
class Estimate:
    change: Floats  # from least squares, in orthonormal coordinates of the design and units of its σ
    median: float  # of the absolute residuals
    damping: float = 1  # 1 gives a step of reweighted least squares, which is safe, and 0 Newton's, which is fast


@dataclass(frozen=True)
class Step:
    """Sums for one step. Only the rows that lose weight add to `lost`, so a step costs a fraction of a fit."""

    lost: Floats
    near: Floats  # Σ residual · row, within the cut
    far: Floats  # Σ sign · row, beyond it
    counts: Integers
    sums: Floats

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
        position = np.arcsinh(np.log(size / estimate.median) / FINEST).clip(-REACH, REACH) / REACH
        bins = ((position + 1) * (BINS - 1) / 2).astype(np.intp)
        counts, sums = np.bincount(bins, minlength=BINS), np.bincount(bins, size, BINS).astype(float)
        return cls(basis @ basis.T, sum_of(np.where(is_far, 0, residual)), far, counts, sums)

    def __add__(self, other: Step) -> Step:
        return Step(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def median(self) -> float:
        below = np.cumsum(self.counts)
        middle = np.searchsorted(below, [(below[-1] + 1) // 2, below[-1] // 2 + 1])
        return float(np.mean(self.sums[middle] / self.counts[middle]))


def iterate(start: Estimate, products: Floats, measure: Callable[[Estimate], Step], floor: float) -> Estimate | None:
    """None if it does not settle. It stops at a median of `floor`, where rounding takes over.

    `products` are the cross-products of all the measured rows' coordinates.
    """
    estimate, last, setbacks = start, np.inf, 0
    for _ in range(MOST_STEPS):
        step = measure(estimate)
        median = step.median()
        if not median > floor:
            return Estimate(estimate.change, floor)
        is_close = abs(median / estimate.median - 1) < 0.05  # so nearly the same rows lie beyond the new cut
        pull = step.near + CUT * (median if is_close else estimate.median) * step.far
        move = np.linalg.solve(products - step.lost + 1e-12 * np.trace(products) / len(pull) * np.eye(len(pull)), pull)
        size = max(float(np.linalg.norm(move)), abs(median - estimate.median)) / median
        setbacks += estimate.damping < 1 and size >= last
        damping = max(estimate.damping / 4, 0.01) if is_close and size < last and setbacks < MOST_SETBACKS else 1
        estimate, last = Estimate(estimate.change + move, median, damping), size
        if size <= CONVERGED + 0.1 * floor / median:
            return estimate
    return None
