import math
from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, ResidualSums
from regcheck.pictures import (
    Axis,
    Evidence,
    Picture,
    Plot,
    Series,
    Threshold,
    residuals_along,
)
from regcheck_checks.residuals._residuals import ResidualCheck

FEWEST_PAIRS, MOST_PAIRS = 200, 1500  # in the picture
STANDARD_ERRORS = 3.3  # two-sided p < 0.001


class Autocorrelation(ResidualCheck):
    """Neighbouring rows have similar residuals.

    A note when the correlation of each residual with the one before is significant and reaches `min-correlation`.
    This is the one rule that depends on the order of the rows.

    **Why it matters.** The rows are not independent, so the usual standard errors are too small, and a random
    split scores too well.

    **Example.** `each residual follows the one before (correlation 0.71, Durbin–Watson 0.58)`

    **Fix.** For a time series or grouped rows, add lags or group effects, use Newey–West or clustered standard
    errors, and split by time or group. A table that is merely sorted by its target needs nothing.

    **Reference.** Durbin and Watson (1950), Testing for serial correlation in least squares regression.
    """

    name = "autocorrelation"
    min_correlation: float = 0.3

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        statistic = sums.durbin_watson()
        correlation = 1 - statistic / 2
        # Level effects alone make the residuals within a short run of rows alternate.
        expected = -fit.solution.rank / fit.summary.count if correlation < 0 else 0
        if abs(correlation) + expected >= max(
            self.min_correlation, STANDARD_ERRORS / math.sqrt(fit.solution.residual_df)
        ):
            yield self.finding(
                "note",
                f"each residual {'follows' if correlation > 0 else 'opposes'} the one before "
                f"(correlation {correlation:.2f}, Durbin–Watson {statistic:.2f})",
                "If the order is time or group, use Newey–West or clustered standard errors, and split by it.",
                columns=[str(fit.design.target)],
                data={"correlation": correlation, "durbin_watson": statistic},
                pictures=[Picture(_neighbours)],
            )


def _neighbours(evidence: Evidence) -> Plot | None:
    """Each residual against the one before; or down the table, where the sample holds few rows that are adjacent."""
    points = evidence.points
    if not points.has_residuals:
        return None
    fair, residual = points.fair, points.studentized
    before = np.flatnonzero(np.diff(points.numbers[fair]) == 1)
    if len(before) < min(FEWEST_PAIRS, len(fair) / 2):
        return residuals_along(points, points.numbers.astype(float), "row order", Axis("Row", counts=True))
    before = before[:: -(-len(before) // MOST_PAIRS)]
    caption = "Independent residuals make a round cloud, and correlated ones a slanted one."
    return Plot(
        "Each residual against the one before",
        caption + points.without + points.sampling(len(before) + 1),
        Axis("Residual of the row before"),
        Axis("Studentized residual"),
        [Series("cloud", residual[fair[before]], residual[fair[before + 1]])],
        [Threshold(0), Threshold(0, upright=True)],
    )
