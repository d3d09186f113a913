from collections.abc import Iterator

from regcheck import Check, Finding, Fit
from regcheck_checks._groups import group_finding, is_about_features, position


class TargetOutlier(Check):
    """A target value is far from what the other rows predict.

    Far means at least six robust standard deviations, and beyond a gap that the residuals' own tail makes
    unlikely. Heavy-tailed noise alone is therefore not reported. A gap that could be chance gives a note.

    **Why it matters.** Such a value is often a slip, and its square inflates σ and every standard error.

    **Example.** `time is 78.65 where the other rows predict 13.5 (14 standard errors away)`

    **Fix.** Check the value at its source. `stats --huber` shows a fit that gives it less weight.
    """

    name = "target-outlier"
    needs = ("target",)
    needs_spare_rows = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if not is_about_features(group):
                yield group_finding(self, group, position(group), "Check the target at its source.")
