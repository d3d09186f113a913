from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from regcheck import Check, Finding, Fit, Solution, counted
from regcheck_checks._words import r_squared
from regcheck_checks.audits._audit import own_model, reported_r2
from regcheck_checks.columns._severity import TREES

NOTICEABLE, LARGE = 0.1, 0.3  # differences of R²
CROWDED = 2.5  # rows for each coefficient


class R2Inflated(Check):
    """The R² of this table would flatter the model.

    - `no-residual-df` (error): the rank equals the number of rows, so any target is fitted perfectly; or there are
      more columns than rows. The rules that would only repeat this are skipped.
    - `few-rows`: R² is 0.1 above the adjusted R² (note), or 0.3 above and more than twice it, with at most 2.5
      rows for each coefficient (warning). The finding gives the leave-one-out R² too.
    - `uncentred`: with no constant in the model, R and statsmodels measure the target from zero. A note when that
      adds 0.1; a warning when it adds 0.3, or when it is the figure in `--reported-r2` or the model's own.

    With `--ridge`, or a `model=` that is not least squares on these rows, the first two are notes. With a
    `--family` only the first applies, and with `--learner trees` it is a note.

    **Why it matters.** The figure promises a fit that new rows will not show.

    **Example.** `8 rows cannot check 12 design columns: any target would be fitted perfectly`

    **Fix.** Collect more rows, use fewer features or ridge, and report a cross-validated or a centred R².
    """

    name = "r2-inflated"
    needs = ("target",)
    as_stored = True

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.split:
            return "a test split is not fitted on"
        if _is_saturated(fit.linear.solution):
            return None
        if fit.options.learner == "trees":
            return TREES
        return (
            f"R² is for least squares, and the family is {fit.family.name}" if fit.family else super().skip_reason(fit)
        )

    def judge(self, fit: Fit) -> Iterator[Finding]:
        solution, rows = fit.linear.solution, counted(fit.summary.count, "row")
        is_other_model = fit.model is not None and (fit.model.penalised or not own_model(fit))
        penalised = fit.options.ridge not in (None, 0) or fit.options.learner == "trees" or is_other_model
        if _is_saturated(solution):
            columns = counted(fit.design.width, "design column")
            reason, effect = "any target would be fitted perfectly", "Least squares gives R² = 1 even for noise."
            if solution.residual_df:
                reason, effect = f"their rank is only {solution.rank:,}", "The fit cannot tell their effects apart."
            yield self.finding(
                "note" if penalised else "error",
                f"{rows} cannot check {columns}: {reason}",
                f"{effect} Collect more rows, use fewer features, or fit ridge.",
                cause="no-residual-df",
            )
            return
        if (gap := fit.r2 - fit.adjusted_r2) >= NOTICEABLE:
            held_out = 1 - fit.scan(attrgetter("press")) / solution.count / fit.total
            also = f" and {r_squared(held_out)} on rows left out one at a time" if np.isfinite(held_out) else ""
            is_large = gap >= LARGE and fit.r2 > 2 * fit.adjusted_r2 and solution.count <= CROWDED * solution.rank
            yield self.finding(
                "warning" if is_large and not (penalised or fit.options.holdout) else "note",
                f"R² is {r_squared(fit.r2)}, but {r_squared(fit.adjusted_r2)} when adjusted{also}",
                f"{rows} are few for {solution.rank} coefficients, so the fit follows noise. "
                "Use fewer features, or ridge.",
                cause="few-rows",
                data={"r2": fit.r2, "adjusted_r2": fit.adjusted_r2, "leave_one_out_r2": held_out},
            )
        centred = 1 - solution.unexplained / fit.centred_total
        if not fit.spans_constant and fit.r2 - centred >= NOTICEABLE:
            reported = reported_r2(fit)
            is_reported = reported and abs(float(reported) - fit.r2) < abs(float(reported) - centred)
            is_likely = not (reported or fit.model) and fit.r2 - centred >= LARGE
            yield self.finding(
                "warning" if is_reported or is_likely else "note",
                f"without an intercept R² is {r_squared(fit.r2)} from zero, but {r_squared(centred)} from the mean",
                "R and statsmodels report the first, which counts the target's mean as explained. "
                "Report the second, or add the constant.",
                cause="uncentred",
                data={"r2": fit.r2, "centred_r2": centred},
            )


def _is_saturated(solution: Solution) -> bool:
    return not solution.residual_df or solution.is_wide
