from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, ResidualSums
from regcheck_checks._words import p_value, share
from regcheck_checks.residuals._residuals import SIGNIFICANT, ResidualCheck, is_two_valued, residual_picture

WIDEST = 200  # features; past this, the sample cannot say which one bends


class Nonlinearity(ResidualCheck):
    """The residuals curve with the fitted values.

    A note when Ramsey's RESET test, with powers 2 and 3 of the fit, gives p < 0.001 and those powers explain
    `min-share` of the residual variance. It names a column when that column's square would do as well.

    **Why it matters.** The model is too high in some ranges and too low in others.

    **Example.** `the residuals curve with mmax: a bend explains 48% of their variance`

    **Fix.** Add a square, a spline or an interaction, or take the logarithm of the target.

    **Reference.** Ramsey (1969), Tests for specification errors in classical linear least-squares regression analysis.
    """

    name = "nonlinearity"
    min_share: float = 0.05

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        test, design = sums.reset(fit.solution), fit.design
        if test.p < SIGNIFICANT and test.effect >= self.min_share:
            column = _bent_column(fit, test.effect)
            if is_two_valued(fit):
                remedy = "The target has two values, so fit a logistic regression."
            elif column:
                remedy = f"Add a square or a spline of {column}."
            elif fit.summary.low[design.target_at] > 0:
                remedy = f"Model log({design.target}), or add interactions."
            else:
                remedy = "Add squares or interactions."
            yield self.finding(
                "note",
                f"the residuals curve with {column or 'the fitted value'}: "
                f"a bend explains {share(test.effect)} of their variance (RESET {p_value(test.p)})",
                f"The fit is too high in some ranges and too low in others. {remedy}",
                columns=[column or str(design.target)],
                data={"p": test.p, "share": test.effect},
                pictures=[residual_picture(fit, column)],
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "heavy-tails"


def _bent_column(fit: Fit, effect: float) -> str | None:
    rows, features = fit.sample_rows, fit.design.features
    if features > WIDEST:
        return None
    root = np.sqrt(rows.weights)
    squares = rows.standard[:features] ** 2 * root
    basis = np.linalg.qr(np.vstack([rows.whitened * root, root]).T)[0]
    new = squares - squares @ basis @ basis.T
    lengths = np.einsum("ij,ij->i", new, new)
    shares = np.where(lengths > 1e-8 * len(rows), (new @ rows.scaled_residual) ** 2 / lengths, 0) / np.sum(
        rows.scaled_residual**2
    )
    return fit.design.sources[shares.argmax()] if shares.max() >= 0.7 * effect else None
