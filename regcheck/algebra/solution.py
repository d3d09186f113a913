"""The singular value decomposition of the standardised design, and the least-squares fit that it gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.factor import WEAK, decomposed, square_root
from regcheck.algebra.family import Likelihood
from regcheck.algebra.scaling import SOLVING_STEPS, Scaling
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record

CROSS_PRODUCT_FLOOR = 3e-7  # singular values below this are lost in XᵀX


@record
class Predictor:
    """A fit in the table's own units."""

    constant: float
    coefficients: Floats
    levels: Floats  # what each absorbed level adds

    def __call__(self, values: Floats, codes: Integers | None) -> Floats:
        linear = self.coefficients.dot(values[: len(self.coefficients)]) + self.constant
        return np.asarray(linear if codes is None else linear + self.levels[codes].sum(axis=0))

    def halfway_to(self, other: Predictor) -> Predictor:
        return Predictor(*((a + b) / 2 for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


@record
class Solution:
    """The columns are the features, then the outcomes: the target, and predictions if there are any.

    Under a family it is the last step of the fit: the weights are the working weights, and the target is the working
    target, on the scale of the link.
    """

    count: int
    weight: float
    scaling: Scaling
    spectrum: Floats  # every singular value, descending
    singular: Floats  # those that count toward the rank
    vectors: Floats  # features × len(singular)
    along: Floats  # the outcomes' components along the left singular vectors
    leftover: Floats  # a factor of what the features leave of the outcomes
    likelihood: Likelihood | None = None  # under a family

    @classmethod
    def from_factor(
        cls, summary: Summary, scaling: Scaling, features: int, factor: Floats, floor: float = 0
    ) -> Solution:
        varies = scaling.varies[:features]
        left, spectrum, right = decomposed(factor[:, :features][:, varies], max(0, summary.count - scaling.constants))
        vectors = np.zeros((features, len(spectrum)))
        vectors[varies] = right.T
        arithmetic = max(summary.count, features) * EPSILON * spectrum.max(initial=1)
        kept = spectrum > np.maximum(max(arithmetic, floor), scaling.noise[:features] @ abs(vectors))
        kept[max(0, summary.count - scaling.constants) :] = False
        along = left[:, kept].T @ factor[:, features:]
        leftover = factor[:, features:] - left[:, kept] @ along
        return cls(summary.count, summary.weight, scaling, spectrum, spectrum[kept], vectors[:, kept], along, leftover)

    @classmethod
    def from_summary(
        cls,
        summary: Summary,
        scaling: Scaling,
        features: int,
        refine: Callable[[Floats, Floats], Floats] | None = None,
        nullity: int = 0,
    ) -> Solution:
        """Trust the cross-products where their conditioning proves them accurate, and else `refine` them.

        `nullity` counts the directions that are already known to be null, constant columns among them. Without
        `refine`, directions that cross-products cannot resolve are left out of the rank.
        """
        correlation, varies = scaling.correlation, scaling.varies[:features]
        padded = correlation[:features, :features] + np.diag(~varies * -1.0)  # constants sort first, unmixed
        values, vectors = np.linalg.eigh(padded)
        spectrum = np.sqrt(values[::-1][: np.count_nonzero(varies)].clip(0))
        singular = spectrum[: features - nullity]
        right = np.ascontiguousarray(vectors[:, ::-1][:, : len(singular)])
        if (singular > np.maximum(np.sqrt(WEAK * values.max(initial=1)), scaling.noise[:features] @ abs(right))).all():
            along = right.T @ correlation[:features, features:] / singular[:, None]
            left = correlation[features:, features:] - along.T @ along
            if refine is None or (np.diag(left)[scaling.varies[features:]] > WEAK).all():
                return cls(summary.count, summary.weight, scaling, spectrum, singular, right, along, square_root(left))
        if refine is None:
            return cls.from_factor(summary, scaling, features, square_root(correlation), CROSS_PRODUCT_FLOOR)
        return cls.from_factor(summary, scaling, features, refine(values, vectors))

    @property
    def features(self) -> int:
        return len(self.vectors)

    @cached_property
    def rank(self) -> int:
        """Of the whole design, with its intercept or absorbed levels."""
        return len(self.singular) + self.scaling.constants

    @property
    def is_wide(self) -> bool:
        """With so many more features than rows, a matrix of features × features costs more than the table does."""
        return self.features > self.count

    @property
    def residual_df(self) -> int:
        return self.count - self.rank

    @property
    def spare_rows(self) -> int:
        """`residual_df`, but none in a wide table, where only repeated rows leave any."""
        return 0 if self.is_wide else self.residual_df

    @property
    def condition(self) -> float:
        """Of the directions that count toward the rank."""
        return float(self.singular[0] / self.singular[-1]) if len(self.singular) else 1.0

    @cached_property
    def whitener(self) -> Floats:
        """Takes standardised features to uncorrelated coordinates of unit variance."""
        return np.ascontiguousarray((self.vectors / self.singular).T)

    @cached_property
    def inverse(self) -> Floats:
        """The pseudo-inverse of the features' correlations."""
        return self.whitener.T @ self.whitener

    @cached_property
    def rough_inverse(self) -> Floats:
        return self.inverse.astype(np.float32)

    @cached_property
    def vif(self) -> Floats:
        """The diagonal of `inverse`."""
        return np.asarray(np.einsum("ij,ij->j", self.whitener, self.whitener))

    @cached_property
    def factor(self) -> Floats:
        """The features, reduced to as many rows as their rank, with the same cross-products."""
        return (self.vectors * self.singular).T

    @cached_property
    def identified(self) -> Mask:
        """The features that are in no exact dependency, so that their coefficients have one value."""
        if len(self.singular) == np.count_nonzero(self.scaling.varies[: self.features]):
            return self.scaling.varies[: self.features]
        inside = np.einsum("ij,ij->i", self.vectors, self.vectors) > 0.99  # at most as many as the rank
        outside = self.vectors[inside] @ self.vectors.T
        outside[range(len(outside)), inside] -= 1
        inside[inside] = np.linalg.norm(outside, axis=1) <= self.null_tolerance[inside]
        return np.asarray(inside)

    @cached_property
    def null_tolerance(self) -> Floats:
        """For each feature, the largest weight in a unit null vector that rounding alone could give it."""
        dropped = max(set(self.spectrum.tolist()) - set(self.singular.tolist()), default=0)
        return np.asarray(np.clip(10 * max(dropped, 1e-14) * np.sqrt(self.vif), 1e-12, 0.01))

    @cached_property
    def slopes(self) -> Floats:
        """Of the standardised target on the standardised features; the shortest such vector."""
        return self.whitener.T @ self.along[:, 0]

    @property
    def unexplained(self) -> float:
        """The residuals' mean square, as a share of the target's own about its centre."""
        return float(self.leftover[:, 0] @ self.leftover[:, 0]) if self.residual_df else 0.0

    @property
    def noise_variance(self) -> float:
        """σ² of the standardised target, for a row of average weight."""
        return self.unexplained * self.count / self.residual_df if self.residual_df else math.nan

    @property
    def dispersion(self) -> float:
        """σ² in the target's units, for a row of weight 1. Under a family, Pearson's χ² for each degree of freedom."""
        return float(self.noise_variance * self.weight / self.count * np.float64(self.target_scale) ** 2)

    @property
    def centre_error(self) -> float:
        """The standard error of the fit at the centre, in the target's units. A family's dispersion counts as 1."""
        if self.likelihood:
            return 1 / math.sqrt(self.weight)
        return math.sqrt(self.noise_variance / self.count) * self.target_scale

    @property
    def standard_errors(self) -> Floats:
        """The usual ones of the coefficients, in the table's units."""
        return np.asarray(self.centre_error / self.scaling.scale[: self.features] * np.sqrt(self.vif))

    @cached_property
    def rounding(self) -> float:
        """The residual that the float types and the arithmetic alone could leave of the standardised target."""
        stored = self.scaling.noise[: self.features] @ abs(self.slopes) + self.scaling.noise[self.features]
        return float(max(stored, EPSILON * max(self.count, 100, SOLVING_STEPS * abs(self.slopes).sum())))

    @property
    def is_exact(self) -> bool:
        return math.sqrt(self.unexplained) <= self.rounding

    @property
    def target_scale(self) -> float:
        return float(self.scaling.scale[self.features])

    def unscaled(self, slopes: Floats) -> tuple[float, Floats]:
        """Standardised slopes as an intercept and coefficients in the table's own units."""
        centre, scale = self.scaling.centre, self.scaling.scale
        coefficients = slopes * self.target_scale / scale[: self.features]
        offsets = centre[: self.features] / scale[: self.features] * slopes * self.target_scale
        return float(centre[self.features] - offsets.sum()), coefficients

    def predicting(self, slopes: Floats) -> Predictor:
        means, levels = self.scaling.level_means, np.zeros(0)
        if means is not None:
            levels = (means[self.features] - slopes @ means[: self.features]) * self.target_scale
        return Predictor(*self.unscaled(slopes), levels)

    @cached_property
    def predictor(self) -> Predictor:
        return self.predicting(self.slopes)
