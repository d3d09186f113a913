from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Group, Rows, Search, Verdict
from regcheck_checks.rows._choosers import Beyond
from regcheck_checks.rows._damage import is_about_features, position, standing_apart
from regcheck_checks.rows._groups import Sign, apart
from regcheck_checks.rows._probes import FEWEST_SPARE_ROWS, Departures, FarCells, Peaks, Scorer, WildCells
from regcheck_checks.rows._verdicts import by_position, by_residual


class TargetOutlier(Check):
    """A target value is far from what the other rows predict.

    Far means at least six robust standard deviations, and beyond a gap that the residuals' own tail makes
    unlikely. Heavy-tailed noise alone is therefore not reported. A gap that could be chance gives a note. So
    does the tail of a skewed target or a count, where logarithms make it ordinary.

    **Why it matters.** Such a value is often a slip, and its square inflates σ and every standard error.

    **Example.** `time is 78.65 where the other rows predict 13.5 (14 standard errors away)`

    **Fix.** Check the value at its source. `stats --huber` shows a fit that gives it less weight, and
    `fix --unsafe` takes the row out.
    """

    name = "target-outlier"
    needs = ("target",)
    needs_spare_rows = True
    needs_own_fit = True
    always_searches = True

    def skip_reason(self, fit: Fit) -> str | None:
        """A far cell needs no spare rows."""
        if not (reason := super().skip_reason(fit)) or (fit.model and fit.model.unlike):
            return reason
        return reason if all(map(is_about_features, apart(fit, long_tails=True))) else None

    def searches(self, fit: Fit) -> list[Search]:
        target = range(fit.design.target_at, fit.design.target_at + 1)
        return [WildCells(fit, target), FarCells(fit, target), Residuals(fit)] if fit.design.target else []

    def verdict(self, group: Group) -> Verdict | None:
        if group.sign is Sign.VALUE and group.suspects.column == group.rest.design.target_at:
            return by_position(group)
        return by_residual(group) if group.sign is Sign.RESIDUAL else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in apart(fit, long_tails=True):
            if not is_about_features(group):
                yield standing_apart(self, group, position(group), "Check the target at its source.")


class Residuals(Departures):
    sign = Sign.RESIDUAL

    def scorer(self) -> Scorer | None:
        solution, is_smooth = self.fit.solution, self.fit.bulk.smooth[self.fit.design.target_at]
        return _sizes if is_smooth and solution.spare_rows >= FEWEST_SPARE_ROWS and not solution.is_exact else None

    def scanner(self) -> Callable[[Rows], Peaks] | None:
        scan = super().scanner()
        return scan and partial(_of_the_largest, scan, self.floors[0])

    def beyond(self, probe: int, cut: float) -> Beyond | None:
        if self.fit.family:
            return None
        solution, direction = self.fit.solution, np.zeros(len(self.fit.design.labels))
        direction[: solution.features + 1] = np.append(-solution.slopes, 1) / np.sqrt(solution.noise_variance)
        return Beyond(solution.scaling, direction, cut, mean_weight=solution.weight / solution.count)


def _of_the_largest(scan: Callable[[Rows], Peaks], floor: float, rows: Rows) -> Peaks:
    return scan(rows.only(~(abs(_residuals(rows.utmost)) < floor)))  # the bound is NaN at a leverage of 1


def _sizes(rows: Rows) -> Floats:
    return np.asarray(np.nan_to_num(abs(_residuals(rows.rough)))[None])


def _residuals(rows: Rows) -> Floats:
    """Under a family, deviance residuals: Pearson's are very skewed for small counts."""
    return rows.studentized if rows.solution.likelihood else rows.rstandard
