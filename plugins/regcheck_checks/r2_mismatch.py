from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from regcheck import Check, Finding, Fit, Rows
from regcheck.algebra.predictions import Vector, rounding_of
from regcheck.algebra.summary import Summary

FINEST = 1e-6  # float32 arithmetic blurs the digits past this
FORMULAS = {
    "adjusted": "is the adjusted R²",
    "ddof": "divides one sum of squares by n and the other by n − 1",
    "adjusted-by-columns": "is an adjusted R² with degrees of freedom from the column count, not the rank",
    "swapped": "has the target and the predictions swapped",
    "squared-correlation": "is the squared correlation, which forgives bias and scale",
    "uncentred": "measures the target from zero, not from its mean",
    "sum-vs-mean": "sets a sum of squares against a mean square",
    "weighting": "does not apply the weights to both sums of squares",
}


@dataclass(frozen=True)
class Squares:
    """Mean squares, in the units of the standardised target."""

    error: float
    total: float  # about the target's mean
    raw: float  # of the target, about zero
    predicted: float  # the predictions' variance
    bias: float  # the squared difference of the two means

    @classmethod
    def of(cls, fit: Fit) -> "Squares":
        solution, features = fit.solution, fit.design.features
        target = Vector.of(solution, 0)
        predicted = Vector.of(solution, 1) if fit.options.predictions else target.projected
        if fit.penalty and not fit.options.predictions:
            predicted = Vector(target.levels, fit.ridge.along(fit.penalty), predicted.outside)
        mean = fit.summary.centre[features] / solution.target_scale
        error, total = (target - predicted).square, fit.centred_total
        if fit.options.predictions:
            variance = (fit.summary.spread[features + 1] / solution.target_scale) ** 2
            bias = (fit.summary.centre[features + 1] / solution.target_scale - mean) ** 2
        elif fit.design.intercept:
            variance, bias = predicted.square, 0.0
        else:
            fitted_mean = (
                (fit.summary.centre / solution.scaling.scale)[:features] @ solution.whitener.T @ predicted.features
            )
            variance, bias = predicted.square - fitted_mean**2, (fitted_mean - mean) ** 2
        return cls(error, total, total + mean**2, variance, bias)

    @property
    def r2(self) -> float:
        return 1 - self.error / self.total

    @property
    def covariance(self) -> float:
        return (self.total + self.predicted + self.bias - self.error) / 2


class R2Mismatch(Check):
    """The reported R² is not the R² of the predictions, or else of the fit.

    `--reported-r2` is compared at the digits that it gives. The rule then tries the usual wrong formulas, and
    names the one that matches as the `cause`: `ddof`, `sum-vs-mean`, `swapped`, `squared-correlation`,
    `uncentred`, `adjusted` (only a note), `adjusted-by-columns`, `weighting`, or `unknown`. For a model with no
    constant, both the centred and the uncentred R² pass here; `r2-inflated` judges the second.

    **Why it matters.** The figure that people act on is wrong, usually in the model's favour.

    **Example.** `the reported R² 0.6033 should be 0.5824: it divides one sum of squares by n and the other by n − 1`

    **Fix.** Use 1 − Σ(y − ŷ)² / Σ(y − ȳ)², as `sklearn.metrics.r2_score(y, predictions)` does.

    **Reference.** Kvålseth (1985), Cautionary note about R².
    """

    name = "r2-mismatch"
    needs = ("target", "reported_r2")
    as_stored = True
    needs_spare_rows = True

    def skip_reason(self, fit: Fit) -> str | None:
        return super().skip_reason(fit) or ("the target is constant" if np.isnan(fit.centred_total) else None)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        text, squares = str(fit.options.reported_r2), Squares.of(fit)
        reported, digits = float(text), max(0, -int(Decimal(text).as_tuple().exponent))
        digits = max(digits, 2) if reported in (0, 1) else digits  # as Python prints a perfect or a null score
        tolerance = max(10.0**-digits / 2, FINEST) + 1e-12
        if fit.options.predictions:
            rounding = rounding_of(fit.sample.values[fit.design.features + 1]) / fit.solution.target_scale
            tolerance += rounding * (rounding + 4 * np.sqrt(squares.error / fit.summary.count)) / squares.total
        right = 1 - squares.error / fit.total
        if min(abs(reported - right), abs(reported - squares.r2)) <= tolerance:
            return
        candidates = _wrong_formulas(fit, squares)
        cause = next(
            (cause for cause, value in candidates if abs(value - reported) <= tolerance * max(1, abs(value))), "unknown"
        )
        shown = f"{right:.{min(max(digits, 2), 8)}f}"
        message = f"the reported R² {text} should be {shown}" + (f": it {FORMULAS[cause]}" if cause in FORMULAS else "")
        remedy = "Use 1 − Σ(y − ŷ)² / Σ(y − ȳ)²."
        if cause == "adjusted":
            message, remedy = (
                f"the reported R² {text} is the adjusted R²; the plain one is {shown}",
                "Say which one you report.",
            )
        elif cause == "adjusted-by-columns":
            remedy = f"With rank {fit.solution.rank} of {fit.design.width}, the adjusted R² is {candidates[0][1]:.{max(digits, 2)}f}."
        elif cause == "unknown":
            remedy = "No usual wrong formula gives it: check that it comes from these rows and columns."
        if abs(squares.total - squares.predicted - squares.bias - squares.error) > max(tolerance, 1e-4) * squares.total:
            remedy += " Here SST ≠ SSR + SSE, so formulas that agree for least squares with an intercept do not."
        severity = "note" if cause == "adjusted" else "error"
        yield self.finding(
            severity,
            message,
            remedy,
            columns=[str(fit.design.target)],
            cause=cause,
            data={"reported": reported, "r2": right},
        )


def _wrong_formulas(fit: Fit, squares: Squares) -> list[tuple[str, float]]:
    count, lost = fit.summary.count, np.float64(squares.error) / squares.total
    adjustable = squares.error / fit.total * (count - fit.spans_constant)
    found = [
        ("adjusted", 1 - adjustable / fit.solution.residual_df),
        ("ddof", 1 - lost * (count - 1) / count),
        ("ddof", 1 - lost * count / (count - 1)),
        ("adjusted-by-columns", 1 - adjustable / np.float64(count - fit.design.width)),
        ("swapped", 1 - squares.error / np.float64(squares.predicted)),
        ("squared-correlation", squares.covariance**2 / squares.total / np.float64(squares.predicted)),
        ("uncentred", 1 - squares.error / squares.raw),
    ]
    if fit.options.weights:
        summary = fit.scan(_unweighted)
        plain_error, variances = summary.centre[0] ** 2 + summary.spread[0] ** 2, summary.spread**2
        found += [("weighting", 1 - plain_error / variances[1]), ("weighting", 1 - plain_error / squares.total)]
        found += [("weighting", 1 - squares.error / variance) for variance in variances[1:]]
    return found + [("sum-vs-mean", 1 - lost * factor) for factor in (count, count - 1, 1 / count, 1 / (count - 1))]


def _unweighted(rows: Rows) -> Summary:
    """Of the residual, the target, and the target times the root of its weight."""
    outcomes = rows.block.values[rows.design.features :]
    residual = outcomes[0] - outcomes[1] if len(outcomes) > 1 else rows.residual
    return Summary.of(
        np.array([residual, outcomes[0], outcomes[0] * np.sqrt(rows.weights)]) / rows.solution.target_scale
    )
