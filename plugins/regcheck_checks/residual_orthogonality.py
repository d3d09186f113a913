from collections.abc import Iterator

import numpy as np

from regcheck import Check, Finding, Fit
from regcheck.algebra.distributions import f_tail
from regcheck.algebra.predictions import Vector, rounding_of
from regcheck_checks._words import listing, number, p_value, r_squared, share

SOLVER_NOISE = 1e-6  # of the target's spread; float32 arithmetic leaves about this much
HOLDOUT_CHANCE, HOLDOUT_SHARE, NOTICEABLE = 1e-4, 0.1, 0.01


class ResidualOrthogonality(Check):
    """The predictions are not the projection of the target onto the features.

    Least-squares residuals are orthogonal to every feature, and Py = ŷ. The rule holds `--predictions` to that,
    beyond their own rounding; with `--ridge`, to the ridge normal equation Xᵀe = λβ. It is an error when R² is
    lower by `min-r2-loss` (for undeclared ridge, by 0.01). The `cause` is `misaligned` (the right values in the
    wrong rows), `dropped-columns`, `no-intercept`, `ridge` (with its λ) or `unknown`.

    With `--holdout` or `--against`, for predictions out of sample or from any other kind of model, it warns
    only when the features explain a tenth of the residual variance, significantly, and 0.01 of R².

    **Why it matters.** The model is not the fit that it is taken for, and a better one is there to be had.

    **Example.** `predicted holds the fitted values in the wrong rows`

    **Fix.** Follow the cause: join by key, standardise the columns, or fit the intercept.
    """

    name = "residual-orthogonality"
    needs = ("target", "predictions")
    as_stored = True
    needs_spare_rows = True
    min_r2_loss: float = 0.001

    def skip_reason(self, fit: Fit) -> str | None:
        return super().skip_reason(fit) or ("the target is constant" if np.isnan(fit.total) else None)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        audit = Audit(fit)
        yield from self._leftover_signal(audit) if fit.options.holdout or fit.split else self._projection(audit)

    def _projection(self, audit: "Audit") -> Iterator[Finding]:
        fit, name = audit.fit, audit.name
        expected = audit.target.projected if fit.penalty is None else audit.ridge(fit.penalty)
        if audit.matches(expected):
            return
        right, actual = audit.r2(expected), audit.r2(audit.predicted)
        cause, message, remedy, columns, data = "unknown", "", "", audit.correlated(), {}
        if audit.is_reordering_of(expected):
            cause, message, columns = "misaligned", f"{name} holds the fitted values in the wrong rows", [name]
            remedy = "Join the predictions to the table by key; look for a sort, a shuffle or a dropped index."
        elif audit.lacks_intercept():
            cause, message, columns = "no-intercept", f"{name} is the fit without an intercept", [name]
            remedy = "Add the constant (statsmodels does not), or pass --no-intercept."
        elif dropped := audit.dropped():
            cause, message, columns = "dropped-columns", f"{name} is the fit without {listing(dropped)}", dropped
            remedy = "If that is not meant, the solver may have cut them off: standardise the columns."
        elif not fit.design.absorbed and audit.matches(
            audit.ridge(penalty := fit.ridge.nearest(audit.predicted.features))
        ):
            cause, message, columns = "ridge", f"{name} is a ridge fit with λ = {number(penalty)}", [name]
            remedy, data = f"If that is meant, pass --ridge {penalty:.6g}.", {"lambda": penalty}
        else:
            message = f"the residuals of {name} are not orthogonal to {listing(columns)}" if columns else ""
            message = f"{name} is not the ridge fit with λ = {number(fit.penalty)}" if fit.penalty else message
            message = message or f"{name} is not the projection of {fit.design.target} onto the features"
            remedy = "If they come from other rows or from another kind of model, pass --holdout."
        costs = right - actual >= (max(NOTICEABLE, self.min_r2_loss) if cause == "ridge" else self.min_r2_loss)
        differs = cause == "unknown" and (audit.predicted - expected).square >= NOTICEABLE * fit.total
        yield self.finding(
            "error" if costs else "warning" if differs else "note",
            message,
            f"Its R² is {_r2s(actual, right)}. {remedy}",
            columns=columns or [name],
            cause=cause,
            data={"r2": actual, "r2_of_fit": right} | data,
        )

    def _leftover_signal(self, audit: "Audit") -> Iterator[Finding]:
        fit, solution = audit.fit, audit.fit.solution
        residual = audit.target - audit.predicted
        signal, noise = residual.projected.square, float(residual.outside @ residual.outside)
        by_chance = noise / solution.residual_df * solution.rank
        p = f_tail(signal / max(by_chance, 1e-300), solution.rank, solution.residual_df)
        gain = signal - by_chance
        if p < HOLDOUT_CHANCE and gain >= HOLDOUT_SHARE * residual.square and gain >= NOTICEABLE * fit.total:
            columns, unrelated = audit.correlated(), audit.is_unrelated()
            message = (
                f"the residuals of {audit.name} still follow {listing(columns)}"
                if columns
                else f"{audit.name} is biased"
            )
            remedy = "Look for a feature that the model lacks, or for a shift since training."
            yield self.finding(
                "warning",
                f"{audit.name} is unrelated to {fit.design.target}, as if in the wrong rows" if unrelated else message,
                f"A linear fit explains {share(gain / residual.square)} of the residuals ({p_value(p)}). "
                + ("Join the predictions to the table by key." if unrelated else remedy),
                columns=[audit.name] if unrelated or not columns else columns,
                cause="misaligned" if unrelated else "unknown",
                data={"r2": audit.r2(audit.predicted), "r2_gain": gain / fit.total, "p": p},
            )


class Audit:
    """The geometry of the target, the predictions and the design."""

    def __init__(self, fit: Fit) -> None:
        solution, column = fit.solution, fit.design.features + 1
        self.fit, self.name = fit, fit.design.labels[column]
        self.target, self.predicted = Vector.of(solution, 0), Vector.of(solution, 1)
        self.tolerance = rounding_of(fit.sample.values[column]) / solution.target_scale + SOLVER_NOISE

    def r2(self, predicted: Vector) -> float:
        return 1 - (self.target - predicted).square / self.fit.total

    def matches(self, expected: Vector) -> bool:
        return (self.predicted - expected).square <= self.tolerance**2

    def ridge(self, penalty: float) -> Vector:
        return Vector(self.target.levels, self.fit.ridge.along(penalty), 0 * self.target.outside)

    def is_reordering_of(self, expected: Vector) -> bool:
        """The same mean and variance, but outside the span. Weights move with the rows, so they blur both."""
        slack = 4 * self.tolerance + (self.fit.sample.weights is not None) * 3 / np.sqrt(self.fit.summary.count)
        same_length = abs(np.sqrt(self.predicted.square) - np.sqrt(expected.square)) <= slack
        same_mean = self.fit.design.absorbed or abs(self.predicted.levels - expected.levels).sum() <= slack
        return bool(
            same_length
            and same_mean
            and (self.predicted - expected).square > 4 * slack**2
            and not self.matches(self.predicted.projected)
        )

    def is_unrelated(self) -> bool:
        spread = self.predicted.square - self.predicted.levels @ self.predicted.levels
        return bool(spread > 0.05 and abs(self.target @ self.predicted) < 3 * np.sqrt(spread / self.fit.summary.count))

    def lacks_intercept(self) -> bool:
        solution, design = self.fit.solution, self.fit.design
        if not design.intercept or design.absorbed:
            return False
        offsets = solution.scaling.centre / solution.scaling.scale
        mean = offsets[design.features]
        matrix = np.vstack([offsets[: design.features] * solution.scaling.varies[: design.features], solution.factor])
        fitted = matrix @ np.linalg.lstsq(matrix, np.append(mean, self.target.features), rcond=None)[0]
        return self.matches(Vector(fitted[:1] - mean, fitted[1:], 0 * self.target.outside))

    def dropped(self) -> list[str]:
        """The columns whose slopes in the predictions are nil, if the fit without them gives the predictions."""
        solution = self.fit.solution
        slopes = solution.whitener.T @ self.predicted.features
        leak = self.tolerance + 1e-3 * np.linalg.norm(self.predicted.features - self.target.features)  # past a cut-off
        nil = abs(slopes) <= leak * np.sqrt(np.diag(solution.inverse))
        kept = solution.factor[:, ~nil]
        fitted = kept @ np.linalg.lstsq(kept, self.target.features, rcond=None)[0]
        near = (self.predicted - Vector(self.target.levels, fitted, 0 * self.target.outside)).square <= (3 * leak) ** 2
        return (
            self.fit.design.sources_of(np.flatnonzero(nil & solution.scaling.varies[: solution.features]))
            if near
            else []
        )

    def correlated(self) -> list[str]:
        """The columns that the residuals follow most."""
        cosines = abs(self.fit.solution.factor.T @ (self.target - self.predicted).features)
        chosen = cosines > max(self.tolerance, 0.5 * cosines.max(initial=0))
        return self.fit.design.sources_of(column for column in np.argsort(-cosines) if chosen[column])


def _r2s(actual: float, right: float) -> str:
    digits = int(np.clip(1 - np.floor(np.log10(abs(actual - right) + 1e-300)), 2, 6))
    return (
        f"{actual:.{digits}f} where the fit gives {right:.{digits}f}" if abs(actual) < 1000 else f"{r_squared(actual)}"
    )
