from collections.abc import Iterator
from itertools import combinations

import numpy as np

from regcheck import Finding, Fit, ResidualSums
from regcheck_checks._words import p_value, share
from regcheck_checks.residuals._residuals import SIGNIFICANT, ResidualCheck, is_two_valued, residual_picture
from regcheck_checks.residuals._trials import Trials, trials

WIDEST = 200  # features; past this, the sample cannot say which one bends
AS_WELL = 0.7  # of what the powers of the fit explain; a column whose square does as much is the one that bends
PLAIN = 0.9  # of the residual variance; the ends of such a bend pull on a line through no fault of their own
STRONGEST = 5  # features, whose products are tried
HELPS = 0.98  # of the present error; the best of several useless remedies seldom leaves less


class Nonlinearity(ResidualCheck):
    """The residuals curve with the fitted values.

    A note when Ramsey's RESET test, with powers 2 and 3 of the fit, gives p < 0.001 and those powers explain
    `min-share` of the residual variance. It names a column when that column's square would do as well. Under a
    family it tests the link. Squares, logarithms, products and the logarithm of the target are tried on the sample,
    and the one that most lowers the leave-one-out error is offered, as `data.remedy`, if it lowers it by 2%.

    **Why it matters.** The model is too high in some ranges and too low in others.

    **Example.** `the residuals curve with mmax: a bend explains 48% of their variance`

    **Fix.** Add a square, a spline or an interaction, or take the logarithm of the target.

    **Reference.** Ramsey (1969), Tests for specification errors in classical linear least-squares regression analysis.
    """

    name = "nonlinearity"
    min_share: float = 0.05
    fewest_spare_rows = 4  # the test is exact, and takes two

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        test, design = sums.reset(fit.solution), fit.design
        if test.p < SIGNIFICANT and test.effect >= self.min_share:
            column = _bent_column(fit, test.effect)
            best, error = min(_remedies(fit, trials(fit), column), key=lambda pair: pair[1], default=(None, 1))
            if is_two_valued(fit) and not fit.family:
                best, remedy = None, "The target has two values, so fit a logistic regression."
            elif error <= HELPS:
                remedy = f"{best}, which cuts the leave-one-out error by {share(1 - max(error, 1e-4))}."
            elif best:
                best, remedy = None, "No one square, logarithm or product predicts better, so compare a flexible model."
            else:
                remedy = "Compare a flexible model."
            yield self.finding(
                "note",
                f"the residuals curve with {column or 'the fitted value'}: "
                f"a bend explains {share(test.effect)} of their variance (RESET {p_value(test.p)})",
                f"The fit is too high in some ranges and too low in others. {remedy}",
                columns=[column or str(design.target)],
                data={"p": test.p, "share": test.effect, "remedy": best},
                pictures=[residual_picture(fit, column)],
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        is_an_end = other.rule in ("influential-rows", "target-outlier") and other.severity == "note"
        return other.rule == "heavy-tails" or (is_an_end and mine.data["share"] >= PLAIN)


def _remedies(fit: Fit, tried: Trials | None, bent: str | None) -> Iterator[tuple[str, float]]:
    """Each with its error as a share of the present one."""
    if not tried:
        return
    design, cells = fit.design, fit.sample.values
    strongest = np.argsort(-abs(fit.solution.slopes))[:STRONGEST].tolist()
    standard = (cells[: design.features] - fit.summary.centre[: design.features, None]) / fit.summary.spread[
        : design.features, None
    ]
    for at in dict.fromkeys([*design.spans.get(bent or "", ())[:1], *strongest]):
        if not design.is_dummy[at] and np.isfinite(standard[at]).all():
            yield f"Add the square of {design.labels[at]}", tried.adding(standard[at] ** 2)
            if fit.summary.low[at] > 0:
                yield f"Add log({design.labels[at]})", tried.adding(np.log(cells[at]))
    for one, other in combinations(sorted(strongest), 2):
        if np.isfinite(product := standard[one] * standard[other]).all():
            yield f"Add the product of {design.labels[one]} and {design.labels[other]}", tried.adding(product)
    if tried.in_logarithms:
        yield f"Model log({design.target})", tried.in_logarithms[0]


def _bent_column(fit: Fit, effect: float) -> str | None:
    rows, features = fit.sample_rows, fit.design.features
    if not 0 < features <= WIDEST:
        return None
    root = np.sqrt(rows.weights)
    squares = rows.standard[:features] ** 2 * root
    basis = np.linalg.qr(np.vstack([rows.whitened * root, root]).T)[0]
    new = squares - squares @ basis @ basis.T
    lengths = np.einsum("ij,ij->i", new, new)
    shares = np.where(lengths > 1e-8 * len(rows), (new @ rows.scaled_residual) ** 2 / lengths, 0) / np.sum(
        rows.scaled_residual**2
    )
    return fit.design.sources[shares.argmax()] if shares.max() >= AS_WELL * effect else None
