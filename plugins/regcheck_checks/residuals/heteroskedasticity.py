from collections.abc import Iterator

from regcheck import Finding, Fit, ResidualSums
from regcheck_checks._words import listing, p_value
from regcheck_checks.residuals._residuals import SIGNIFICANT, ResidualCheck, is_two_valued, residual_picture
from regcheck_checks.residuals._variance import spelled, variance_laws


class Heteroskedasticity(ResidualCheck):
    """The spread of the residuals changes with the features.

    A note when Koenker's Breusch–Pagan test gives p < 0.001, and the variance that the features predict varies by
    `min-effect` of its mean. The finding proposes weights: a product of up to three factors, each a power or an
    exponential of a column or of the `fitted` values, or a value for each level of a category. `data.weights`
    holds the formula, as `DataFrame.eval` reads it.

    **Why it matters.** The coefficients stay unbiased, but the usual standard errors are wrong and the fit is
    noisier than it needs to be.

    **Example.** `the spread of the residuals grows with income`, with `weights = income ** -2`

    **Fix.** Fit with those weights and pass them as `--weights`, or use robust (HC3) standard errors.

    **Reference.** Koenker (1981), A note on studentizing a test for heteroscedasticity.
    """

    name = "heteroskedasticity"
    min_effect: float = 0.4

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        test = sums.breusch_pagan(fit.solution)
        if not (test.p < SIGNIFICANT and test.effect >= self.min_effect) or is_two_valued(fit):
            return
        laws = variance_laws(fit)
        changes: dict[str | None, str] = {}
        for law in laws:
            change = "differs by" if law.column in fit.design.codings else "grows with" if law.rises else "shrinks with"
            changes.setdefault(law.column, f"{change} {law.column or 'the fitted value'}")
        present = [spelled(fit.design.roles.weights.name)] if fit.design.roles.weights else []
        weights = " * ".join([*present, *(law.weights or "1" for law in laws)])
        yield self.finding(
            "note",
            f"the spread of the residuals {listing(changes.values())} (Breusch–Pagan {p_value(test.p)})",
            f"The usual standard errors are wrong. Use robust ones, or fit with weights = {weights}",
            columns=[column or str(fit.design.target) for column in changes],
            data={"p": test.p, "effect": test.effect, "weights": weights},
            pictures=[residual_picture(fit, laws[0].column)],
        )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "heavy-tails"
