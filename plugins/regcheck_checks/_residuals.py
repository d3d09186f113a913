"""What the notes about residuals share."""

import numpy as np

from regcheck import Fit, RowCheck, Rows
from regcheck.algebra.residuals import ResidualSums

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
    target, summary = fit.design.features, fit.summary
    return bool(
        np.all((fit.sample.values[target] == summary.low[target]) | (fit.sample.values[target] == summary.high[target]))
    )
