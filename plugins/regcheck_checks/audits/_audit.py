"""What the audits of predictions and of a fitted model share."""

from functools import cached_property, partial

import numpy as np

from regcheck import Fit, Floats, Model, Ridge, Rows
from regcheck_checks.audits._predictions import Vector, rounding_of
from regcheck_checks.audits._solvers import Replayer, highest_cutoff

SOLVER_NOISE = 1e-6  # of the target's spread; float32 arithmetic leaves about this much
NEAR = 1e-3  # a cause must leave no more than this share of the distance that it explains


def least_squares_model(fit: Fit) -> Model | None:
    """The audited model, if it is least squares or ridge on columns of this design, coded in the same way."""
    model, design = fit.model, fit.design
    if not (model and model.least_squares):
        return None
    read = set(model.features)
    is_covered = read <= {column.name for column in design.roles.features}
    return model if is_covered and read.intersection(design.codings) == set(model.coded) else None


def own_model(fit: Fit) -> Model | None:
    """That model, if it was also fitted on just these rows."""
    model = least_squares_model(fit)
    return model if model and model.rows == fit.summary.count else None


def reported_r2(fit: Fit) -> str | None:
    """The R² that the user reports, or else the one that the model states for these rows."""
    model = fit.model
    if fit.options.reported_r2 or not model or model.r2 is None or model.rows != fit.summary.count:
        return fit.options.reported_r2
    return f"{model.r2:.8f}" if np.isfinite(model.r2) else None


def reads_every_feature(model: Model, fit: Fit) -> bool:
    return len(model.features) == len(fit.design.roles.features)


class Audit:
    """The geometry of the target, the predictions and the design."""

    def __init__(self, fit: Fit) -> None:
        solution, column = fit.solution, fit.design.target_at + 1
        self.fit, self.name = fit, fit.design.labels[column]
        self.target, self.predicted = Vector.of(solution, 0), Vector.of(solution, 1)
        self.tolerance = rounding_of(fit.sample.values[column]) / solution.target_scale + SOLVER_NOISE

    def r2(self, predicted: Vector) -> float:
        return 1 - (self.target - predicted).square / self.fit.total

    def distance(self, expected: Vector) -> float:
        return float(np.sqrt((self.predicted - expected).square))

    def matches(self, expected: Vector, share: float = NEAR) -> bool:
        return self.distance(expected) <= self.tolerance + share * self.distance(self.target.projected)

    def fitted(self, along: Floats) -> Vector:
        """With the intercept that least squares would give."""
        return Vector(self.target.levels, along, 0 * self.target.outside)

    @cached_property
    def ridges(self) -> list[Ridge]:
        """In the table's units, and after StandardScaler."""
        return [] if self.fit.design.absorbed else [self.fit.ridge, Ridge(self.fit.solution, standardised=True)]

    def expected(self) -> Vector:
        if not (penalty := self.fit.penalty):
            return self.target.projected
        return min((self.fitted(ridge.along(penalty)) for ridge in self.ridges), key=self.distance)

    def penalty(self) -> tuple[float, bool] | None:
        """The λ that gives the predictions, and whether that is on standardised columns."""
        for ridge in self.ridges:
            penalty = ridge.nearest(self.predicted.features)
            if self.matches(self.fitted(ridge.along(penalty))):
                return penalty, ridge.standardised
        return None

    def is_reordering_of(self, expected: Vector) -> bool:
        """The same mean and variance, but outside the span. Weights stay with the rows, so they blur both."""
        distance, length = self.distance(expected), np.sqrt(expected.square)
        slack = 2 * self.tolerance
        if (weights := self.fit.sample.weights) is not None:
            slack += 4 * length * np.std(weights / weights.mean()) / np.sqrt(self.fit.summary.count)
        same_length = abs(self.predicted.square - expected.square) <= 0.15 * distance**2 + 2 * length * slack
        shift = 0 if self.fit.design.absorbed else abs(self.predicted.levels - expected.levels).sum()
        is_outside = self.fit.design.absorbed or not self.matches(self.predicted.projected)
        is_worse = distance > 2 * slack and self.r2(self.predicted) < self.r2(expected)
        return bool(same_length and shift <= 0.1 * distance + slack and is_outside and is_worse)

    def is_unrelated(self) -> bool:
        """They vary, but not with the target, although the features do."""
        summary, target = self.fit.summary, self.fit.design.target_at
        total, spread = (summary.spread[target : target + 2] / self.fit.solution.target_scale) ** 2
        bias = (summary.centre[target + 1] - summary.centre[target]) / self.fit.solution.target_scale
        covariance = (total + spread + bias**2 - (self.target - self.predicted).square) / 2
        is_null = abs(covariance) < 3.5 * np.sqrt(total * spread / summary.count)
        return bool(spread > 0.05 * total and is_null and self.predicted.outside @ self.predicted.outside > spread / 2)

    def is_signal_widespread(self) -> bool:
        """Whether a linear fit improves the rows that it leaves out, and not just a few wild ones."""
        solution, scale = self.fit.solution, self.fit.solution.scaling.scale[self.fit.design.target_at :]
        total, squares = self.fit.scan(partial(_gains, solution.whitener.T @ solution.along[:, 1], scale[1] / scale[0]))
        return bool(total > 2 * np.sqrt(squares))

    def lacks_intercept(self) -> bool:
        solution, design = self.fit.solution, self.fit.design
        if not design.intercept or design.absorbed or (self.fit.model and self.fit.model.intercept):
            return False
        offsets = solution.scaling.centre / solution.scaling.scale
        mean = offsets[design.target_at]
        matrix = np.vstack([offsets[: design.features] * solution.scaling.varies[: design.features], solution.factor])
        fitted = _project(matrix, np.append(mean, self.target.features))
        return self.matches(Vector(fitted[:1] - mean, fitted[1:], 0 * self.target.outside))

    def dropped(self) -> list[str]:
        """The columns whose slopes in the predictions are nil, if the fit without them gives the predictions."""
        solution = self.fit.solution
        slopes = solution.whitener.T @ self.predicted.features
        leak = self.tolerance + NEAR * self.distance(self.target.projected)
        nil = abs(slopes) <= leak * np.sqrt(np.diag(solution.inverse))
        if not self.matches(self.fitted(_project(solution.factor[:, ~nil], self.target.features)), 3 * NEAR):
            return []
        return self.fit.design.sources_of(np.flatnonzero(nil & solution.scaling.varies[: solution.features]))

    def cut_off(self) -> list[str]:
        """The columns of the weakest directions as stored, if a solver that drops those gives the predictions."""
        if self.fit.design.absorbed:
            return []
        highest = highest_cutoff(self.fit.summary.count, self.fit.design)
        for standardised, centres in (False, True), (False, False), (True, True):
            replay = Replayer(self.fit.solution, standardised).nearest(self.predicted.features, centres, highest)
            if replay and self.matches(Vector(self.predicted.levels, replay.along, 0 * self.target.outside), 0.02):
                return self.fit.design.sources_of(replay.lost)
        return []

    def correlated(self) -> list[str]:
        """The columns that the residuals follow most, unless they mostly miss the mean."""
        residual = self.target - self.predicted
        cosines = abs(self.fit.solution.factor.T @ residual.features)
        levels = float(np.linalg.norm(residual.levels))
        chosen = cosines > max(self.tolerance, 0.5 * cosines.max(initial=0), 0.5 * levels)
        columns = self.fit.design.sources_of(column for column in np.argsort(-cosines) if chosen[column])
        scaling, target = self.fit.solution.scaling, self.fit.design.target_at
        if scaling.level_means is None or levels <= max(self.tolerance, cosines.max(initial=0)):
            return columns
        means = scaling.level_means[target:] * scaling.scale[target:, None]
        return [*self.fit.design.effects_behind(means[0] - means[1]), *columns]


def _gains(slopes: Floats, stretch: float, rows: Rows) -> tuple[float, float]:
    """By row, the fall in squared error when the other rows' fit corrects the predictions: Σ and Σ of squares."""
    features = rows.design.features
    error = (rows.block.values[features] - rows.block.values[features + 1]) / rows.solution.target_scale
    left = rows.standard_residual - stretch * (rows.standard[features + 1] - slopes @ rows.standard[:features])
    gains = np.where(rows.leverage < 1, error**2 - (left / (1 - rows.leverage)) ** 2, 0) * rows.weights
    return float(gains.sum()), float(gains @ gains)


def _project(matrix: Floats, vector: Floats) -> Floats:
    return np.asarray(matrix @ np.linalg.lstsq(matrix, vector, rcond=None)[0])
