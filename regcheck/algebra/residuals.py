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
    """Sums over six series: √w, √w·f² and √w·f³ of the fit f, the weighted residual e, e², and 1."""

    with_features: Floats  # features × series
    products: Floats  # series × series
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
        series, levels = np.empty((6, len(residual))), len(solution.scaling.level_weight)
        series[0], series[3], series[5] = 1, residual, 1
        np.multiply(fitted, np.square(fitted, out=series[1]), out=series[2])
        np.square(residual, out=series[4])
        weighted = series
        if weights is not None:
            series[:3] *= (root := np.sqrt(weights))
            weighted = series * root
        if codes is None:
            by_level = weighted[1:3].sum(axis=1, keepdims=True)[:, :levels]
        else:
            by_level = level_sums(weighted[1:3], codes, levels)
        steps = np.diff(residual)
        return cls(
            features.dot(weighted.T), series.dot(series.T), by_level, float(steps @ steps), residual[0], residual[-1]
        )

    def __add__(self, later: ResidualSums) -> ResidualSums:
        return ResidualSums(
            self.with_features + later.with_features,
            self.products + later.products,
            self.by_level + later.by_level,
            self.steps + later.steps + (later.first - self.last) ** 2,
            self.first,
            later.last,
        )

    def variance_trend(self, solution: Solution) -> Floats:
        """The covariance of each standardised feature with the squared residuals, as a share of their mean."""
        mean = self.products[3, 3] / solution.count
        return np.asarray((self.with_features[:, 4] / mean - self.with_features[:, 5]) / solution.count)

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
        powers = self.products[1:3, 1:3]
        spanned = solution.whitener @ self.with_features[:, 1:3]
        effects = solution.scaling.effects
        means = (effects.solve(self.by_level) * solution.weight if effects else self.by_level) / solution.count
        lengths = np.sqrt(np.diag(powers))
        new = (powers - spanned.T @ spanned / solution.count - means @ self.by_level.T) / np.outer(lengths, lengths)
        if not np.isfinite(new).all() or not self.products[3, 3] > 0:
            return Test()
        values, vectors = np.linalg.eigh(new)
        kept = values > 1e-12
        df, residual_df = int(kept.sum()), solution.residual_df - int(kept.sum())
        if not df or residual_df < 1:
            return Test()
        gain = np.sum((self.products[3, 1:3] / lengths @ vectors[:, kept]) ** 2 / values[kept]) / self.products[3, 3]
        return Test(f_tail(gain / df / max(1 - gain, 1e-300) * residual_df, df, residual_df), float(gain))

    def durbin_watson(self) -> float:
        return float(self.steps / self.products[3, 3])

    def kurtosis(self, solution: Solution) -> float:
        """3 for normal residuals."""
        return float(solution.count * self.products[4, 4] / self.products[3, 3] ** 2)
