"""Robust and clustered variances of coefficients, from sums that merge. R's `sandwich` is the model."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.effects import level_sums
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record

UNMOVED = 1e-12  # of a coefficient's variance, that rows of leverage 1 may hold by rounding alone


@record
class Robust:
    """HC3. Each row's pull on each coefficient is coefficients × rows, and is its `reach` times its residual."""

    variance: Floats
    pinned: Floats  # Σ reach², over the rows of leverage 1, whose residuals say nothing
    reached: Floats  # Σ reach², over all rows

    @classmethod
    def of(cls, reach: Floats, residual: Floats, leverage: Floats) -> Robust:
        left_out = np.where(leverage < 1, residual / (1 - leverage), 0)
        return cls(*(reach**2).dot(np.transpose([left_out**2, leverage == 1, np.ones(len(residual))])).T)

    def __add__(self, other: Robust) -> Robust:
        return Robust(self.variance + other.variance, self.pinned + other.pinned, self.reached + other.reached)

    def errors(self) -> Floats:
        """NaN for a coefficient that a row of leverage 1 moves."""
        return np.where(self.pinned > UNMOVED * self.reached, np.nan, np.sqrt(self.variance))


@record
class Clustered:
    """A row without a group is a group of its own."""

    sums: Floats  # coefficients × groups, of the rows' pulls
    sizes: Integers
    alone: Floats  # Σ pull², over the rows without a group
    rows_alone: int
    independent: Floats  # Σ pull², which is HC0

    @classmethod
    def of(cls, pulls: Floats, codes: Integers, groups: int) -> Clustered:
        known, squares = codes >= 0, pulls**2
        places = np.where(known, codes, groups)
        sums, sizes = level_sums(pulls, places[None], groups + 1), np.bincount(places, minlength=groups + 1)
        return cls(sums[:, :-1], sizes[:-1], squares[:, ~known].sum(axis=1), int(sizes[-1]), squares.sum(axis=1))

    def __add__(self, other: Clustered) -> Clustered:
        return Clustered(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def groups(self) -> int:
        return int(np.count_nonzero(self.sizes)) + self.rows_alone

    def variance(self) -> Floats:
        """With the factor G / (G − 1) alone."""
        total = np.einsum("ij,ij->i", self.sums, self.sums) + self.alone
        return np.asarray(total * self.groups / (self.groups - 1 or np.nan))

    def errors(self, solution: Solution) -> Floats:
        """As `vcovCL`, which for least squares also multiplies by (n − 1) / (n − rank)."""
        small = 1 if solution.likelihood else (solution.count - 1) / (solution.residual_df or np.nan)
        return np.asarray(np.sqrt(self.variance() * small))
