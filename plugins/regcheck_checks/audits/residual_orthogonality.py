from collections.abc import Iterator
from dataclasses import field

import numpy as np

from regcheck import Check, Finding, Fit, f_tail, record
from regcheck.pictures import Picture, against_fit
from regcheck_checks._words import listing, number, p_value, r_squared, share
from regcheck_checks.audits._audit import Audit, least_squares_model, own_model
from regcheck_checks.audits._likelihood import Deviances
from regcheck_checks.audits._predictions import Vector

HOLDOUT_CHANCE, HOLDOUT_SHARE = 1e-4, 0.1
NOTICEABLE, NEGLIGIBLE = 0.01, 1e-6  # of R²
CONVERGED = 1e-4  # of the null deviance; an iterative solver at its default tolerance comes this near
WILD = 1e50  # times the target's spread; the audit's squares would soon overflow
REJOIN = "Join the predictions to the table by key; look for a sort, a shuffle or a dropped index."
PICTURES = (Picture(against_fit, (1,)),)


@record
class Diagnosis:
    cause: str
    message: str
    remedy: str
    columns: list[str] = field(default_factory=list)
    data: dict[str, float] = field(default_factory=dict)


class ResidualOrthogonality(Check):
    """The predictions are not the projection of the target onto the features.

    Least-squares residuals are orthogonal to every feature, and Py = ŷ. The rule holds `--predictions` to that,
    beyond their own rounding; with `--ridge`, to the ridge normal equation Xᵀe = λβ, on the columns as stored or
    standardised. It is an error when R² is lower by `min-r2-loss` (for ridge with another λ, by 0.01). The `cause`
    is `misaligned` (the right values in the wrong rows), `dropped-columns`, `no-intercept`, `ridge` (with its λ)
    or `unknown`.

    Under a `--family` the predictions are probabilities or expected counts, and are held to the fit of greatest
    likelihood, with the share of the deviance explained for R². Log odds, logarithms and classes have the cause
    `scale`.

    With `--holdout`, `--against` or `--learner trees`, for predictions out of sample or from any other kind of
    model, it warns only when the features explain a tenth of the residual variance, significantly, and 0.01 of R².
    A Python `model=` that is not the fit of these rows is judged in that way too.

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
        return super().skip_reason(fit) or ("the target is constant" if np.isnan(fit.linear.total) else None)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        name, size = fit.design.labels[-1], np.maximum(-fit.summary.low[-1], fit.summary.high[-1])
        if size / fit.linear.solution.target_scale > WILD:
            message = f"{name} reaches {number(size)}, far beyond any value of {fit.design.target}"
            yield self.finding(
                "error",
                message,
                "The model has diverged or overflowed.",
                columns=[name],
                cause="unknown",
                pictures=PICTURES,
            )
            return
        audit = Audit(fit.linear)
        is_other_kind = not least_squares_model(fit) if fit.model else fit.options.learner == "trees"
        if fit.options.holdout or fit.split:
            yield from self._leftover_signal(audit)
        elif is_other_kind or (fit.options.ridge and (fit.family or fit.design.absorbed)):
            yield from self._leftover_signal(audit, may_shrink=True)
        elif not fit.model or own_model(fit):
            yield from self._likelihood(fit) if fit.family else self._projection(audit)
        elif found := list(self._leftover_signal(audit)):
            yield from found
        elif any(self._likelihood(fit)) if fit.family else not audit.matches(audit.expected()):
            yield self.finding(
                "note",
                f"{audit.name} was fitted on other rows, or with other weights",
                "So it is judged as on a test split. Pass holdout=True if that is meant, or else its weights.",
                columns=[audit.name],
                cause="unknown",
                pictures=PICTURES,
            )

    def _projection(self, audit: Audit) -> Iterator[Finding]:
        fit, expected = audit.fit, audit.expected()
        gap = audit.distance(expected) ** 2
        # Features that were rounded after the fit, or an iterative solver, leave a little more than rounding.
        if gap <= max(audit.tolerance**2, min(NEGLIGIBLE * fit.total, 1e-3 * fit.solution.unexplained)):
            return
        found = _diagnose(audit, expected)
        right, actual = audit.r2(expected), audit.r2(audit.predicted)
        severity = "error" if right - actual >= self.min_r2_loss else "note"
        if found.cause == "ridge" and (right - actual < NOTICEABLE or fit.options.ridge == "auto"):
            is_declared = fit.options.ridge not in (None, "auto") and gap >= NEGLIGIBLE * fit.total
            severity = "warning" if is_declared else "note"
        elif severity == "note" and (found.cause == "misaligned" or gap >= NOTICEABLE * fit.total):
            severity = "warning"
        yield self.finding(
            severity,
            found.message,
            f"{_compared(actual, right)} {found.remedy}",
            columns=found.columns or [audit.name],
            cause=found.cause,
            data={"r2": actual, "r2_of_fit": right} | found.data,
            pictures=PICTURES,
        )

    def _likelihood(self, fit: Fit) -> Iterator[Finding]:
        """With a canonical link the residuals are orthogonal to the features too, at the greatest likelihood."""
        assert fit.family
        name, found = fit.design.labels[-1], fit.scan(Deviances.of)
        if not found.impossible and found.gap <= CONVERGED * fit.null_deviance:
            return
        right, actual = fit.r2, 1 - found.deviance / fit.null_deviance
        cause, message = "unknown", f"{name} is not the {fit.family.name} fit of {fit.design.target}"
        remedy = "If they come from other rows, a penalty or another kind of model, pass --holdout."
        are_classes = found.extreme == fit.summary.count
        if are_classes or found.impossible or found.are_spread_like(2):
            wanted = "probabilities" if fit.family.name == "binomial" else "expected counts"
            held = "holds classes" if are_classes else "holds the linear predictor" if found.are_spread_like(2) else ""
            message = f"{name} {held}, not {wanted}" if held else f"{name} holds values that {wanted} cannot have"
            yield self.finding("error", message, f"Pass the {wanted}.", columns=[name], cause="scale", pictures=[])
            return
        if fit.model and not fit.model.converged:
            message = f"{name} stopped before it converged"
            remedy = "Standardise the columns, or allow more iterations."
        elif found.are_spread_like(1) and right - actual >= NOTICEABLE:
            cause, message = "misaligned", f"{name} holds the fitted values in the wrong rows"
            remedy = REJOIN
        yield self.finding(
            "error" if right - actual >= self.min_r2_loss else "note",
            message,
            f"It explains {actual:.4f} of the deviance where the fit explains {right:.4f}. {remedy}",
            columns=[name],
            cause=cause,
            data={"r2": actual, "r2_of_fit": right},
            pictures=[],
        )

    def _leftover_signal(self, audit: Audit, may_shrink: bool = False) -> Iterator[Finding]:
        """A model that `may_shrink`, as a lasso or a tree does, leaves some signal in its own rows by design."""
        fit, solution = audit.fit, audit.fit.solution
        residual = audit.target - audit.predicted
        signal, noise = residual.projected.square, float(residual.outside @ residual.outside)
        by_chance = noise / solution.residual_df * solution.rank
        if fit.split:  # the training fit's own error is linear in the features too
            by_chance *= 1 + solution.count / max(1, fit.split.training.solution.residual_df)
        p = f_tail(signal / max(by_chance, 1e-300), solution.rank, solution.residual_df)
        gain, r2 = signal - by_chance, audit.r2(audit.predicted)
        least = max(HOLDOUT_SHARE * residual.square, NOTICEABLE * fit.centred_total, audit.tolerance**2)
        if not (p < HOLDOUT_CHANCE and gain >= least and audit.is_signal_widespread()):
            return
        if audit.is_unrelated():
            message = f"{audit.name} is unrelated to {fit.design.target}, as if in the wrong rows"
            found = Diagnosis("misaligned", message, "Join the predictions to the table by key.")
        else:
            columns = audit.correlated()
            message = f"the residuals of {audit.name} still follow {listing(columns)}" if columns else _bias(audit)
            remedy = "Look for a feature that the model lacks, too strong a penalty, or a shift since training."
            found = Diagnosis("unknown", message, remedy, columns)
        yield self.finding(
            "note" if may_shrink and residual.square <= 1.01 * fit.centred_total else "warning",
            found.message,
            f"A linear fit explains {share(gain / residual.square)} of the residuals ({p_value(p)}). {found.remedy}",
            columns=found.columns or [audit.name],
            cause=found.cause,
            data={"r2": r2, "r2_gain": gain / fit.total, "p": p},
            pictures=PICTURES,
        )


def _diagnose(audit: Audit, expected: Vector) -> Diagnosis:
    fit, name = audit.fit, audit.name
    if fit.penalty and audit.matches(audit.target.projected):
        message = f"{name} is the least-squares fit, not ridge with λ = {number(fit.penalty)}"
        return Diagnosis("ridge", message, "Fit with the penalty, or leave out --ridge.", data={"lambda": 0.0})
    if audit.is_reordering_of(expected):
        return Diagnosis("misaligned", f"{name} holds the fitted values in the wrong rows", REJOIN)
    if audit.lacks_intercept():
        remedy = "Add the constant (statsmodels does not), or pass --no-intercept."
        return Diagnosis("no-intercept", f"{name} is the fit without an intercept", remedy)
    if dropped := audit.dropped():
        remedy = "If that is not meant, the solver may have cut them off: standardise the columns."
        return Diagnosis("dropped-columns", f"{name} is the fit without {listing(dropped)}", remedy, dropped)
    if dropped := audit.cut_off():
        message = f"{name} is the fit without a blend of {listing(dropped)}"
        remedy = "The solver has cut it off: standardise the columns, or drop one that the others nearly give."
        return Diagnosis("dropped-columns", message, remedy, dropped)
    if ridge := audit.penalty():
        penalty, standardised = ridge
        message = f"{name} is a ridge fit with λ = {number(penalty)}" + " on standardised columns" * standardised
        return Diagnosis("ridge", message, f"If that is meant, pass --ridge {penalty:.7g}.", data={"lambda": penalty})
    columns = audit.correlated()
    if fit.penalty:
        message = f"{name} is not the ridge fit with λ = {number(fit.penalty)}"
    elif columns:
        message = f"the residuals of {name} are not orthogonal to {listing(columns)}"
    elif audit.matches(Vector(audit.predicted.levels, expected.features, expected.outside)):
        message = _bias(audit)
    else:
        message = f"{name} is not the projection of {fit.design.target} onto the features"
    remedy = "If they come from other rows or from another kind of model, pass --holdout."
    if fit.model:
        remedy = "Check that it was fitted on this target, in this row order."
    elif fit.options.weights:
        remedy = f"Check that the fit used the weights. {remedy}"
    return Diagnosis("unknown", message, remedy, columns)


def _bias(audit: Audit) -> str:
    target, predicted = audit.fit.summary.centre[audit.fit.design.target_at :]
    return (
        f"{audit.name} is too {'high' if predicted > target else 'low'} by {number(abs(predicted - target))} on average"
    )


def _compared(actual: float, right: float) -> str:
    if abs(actual - right) < NEGLIGIBLE:
        return "That costs almost no R²."
    digits = int(np.clip(1 - np.floor(np.log10(abs(actual - right))), 2, 6))
    shown = f"{actual:.{digits}f}" if abs(actual) < 1000 else r_squared(actual)
    return f"Its R² is {shown} where the fit gives {right:.{digits}f}."
