"""Huber's M-estimate by reweighted least squares, one pass for each step, as R's MASS::rlm defines it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcheck.algebra import Floats, Integers

TUNING = 1.345
MAD_PER_SIGMA = 0.6745
CONVERGED = 1e-7  # a step's change of the fit and of the scale, as a share of the scale
COLLAPSED = 1e-9  # a scale this far below least squares' is zero
MOST_STEPS = 500
FINEST, REACH, BINS = 1e-9, 40, 8192  # the histogram of residuals is finest at the last median


class NoScale(ArithmeticError):
    """More than half of the rows lie exactly on one plane, so the residuals' median is zero."""


@dataclass(frozen=True)
class Estimate:
    change: Floats  # from least squares, in orthonormal coordinates of the design and units of its σ
    median: float  # of the absolute residuals


@dataclass(frozen=True)
class Step:
    """Sums for one step. Only the rows that lose weight add to `lost`, so a step costs a fraction of a fit."""

    lost: Floats
    pull: Floats
    counts: Floats
    sums: Floats

    @classmethod
    def of(cls, estimate: Estimate, residual: Floats, basis_of: Callable[[Integers], Floats], count: int) -> Step:
        """`residual` is from `estimate`; `basis_of` gives the orthonormal coordinates of some of all `count` rows."""
        size = abs(residual)
        far = np.flatnonzero(size > TUNING * estimate.median / MAD_PER_SIGMA)
        lost = 1 - TUNING * estimate.median / MAD_PER_SIGMA / size[far]
        basis = basis_of(far)
        pull = basis @ (lost * residual[far]) / count
        basis *= np.sqrt(lost / count)
        position = np.arcsinh((size / estimate.median - 1) / FINEST).clip(-REACH, REACH) / REACH
        bins = ((position + 1) * (BINS - 1) / 2).astype(np.intp)
        return cls(
            basis @ basis.T, pull, np.bincount(bins, minlength=BINS).astype(float), np.bincount(bins, size, BINS)
        )

    def __add__(self, other: Step) -> Step:
        return Step(self.lost + other.lost, self.pull + other.pull, self.counts + other.counts, self.sums + other.sums)

    def median(self) -> float:
        below = np.cumsum(self.counts)
        middle = np.searchsorted(below, [(below[-1] + 1) // 2, below[-1] // 2 + 1])
        return float(np.mean(self.sums[middle] / self.counts[middle]))


def iterate(size: int, measure: Callable[[Estimate], Step]) -> Estimate | None:
    """None if it does not settle. The least-squares residuals are orthogonal to the basis, which saves a sum."""
    estimate = Estimate(np.zeros(size), MAD_PER_SIGMA)
    for _ in range(MOST_STEPS):
        step = measure(estimate)
        move = np.linalg.lstsq(np.eye(size) - step.lost, -estimate.change - step.pull, rcond=None)[0]
        median = step.median()
        if not median > COLLAPSED:
            raise NoScale
        settled = max(float(np.linalg.norm(move)), abs(median - estimate.median)) <= CONVERGED * median
        estimate = Estimate(estimate.change + move, median)
        if settled:
            return estimate
    return None
