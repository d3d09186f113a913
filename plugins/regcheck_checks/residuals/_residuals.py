"""What the notes about residuals share."""

import numpy as np

from regcheck import Fit, ResidualSums, RowCheck, Rows
from regcheck.pictures import (
    Picture,
    residuals,
)

SIGNIFICANT = 1e-3
FEWEST_SPARE_ROWS = 10


class ResidualCheck(RowCheck):
    needs = ("target",)
    needs_spare_rows = True

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if fit.solution.is_exact:
            return "the fit is exact"
        if fit.solution.residual_df < FEWEST_SPARE_ROWS:
            return f"it needs {FEWEST_SPARE_ROWS} residual degrees of freedom"
        return None

    def scan(self, rows: Rows) -> ResidualSums:
        return rows.residual_sums


def is_two_valued(fit: Fit) -> bool:
    target, summary = fit.design.target_at, fit.summary
    return bool(
        np.all((fit.sample.values[target] == summary.low[target]) | (fit.sample.values[target] == summary.high[target]))
    )


def residual_picture(fit: Fit, column: str | None) -> Picture:
    """Against a column if it is one of numbers, and else against the fitted values."""
    span = fit.design.spans.get(column or "", ())
    return Picture(residuals, (span[0] if len(span) == 1 and column not in fit.design.codings else None,))
