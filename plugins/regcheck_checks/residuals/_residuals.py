"""What the notes about residuals share."""

from typing import ClassVar

import numpy as np

from regcheck import Fit, ResidualSums, RowCheck, Rows
from regcheck.pictures import (
    Picture,
    residuals,
)

SIGNIFICANT = 1e-3  # several tests run on every table, and a healthy one should pass them all


class ResidualCheck(RowCheck):
    needs = ("target",)
    needs_spare_rows = True
    needs_own_fit = True
    fewest_spare_rows: ClassVar[int] = 10  # for a test that holds only in large samples
    suits_a_family: ClassVar[bool] = True
    suits_trees: ClassVar[bool] = False

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if fit.options.learner == "trees" and not self.suits_trees:
            return "it harms only a linear model"
        if fit.family and not self.suits_a_family:
            return "the family has its own law of the noise"
        if fit.solution.likelihood and fit.solution.likelihood.diverges:
            return "the fit does not converge"
        if fit.solution.is_exact:
            return "the fit is exact"
        if fit.solution.residual_df < self.fewest_spare_rows:
            return f"it needs {self.fewest_spare_rows} residual degrees of freedom"
        return None

    def scan(self, rows: Rows) -> ResidualSums:
        return rows.residual_sums


def is_two_valued(fit: Fit) -> bool:
    target, summary = fit.design.target_at, fit.summary
    return bool(
        np.all((fit.sample.values[target] == summary.low[target]) | (fit.sample.values[target] == summary.high[target]))
    )


def unit_root_limit(steps: float, columns: int) -> float:
    """The Durbin–Watson statistic below which residuals may be a random walk, so that the columns are not cointegrated.

    It is about 4·t² / n for Engle and Granger's t, whose 1% point is near −3.9 for one column and −5.2 for five.
    """
    return min(1, 4 * (12 + 3 * min(columns, 5)) / steps)


def residual_picture(fit: Fit, column: str | None) -> Picture:
    """Against a column if it is one of numbers, and else against the fitted values."""
    span = fit.design.spans.get(column or "", ())
    return Picture(residuals, (span[0] if len(span) == 1 and column not in fit.design.codings else None,))
