"""Tests on the residuals, from sums that merge: Breusch–Pagan, RESET, Durbin–Watson and kurtosis."""

from __future__ import annotations

import math

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.distributions import chi_squared_tail, f_tail
from regcheck.algebra.effects import level_sums
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record


@record
class Test:
    p: float = math.nan
    effect: float = math.nan


@record
class ResidualSums:
    """Sums of the weighted residual e, and of the powers √w·f² and √w·f³ of the fit f."""

    with_features: Floats  # of √w·x with the two powers, e² and 1
    products: Floats  # of the two powers and e, with each other
    fourth: float  # Σ e⁴
    by_level: Floats  # w·f² and w·f³, summed within each level
    steps: float  # Σ (eᵢ − eᵢ₋₁)²
    first: float
    last: float

    @classmethod
    def of(
        cls,
        solution: Solution,
        features: Floats,
        fitted: Floats,
        residual: Floats,
        weights: Floats | None,
        codes: Integers | None,
    ) -> ResidualSums:
        series, levels = np.empty((4, len(residual))), len(solution.scaling.level_weight)
        np.multiply(fitted, np.square(fitted, out=series[0]), out=series[1])
        squares, series[3] = np.square(residual, out=series[2]), 1
        weighted = series
        if weights is not None:
            series[:2] *= (root := np.sqrt(weights))
            weighted = series * root
        if codes is None:
            by_level = weighted[:2].sum(axis=1, keepdims=True)[:, :levels]
        else:
            by_level = level_sums(weighted[:2], codes, levels)
        # A product of matrices this narrow spends its time on packing them.
        products = np.array([[*series[:2].dot(one), residual.dot(one)] for one in (*series[:2], residual)])
        steps, ends = np.diff(residual), residual[[0, -1]]
        return cls(features.dot(weighted.T), products, squares.dot(squares), by_level, steps.dot(steps), *ends)

    def __add__(self, later: ResidualSums) -> ResidualSums:
        return ResidualSums(
            self.with_features + later.with_features,
            self.products + later.products,
            self.fourth + later.fourth,
            self.by_level + later.by_level,
            self.steps + later.steps + (later.first - self.last) ** 2,
            self.first,
            later.last,
        )

    @property
    def squares(self) -> np.float64:
        """Σ e²."""
        return np.float64(self.products[2, 2])

    def variance_trend(self, solution: Solution) -> Floats:
        """The covariance of each standardised feature with the squared residuals, as a share of their mean."""
        mean = self.squares / solution.count
        return np.asarray((self.with_features[:, 2] / mean - self.with_features[:, 3]) / solution.count)

    def breusch_pagan(self, solution: Solution) -> Test:
        """Koenker's form. The effect is how much the variance varies with the features, as a share of its mean."""
        df, spread = len(solution.singular), self.kurtosis(solution) - 1
        if not (df and spread > 1e-9):
            return Test()
        explained = float(np.sum((solution.whitener @ self.variance_trend(solution)) ** 2))
        beyond_chance = max(0, explained - spread * df / solution.count)
        return Test(chi_squared_tail(solution.count * explained / spread, df), math.sqrt(beyond_chance))

    def reset(self, solution: Solution) -> Test:
        """Ramsey's, with powers 2 and 3. The effect is the share of the residual variance that they explain."""
        powers = self.products[:2, :2]
        spanned = solution.whitener @ self.with_features[:, :2]
        effects = solution.scaling.effects
        means = (effects.solve(self.by_level) * solution.weight if effects else self.by_level) / solution.count
        lengths = np.sqrt(np.diag(powers))
        new = (powers - spanned.T @ spanned / solution.count - means @ self.by_level.T) / np.outer(lengths, lengths)
        if not np.isfinite(new).all() or not self.squares > 0:
            return Test()
        values, vectors = np.linalg.eigh(new)
        kept = values > 1e-12
        df, residual_df = int(kept.sum()), solution.residual_df - int(kept.sum())
        if not df or residual_df < 1:
            return Test()
        gain = np.sum((self.products[2, :2] / lengths @ vectors[:, kept]) ** 2 / values[kept]) / self.squares
        return Test(f_tail(gain / df / max(1 - gain, 1e-300) * residual_df, df, residual_df), float(gain))

    def durbin_watson(self) -> float:
        return float(self.steps / self.squares)

    def kurtosis(self, solution: Solution) -> float:
        """3 for normal residuals."""
        return float(solution.count * self.fourth / self.squares**2)
