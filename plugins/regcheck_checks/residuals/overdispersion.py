import math
from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, Floats, RowCheck, Rows
from regcheck_checks._words import number

STANDARD_ERRORS = 3.1  # one-sided p < 0.001
FEWEST_SPARE_ROWS = 10


class Overdispersion(RowCheck):
    """Counts vary more than a Poisson model allows.

    A note with `--family poisson`, when the dispersion, Pearson's χ² over the residual degrees of freedom, reaches
    `min-dispersion`, and Dean and Lawless's score test finds the excess beyond chance. Rows that stand apart are
    taken out first.

    **Why it matters.** The coefficients stay sound, but their standard errors are too small by the square root of
    the dispersion, so effects look surer than they are.

    **Example.** `visits is overdispersed: it varies 6.7 times as much as a Poisson model allows`

    **Fix.** Use robust standard errors, which `stats` gives, or fit a quasi-Poisson or negative binomial model.
    """

    name = "overdispersion"
    needs = ("target",)
    needs_own_fit = True
    min_dispersion: float = 1.5

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.options.family != "poisson":
            return "needs --family poisson"
        if reason := super().skip_reason(fit):
            return reason
        if fit.model and (fit.model.errors or fit.model.dispersed):
            return "the model's standard errors allow for it"
        if fit.options.learner == "trees":
            return "trees have no standard errors"
        if fit.solution.residual_df < FEWEST_SPARE_ROWS:
            return f"it needs {FEWEST_SPARE_ROWS} residual degrees of freedom"
        return None

    def scan(self, rows: Rows) -> Floats:
        """The score for a variance of μ + αμ², its own variance, and the rows that hold no count."""
        target = rows.block.values[rows.design.target_at]
        count, mean = rows.block.weighted(target), rows.block.weighted(rows.fitted)
        excess = (count - mean) ** 2 - count + rows.rough.hat * mean
        return np.array([excess.sum(), 2 * mean.dot(mean), np.count_nonzero(target % 1)])

    def judge(self, fit: Fit, sums: Floats) -> Iterator[Finding]:
        (excess, variance, fractions), dispersion = sums, fit.solution.dispersion
        if dispersion < self.min_dispersion or excess < STANDARD_ERRORS * math.sqrt(variance):
            return
        remedy = "Use the robust ones of regcheck stats, or fit a quasi-Poisson"
        yield self.finding(
            "note",
            f"{fit.design.target} is overdispersed: it varies {number(dispersion, 2)} times as much as "
            "a Poisson model allows",
            f"The usual standard errors are about {number(math.sqrt(dispersion), 2)} times too small. "
            + (f"{remedy} model." if fractions else f"{remedy} or negative binomial model."),
            columns=[str(fit.design.target)],
            data={"reason": "the score test is beyond chance", "dispersion": dispersion},
        )
