"""One block of rows against the fit. Each figure is computed once, when a rule first asks for it."""

from __future__ import annotations

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.residuals import ResidualSums
from regcheck.algebra.sandwich import Clustered, Robust
from regcheck.algebra.solution import Solution
from regcheck.core.classes import lazy
from regcheck.design.block import Block, Top
from regcheck.design.layout import Design

WELL_CONDITIONED = 100  # up to here, a leverage from the inverse keeps twelve digits
LOOSE = 0.1  # a bound on the leverage that is higher for the mean row rules out too few
ROUGHLY = 1.01  # allows for the rounding of a rough leverage


class Rows:
    """Under a family, the weights are the working weights, and what is standard or scaled is of the working target."""

    def __init__(self, design: Design, solution: Solution, block: Block) -> None:
        self.design = design
        self.solution = solution
        self.block = block

    def __len__(self) -> int:
        return len(self.block)

    @property
    def numbers(self) -> Integers:
        """Data rows of the table, from 1."""
        return self.block.numbers

    def column(self, label: str) -> Floats:
        """A number column, the target, or a dummy such as `plan=pro`, in the table's own units."""
        return np.asarray(self.block.values[self.design.labels.index(label)])

    def levels(self, category: str) -> Integers:
        """Each row's level of a category or of the group, as its place in `design.categories[category].labels`."""
        return self.design.levels(self.block, category)

    def top(self, scores: ArrayLike, above: float) -> Top:
        """The rows that score above a limit: their exact count, and the worst of them."""
        return Top.of(self.block, np.asarray(scores, float), above)

    def only(self, chosen: Mask) -> Rows:
        return Rows(self.design, self.solution, self.block[np.broadcast_to(chosen, len(self))])

    @lazy
    def standard(self) -> Floats:
        """The features and outcomes, centred and scaled; one column of the design in each row."""
        solution, target = self.solution, self.design.target_at
        standard = solution.scaling.standardise(self.block.values, self.block.codes)
        if solution.likelihood:
            standard[target] = solution.slopes @ standard[:target] + self.standard_residual
        return standard

    @lazy
    def weights(self) -> Floats:
        """Scaled to a mean of 1 over the whole fit."""
        if not self._is_weighted:
            return np.ones(len(self))
        return self.block.weighted(self.variance) / self.solution.weight * self.solution.count

    @property
    def _is_weighted(self) -> bool:
        return self.block.weights is not None or self.solution.likelihood is not None

    @lazy
    def linear(self) -> Floats:
        """The linear predictor, with the offset: the fit on the scale of the link."""
        if not self.solution.likelihood:
            return self.fitted
        linear = self.solution.predictor(self.block.values, self.block.codes)
        return linear if self.block.offset is None else linear + self.block.offset

    @lazy
    def variance(self) -> Floats:
        """What the family expects of a row of weight 1; 1 for least squares."""
        return self._moments[1] if self.solution.likelihood else np.ones(len(self))

    @lazy
    def _moments(self) -> tuple[Floats, Floats]:
        assert self.solution.likelihood
        return self.solution.likelihood.family.moments(self.linear)

    @lazy
    def whitened(self) -> Floats:
        """The features in uncorrelated coordinates of unit variance."""
        return self.solution.whitener @ self.standard[: self.design.features]

    @lazy
    def partial(self) -> Floats:
        """Each feature's residual on the other features, times its VIF."""
        if self.solution.is_wide:
            return self.solution.whitener.T @ self.whitened
        return self.solution.inverse @ self.standard[: self.design.features]

    @lazy
    def distance(self) -> Floats:
        """The squared Mahalanobis distance of the features from their centre."""
        if self._trusts_inverse:
            return np.asarray(np.einsum("ij,ij->j", self.standard[: self.design.features], self.partial))
        return np.asarray(np.einsum("ij,ij->j", self.whitened, self.whitened))

    @property
    def _trusts_inverse(self) -> bool:
        return self.solution.condition < WELL_CONDITIONED and not self.solution.is_wide

    @lazy
    def hat(self) -> Floats:
        """w·xᵀ(XᵀWX)⁺x. For rows outside the fit, the variance of their prediction in units of σ²."""
        return self._hat_at(self.distance)

    @lazy
    def utmost(self) -> Rows:
        """These rows at a leverage that none of them passes. What grows with the leverage is then a bound.

        In a long table that is much cheaper than the figure, so it chooses the rows for which to work that out.
        """
        weakest = self.solution.singular.min(initial=np.inf) ** 2
        if self.design.features > LOOSE * weakest * self.solution.count:
            hat = ROUGHLY * self.rough.hat
        else:
            features = self.standard[: self.design.features]
            hat = self._hat_at(np.einsum("ij,ij->j", features, features) * (ROUGHLY / weakest))
        if self.design.target:
            _ = self.scaled_residual  # for both
        utmost = copy(self)
        utmost.hat = hat if (highest := hat.max(initial=0, keepdims=True)) > LOOSE else highest  # one number is quicker
        return utmost

    def partial_of(self, columns: Integers) -> Floats:
        """Some features' `partial`, good to three digits or more."""
        if 2 * len(columns) > self.design.features or not self._trusts_inverse:
            return np.asarray(self.rough.partial[columns])
        return np.asarray(self.solution.inverse[columns] @ self.standard[: self.design.features])

    def _hat_at(self, distance: Floats) -> Floats:
        solution, codes = self.solution, self.block.codes
        effects = solution.scaling.effects
        base = solution.weight * effects.variance(codes) if effects and codes is not None else self.design.intercept
        return np.asarray((distance + base) * ((self.weights if self._is_weighted else 1) / solution.count))

    @lazy
    def rough(self) -> Rows:
        """These rows with `partial` and the leverage good to three digits or more, at half the cost: for a search."""
        rough = Rows(self.design, self.solution, self.block)
        rough.standard = self.standard
        if self._is_weighted:
            rough.weights = self.weights
        if self._trusts_inverse:
            features = self.standard[: self.design.features].astype(np.float32)
            rough.partial = self.solution.rough_inverse @ features
            rough.distance = np.einsum("ij,ij->j", features, rough.partial)
        if self.design.target:
            rough.standard_residual = self.standard_residual
        return rough

    @lazy
    def leverage(self) -> Floats:
        """The hat diagonal; exactly 1 for a row that the fit must pass through."""
        return np.where(self.hat > 1 - max(1e-10, 10 * EPSILON * self.solution.condition), 1, self.hat)

    @lazy
    def standard_fitted(self) -> Floats:
        return self.solution.slopes @ self.standard[: self.design.features]

    @lazy
    def standard_residual(self) -> Floats:
        if self.solution.likelihood:
            return self.residual / self.variance / self.solution.target_scale
        return np.asarray(self.standard[self.design.target_at] - self.standard_fitted)

    @lazy
    def residual(self) -> Floats:
        """y − ŷ, in the target's units."""
        if self.solution.likelihood:
            return np.asarray(self.block.values[self.design.target_at] - self.fitted)
        return self.standard_residual * self.solution.target_scale

    @lazy
    def fitted(self) -> Floats:
        """In the target's units: under a family, a probability or an expected count."""
        if self.solution.likelihood:
            return self._moments[0]
        return np.asarray(self.block.values[self.design.target_at] - self.residual)

    @lazy
    def deviance(self) -> Floats:
        """Each row's part of the deviance; for least squares, its weighted squared residual."""
        if not (likelihood := self.solution.likelihood):
            return self.block.weighted(self.residual**2)
        return self.block.weighted(likelihood.family.deviance(self.block.values[self.design.target_at], self.linear))

    @lazy
    def scaled_residual(self) -> Floats:
        """The weighted residual in units of σ. Under a family, Pearson's over the root of the dispersion."""
        weights = self.weights if self._is_weighted else np.float64(1)
        return np.asarray(self.standard_residual * np.sqrt(weights / self.solution.noise_variance))

    @lazy
    def rstandard(self) -> Floats:
        """The residual in its own standard errors, as R has it; NaN at leverage 1."""
        return np.where(self.leverage < 1, self.scaled_residual / np.sqrt(1 - self.leverage), np.nan)

    @lazy
    def studentized(self) -> Floats:
        """R's `rstudent`. Under a family it is Williams's, which like R takes the dispersion for 1."""
        if self.solution.likelihood:
            pulled = self.leverage * self.rstandard**2 * self.solution.dispersion
            return np.asarray(np.sign(self.residual) * np.sqrt(self.deviance + pulled))
        df = self.solution.residual_df
        return np.asarray(self.rstandard * np.sqrt((df - 1 or np.nan) / (df - self.rstandard**2).clip(0)))

    @lazy
    def cooks_distance(self) -> Floats:
        """Under a family it takes the dispersion for 1, like R."""
        squares = self.rstandard**2 * (self.solution.dispersion if self.solution.likelihood else 1)
        return np.asarray(squares * self.leverage / (1 - self.leverage) / self.solution.rank)

    @lazy
    def press(self) -> float:
        """The sum of squared leave-one-out residuals of the standardised target."""
        return float(
            self.weights @ np.where(self.leverage < 1, self.standard_residual / (1 - self.leverage), np.nan) ** 2
        )

    @lazy
    def reach(self) -> Floats:
        """How far a unit of each row's weighted residual moves each coefficient, and last the intercept."""
        solution, features = self.solution, self.design.features
        scale, centre = solution.scaling.scale[:features], solution.scaling.centre[:features]
        moved = np.vstack([self.partial / scale[:, None], 1 - (centre / scale) @ self.partial])
        return np.asarray(moved * (np.sqrt(self.weights) / solution.count))

    @lazy
    def robust(self) -> Robust:
        return Robust.of(self.reach, self._weighted_residual, self.leverage)

    @lazy
    def clustered(self) -> Clustered | None:
        if not (group := self.design.roles.group):
            return None
        groups = len(self.design.categories[group.name].levels)
        return Clustered.of(self.reach * self._weighted_residual, self.levels(group.name), groups)

    @lazy
    def _weighted_residual(self) -> Floats:
        return np.asarray(self.standard_residual * np.sqrt(self.weights) * self.solution.target_scale)

    @lazy
    def residual_sums(self) -> ResidualSums:
        fitted = self.standard_fitted
        if (means := self.solution.scaling.level_means) is not None:
            fitted = fitted + means[self.design.target_at, self.block.codes].sum(axis=0)
        features, weights = self.standard[: self.design.features], self.weights if self._is_weighted else None
        return ResidualSums.of(self.solution, features, fitted, self.scaled_residual, weights, self.block.codes)
