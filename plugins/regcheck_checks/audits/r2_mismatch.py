from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from regcheck import Check, Finding, Fit, Rows, Summary, record
from regcheck_checks.audits._audit import own_model, reads_every_feature, reported_r2
from regcheck_checks.audits._predictions import Vector, rounding_of

FINEST = 1e-6  # float32 arithmetic blurs the digits past this
FORMULAS = {
    "adjusted": "is the adjusted R²",
    "ddof": "divides one sum of squares by n and the other by n − 1",
    "adjusted-by-columns": "is an adjusted R² with degrees of freedom from a count of columns, not the rank",
    "swapped": "has the target and the predictions swapped",
    "squared-correlation": "is the squared correlation, which forgives bias and scale",
    "uncentred": "measures the target from zero, not from its mean",
    "sum-vs-mean": "sets a sum of squares against a mean square",
    "weighting": "does not apply the weights to both sums of squares",
}


@record
class Squares:
    """Mean squares, in the units of the standardised target."""

    error: float
    total: float  # about the target's mean
    mean: float  # of the target; not squared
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
        return cls(error, total, mean, variance, bias)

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
    constant, both the centred and the uncentred R² pass here; `r2-inflated` judges the second. A statsmodels
    result given as `model=` is held to its own R² and residual degrees of freedom. Under a `--family`, or with an
    offset, the rule is skipped.

    **Why it matters.** The figure that people act on is wrong, usually in the model's favour.

    **Example.** `the reported R² 0.6033 should be 0.5824: it divides one sum of squares by n and the other by n − 1`

    **Fix.** Use 1 − Σ(y − ŷ)² / Σ(y − ȳ)², as `sklearn.metrics.r2_score(y, predictions)` does.

    **Reference.** Kvålseth (1985), Cautionary note about R².
    """

    name = "r2-mismatch"
    needs = ("target",)
    as_stored = True

    def skip_reason(self, fit: Fit) -> str | None:
        if not reported_r2(fit):
            return f"needs {'' if fit.design.target else '--target and '}--reported-r2"
        if fit.family:
            return f"a {fit.family.name} model has several pseudo-R², and no one right figure"
        if "offset(" in (fit.options.formula or ""):
            return "with an offset, tools differ on what R² is"
        if fit.options.learner == "trees" and not fit.options.predictions:
            return "the R² of trees needs --predictions"
        if (fit.options.holdout or fit.split) and not fit.options.predictions:
            return "an R² out of sample needs --predictions"
        if not (fit.solution.residual_df or fit.options.predictions or fit.penalty):
            return "the fit has no residual degrees of freedom"
        return "the target is constant" if np.isnan(fit.centred_total) else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        yield from self._degrees_of_freedom(fit)
        text, squares = str(reported_r2(fit)), Squares.of(fit)
        reported, digits = float(text), max(0, -int(Decimal(text).as_tuple().exponent))
        digits = max(digits, 2) if reported in (0, 1) else digits  # as Python prints a perfect or a null score
        tolerance = max(10.0**-digits / 2, FINEST) + 1e-12
        if fit.options.predictions:
            rounding = rounding_of(fit.sample.values[fit.design.target_at + 1]) / fit.solution.target_scale
            tolerance += rounding * (rounding + 4 * np.sqrt(squares.error / fit.summary.count)) / squares.total
        right = 1 - squares.error / fit.total
        if min(abs(reported - right), abs(reported - squares.r2)) <= tolerance:
            return
        candidates = _wrong_formulas(fit, squares)
        matches = [
            (max(abs(value - reported), 10.0**-digits / 2 + 1e-12), order, cause)
            for order, (cause, value) in enumerate(candidates)
            if np.isfinite(value) and abs(value - reported) <= tolerance * max(1, abs(value))
        ]
        cause, digits = min(matches)[2] if matches else "unknown", min(max(digits, 2), 8)
        message = f"the reported R² {text} should be {right:.{digits}f}"
        message += f": it {FORMULAS[cause]}" if matches else ""
        remedy = "Use 1 − Σ(y − ŷ)² / Σ(y − ȳ)²."
        if cause == "adjusted":
            message = f"the reported R² {text} is the adjusted R²; the plain one is {right:.{digits}f}"
            remedy = "Say which one you report."
        elif cause == "adjusted-by-columns":
            rank = f"{fit.solution.rank} of {fit.design.width}"
            remedy = f"With rank {rank}, the adjusted R² is {candidates[0][1]:.{digits}f}."
        elif cause == "unknown":
            remedy = "No usual wrong formula gives it: check that it comes from these rows and columns."
        if abs(squares.total - squares.predicted - squares.bias - squares.error) > max(tolerance, 1e-4) * squares.total:
            remedy += " Here SST ≠ SSR + SSE, so formulas that agree for least squares with an intercept do not."
        yield self.finding(
            "note" if cause == "adjusted" else "error",
            message,
            remedy,
            columns=[str(fit.design.target)],
            cause=cause,
            data={"reported": reported, "r2": right},
        )

    def _degrees_of_freedom(self, fit: Fit) -> Iterator[Finding]:
        """A wrong rank is for trace-rank to report, which leaves a wrong count of rows."""
        model, right = own_model(fit), fit.solution.residual_df
        if not (model and model.residual_df and model.rank == fit.solution.rank and reads_every_feature(model, fit)):
            return
        if model.residual_df != right:
            yield self.finding(
                "error" if abs((model.adjusted_r2 or 0) - fit.adjusted_r2) >= 0.001 else "warning",
                f"{model.name} counts {model.residual_df:,} residual degrees of freedom where there are {right:,}",
                "Rows of weight zero are no observations, so its standard errors are too small and its adjusted R² "
                f"should be {fit.adjusted_r2:.4f}. Drop those rows before fitting.",
                columns=[str(fit.options.weights or fit.design.target)],
                cause="ddof",
                identity="model",
                data={"reported": model.adjusted_r2, "adjusted_r2": fit.adjusted_r2},
            )


def _wrong_formulas(fit: Fit, squares: Squares) -> list[tuple[str, float]]:
    """The likelier and the more harmless first."""
    count, error = np.float64(fit.summary.count), np.float64(squares.error)
    lost, adjustable = error / squares.total, error / fit.total * (count - fit.spans_constant)
    found: list[tuple[str, float]] = [
        ("adjusted", 1 - adjustable / fit.solution.residual_df),
        ("ddof", 1 - lost * (count - 1) / count),
        ("ddof", 1 - lost * count / (count - 1)),
        ("adjusted-by-columns", 1 - adjustable / (count - fit.design.width)),
        ("swapped", 1 - error / squares.predicted),
        ("squared-correlation", squares.covariance**2 / squares.total / np.float64(squares.predicted)),
        ("uncentred", 1 - error / (squares.total + squares.mean**2)),
    ]
    if fit.options.weights:
        summary = fit.scan(_unweighted)
        plain_error, variances = summary.centre[0] ** 2 + summary.spread[0] ** 2, summary.spread**2
        about_plain_mean = squares.total + (summary.centre[1] - squares.mean) ** 2
        found += [("weighting", 1 - plain_error / total) for total in (variances[1], squares.total)]
        found += [("weighting", 1 - error / total) for total in (*variances[1:], about_plain_mean)]
        found += [("weighting", 1 - error * fit.solution.weight / count / variances[1])]
    found += [("sum-vs-mean", 1 - lost * factor) for factor in (count, count - 1, 1 / count, 1 / (count - 1))]
    miscounts = fit.design.width + 1, len(fit.design.roles.features) + 1  # the intercept twice; a category once
    return found + [("adjusted-by-columns", 1 - adjustable / (count - width)) for width in miscounts]


def _unweighted(rows: Rows) -> Summary:
    """Of the residual, the target, and the target times the root of its weight."""
    outcomes = rows.block.values[rows.design.target_at :]
    residual = outcomes[0] - outcomes[1] if len(outcomes) > 1 else rows.residual
    return Summary.of(
        np.array([residual, outcomes[0], outcomes[0] * np.sqrt(rows.weights)]) / rows.solution.target_scale
    )
