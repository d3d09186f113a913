from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, ResidualSums
from regcheck_checks._words import listing, p_value, share
from regcheck_checks.residuals._residuals import SIGNIFICANT, ResidualCheck, is_two_valued, residual_picture
from regcheck_checks.residuals._trials import NO_WORSE, trials
from regcheck_checks.residuals._variance import Law, spelled, variance_laws

STEADIER = 0.95  # of the present variance of the fit; weights that leave more are not worth their trouble
EFFECTIVE_ROWS = 0.02  # Kish's share; with less, a few rows decide the weighted fit, and its errors cannot be trusted


class Heteroskedasticity(ResidualCheck):
    """The spread of the residuals changes with the features.

    A note when Koenker's Breusch–Pagan test gives p < 0.001, and the variance that the features predict varies by
    `min-effect` of its mean. The finding may propose weights: a product of up to three factors, each a power or an
    exponential of a column or of the `fitted` values, or a value for each level of a category. `data.weights`
    holds the formula, as `DataFrame.eval` reads it. They are tried on the sample first, and offered only if they make
    the fit steadier by 5%, predict left-out rows as well, and do not rest on a few rows. A model that already has
    robust standard errors gets no note.

    **Why it matters.** The coefficients stay unbiased, but the usual standard errors are wrong and the fit is
    noisier than it needs to be.

    **Example.** `the spread of the residuals grows with income`, with `weights = income ** -2`

    **Fix.** Fit with those weights and pass them as `--weights`, or use robust (HC3) standard errors.

    **Reference.** Koenker (1981), A note on studentizing a test for heteroscedasticity.
    """

    name = "heteroskedasticity"
    min_effect: float = 0.4
    suits_a_family = False

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        test = sums.breusch_pagan(fit.solution)
        if not (test.p < SIGNIFICANT and test.effect >= self.min_effect) or is_two_valued(fit):
            return
        if fit.model and fit.model.errors:
            return
        laws = variance_laws(fit)
        changes: dict[str | None, str] = {}
        for law in laws:
            change = "differs by" if law.column in fit.design.codings else "grows with" if law.rises else "shrinks with"
            changes.setdefault(law.column, f"{change} {law.column or 'the fitted value'}")
        weights, remedy = _weights(fit, laws)
        yield self.finding(
            "note",
            f"the spread of the residuals {listing(changes.values())} (Breusch–Pagan {p_value(test.p)})",
            f"The usual standard errors are wrong. Use robust ones{remedy}",
            columns=[column or str(fit.design.target) for column in changes],
            data={"p": test.p, "effect": test.effect, "weights": weights},
            pictures=[residual_picture(fit, laws[0].column)],
        )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "heavy-tails"


def _weights(fit: Fit, laws: list[Law]) -> tuple[str | None, str]:
    """The most of the strongest laws that help, and the end of the advice."""
    if not (tried := trials(fit)):
        return None, "."
    present = [spelled(fit.design.roles.weights.name)] if fit.design.roles.weights else []
    for count in range(len(laws), 0, -1):
        weights = 1 / np.prod([law.variance for law in laws[:count]], axis=0)
        whole = weights * fit.sample_rows.weights
        if whole.mean() ** 2 / np.mean(whole**2) >= EFFECTIVE_ROWS:
            error, variance = tried.weighting(weights)
            if error <= NO_WORSE and variance <= STEADIER:
                formula = " * ".join([*present, *(law.weights for law in laws[:count])])
                return formula, f", or make them about {share(1 - variance**0.5)} smaller with weights = {formula}"
    return None, ". Weights were tried, and do not improve the fit."
