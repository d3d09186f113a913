import math
from collections.abc import Iterator

from regcheck import Finding, Fit, ResidualSums
from regcheck.pictures import (
    Picture,
    quantiles,
)
from regcheck_checks._words import number
from regcheck_checks.residuals._residuals import ResidualCheck, is_two_valued

STANDARD_ERRORS = 6  # the sample kurtosis is itself skewed, so this is about p < 0.001


class HeavyTails(ResidualCheck):
    """Large residuals are far more common than under normal noise.

    A note when the residuals' kurtosis is significantly above the normal 3, and reaches `min-kurtosis`. Rows that
    stand apart are taken out first, and the note gives way to `heteroskedasticity` and `nonlinearity`, which
    both fatten the tails.

    **Why it matters.** A few rows carry most of the squared error, and normal prediction intervals are wrong.

    **Example.** `the residuals have heavy tails (kurtosis 11, where normal noise has 3)`

    **Fix.** Compare with `stats --huber`, or transform the target.
    """

    name = "heavy-tails"
    min_kurtosis: float = 6

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        kurtosis = sums.kurtosis(fit.solution)
        significant = kurtosis - 3 >= STANDARD_ERRORS * math.sqrt(24 / fit.summary.count)
        if significant and kurtosis >= self.min_kurtosis and not is_two_valued(fit):
            yield self.finding(
                "note",
                f"the residuals have heavy tails (kurtosis {number(kurtosis, 2)}, where normal noise has 3)",
                "A few rows carry most of the error. Compare with regcheck stats --huber, or transform the target.",
                columns=[str(fit.design.target)],
                data={"kurtosis": kurtosis},
                pictures=[Picture(quantiles)],
            )
