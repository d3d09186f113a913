from collections.abc import Iterator
from typing import Any

import numpy as np

from regcheck import Finding, Fit, RowCheck, Rows, counted, f_tail
from regcheck_checks._words import number

SIGNIFICANT = 1e-3  # for all of the coefficients together
BEYOND_ROBUST = 1.2  # times the robust standard error; up to here, uneven variance is the cause and not the groups
FEWEST_GROUPS = 5
MOST_SUMS = 20_000_000  # groups × features, at 8 bytes each


class ClusteredErrors(RowCheck):
    """Rows of one group err together, so the usual standard errors are far too small.

    A note with `--group`, when a coefficient's clustered standard error is at least `min-ratio` times the usual one,
    by more than chance and more than uneven variance explains. Rows that stand apart are taken out first.

    **Why it matters.** The usual errors count each row as new evidence. With a treatment given to whole groups, most
    effects that look significant may be noise.

    **Example.** `clustered by state, the standard error of beertax is 0.386, where the usual one is 0.197`

    **Fix.** Report the clustered standard errors that `stats --group` gives, and keep each group within one fold.
    """

    name = "clustered-errors"
    needs = ("target", "group")
    needs_spare_rows = True
    needs_own_fit = True
    min_ratio: float = 1.5

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if fit.options.learner == "trees":
            return "trees have no standard errors"
        if fit.model and fit.model.errors == "clustered":
            return "the model's standard errors are clustered"
        if fit.solution.is_exact:
            return "the fit is exact"
        groups = len(fit.design.categories[_group(fit)].levels)
        if groups < FEWEST_GROUPS:
            return f"it needs {FEWEST_GROUPS} groups"
        return "there are too many groups for so many features" if groups * fit.design.features > MOST_SUMS else None

    def scan(self, rows: Rows) -> Any:
        return rows.clustered

    def judge(self, fit: Fit, sums: Any) -> Iterator[Finding]:
        design, solution, groups = fit.design, fit.solution, sums.groups
        usual, variance = solution.standard_errors, sums.variance()[: design.features]
        ratios = np.sqrt(variance) / usual  # without the small-sample factor, which fixed effects inflate by themselves
        is_grouped = variance > BEYOND_ROBUST**2 * sums.independent[: design.features]
        found = np.flatnonzero(solution.identified & is_grouped & (ratios >= self.min_ratio))
        if not len(found):
            return
        worst = int(found[ratios[found].argmax()])
        if f_tail(ratios[worst] ** 2, groups - 1, solution.residual_df) * design.features > SIGNIFICANT:
            return
        clustered, others = sums.errors(solution)[worst], len(found) - 1
        yield self.finding(
            "note",
            f"clustered by {_group(fit)}, the standard error of {design.labels[worst]} is {number(clustered, 3)}, "
            f"where the usual one is {number(usual[worst], 3)}"
            + (f"; that of {counted(others, 'other coefficient')} grows too" if others else ""),
            f"The rows of each of the {groups:,} groups err together. Report the clustered standard errors of "
            "regcheck stats, and keep each group within one fold.",
            columns=[_group(fit)],
            data={
                "reason": "the ratio is beyond chance, and beyond what uneven variance explains",
                "term": design.labels[worst],
                "clustered": clustered,
                "usual": usual[worst],
                "groups": groups,
            },
        )


def _group(fit: Fit) -> str:
    assert fit.design.roles.group
    return fit.design.roles.group.name
