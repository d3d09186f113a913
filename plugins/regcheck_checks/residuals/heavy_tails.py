import math
from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, ResidualSums
from regcheck.pictures import (
    Picture,
    quantiles,
)
from regcheck_checks._words import number, share
from regcheck_checks.residuals._residuals import ResidualCheck, is_two_valued
from regcheck_checks.residuals._trials import NO_WORSE, trials

STEADIER = 0.8  # of the variance of least squares; a smaller gain is not worth another estimator
STANDARD_ERRORS = 6  # the sample kurtosis is itself skewed, so this is about p < 0.001


class HeavyTails(ResidualCheck):
    """Large residuals are far more common than under normal noise.

    A note when the residuals' kurtosis is significantly above the normal 3, and reaches `min-kurtosis`. Rows that
    stand apart are taken out first, and the note gives way to `heteroskedasticity` and `nonlinearity`, which
    both fatten the tails.

    **Why it matters.** A few rows carry most of the squared error, and normal prediction intervals are wrong.

    **Example.** `the residuals have heavy tails (kurtosis 11, where normal noise has 3)`

    **Fix.** The finding offers the logarithm of the target if that cures the tails, or else Huber's fit if that is
    steadier; either only if it predicts the sample's left-out rows as well. Else take intervals from the residuals'
    own quantiles.
    """

    name = "heavy-tails"
    min_kurtosis: float = 6
    suits_a_family = False

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        kurtosis = sums.kurtosis(fit.solution)
        significant = kurtosis - 3 >= STANDARD_ERRORS * math.sqrt(24 / fit.summary.count)
        if significant and kurtosis >= self.min_kurtosis and not is_two_valued(fit):
            yield self.finding(
                "note",
                f"the residuals have heavy tails (kurtosis {number(kurtosis, 2)}, where normal noise has 3)",
                f"A few rows carry most of the error. {self._remedy(fit)}",
                columns=[str(fit.design.target)],
                data={"kurtosis": kurtosis},
                pictures=[Picture(quantiles)],
            )

    def _remedy(self, fit: Fit) -> str:
        if tried := trials(fit):
            if tried.in_logarithms:
                error, logs = tried.in_logarithms
                kurtosis = float(np.mean(logs**4) / np.mean(logs**2) ** 2)
                present = np.mean(tried.residual**4) / np.mean(tried.residual**2) ** 2
                if error <= NO_WORSE and kurtosis < self.min_kurtosis <= present:
                    return f"Model log({fit.design.target}), which brings the kurtosis to {number(kurtosis, 2)}."
            error, variance = tried.huber()
            if error <= NO_WORSE and 0 < variance <= STEADIER and not fit.options.huber:
                gain = share(1 - math.sqrt(variance))
                return f"Compare with regcheck stats --huber, whose standard errors are about {gain} smaller."
        return "Take prediction intervals from the residuals' own quantiles."
