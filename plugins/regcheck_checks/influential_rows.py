from collections.abc import Iterator

from regcheck import Check, Finding, Fit, Sign
from regcheck_checks._groups import GENERAL_RULES, group_finding, position, same_rows


class InfluentialRows(Check):
    """Rows that stand apart and move the fit, alone or as a cluster that masks itself.

    A cluster pulls the fit so near that none of its rows has a large residual or Cook's distance. The rule
    finds one by trimmed least squares and by looking for a gap in the direction of distant rows. It reports
    rows when a joint Cook's distance reaches 1 and the other rows' fitted values move by a tenth of σ or more.
    It gives a note when the table is too small to be sure that they stand apart.

    **Why it matters.** The coefficients describe these few rows, not the rest.

    **Example.** `x2 is 19.6 to 21.3 in 10 rows, where the others are 0 to 3.4`, with the coefficients before and
    after.

    **Fix.** Check the rows at their source. If they are right, they need a term or a model of their own;
    `stats --huber` shows a fit that resists outliers in the target.

    **Reference.** Rousseeuw and Leroy (1987), Robust Regression and Outlier Detection.
    """

    name = "influential-rows"
    needs = ("target",)
    needs_spare_rows = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if group.moves_the_fit and not group.is_on_the_fit:
                masked = group.count > 1 and group.sign in (Sign.CLUSTER, Sign.TRIMMED)
                hiding = "Together they pull the fit so near that no single one looks wrong. " if masked else ""
                remedy = f"{hiding}Check {'it' if group.count == 1 else 'them'} at the source."
                yield group_finding(self, group, position(group), remedy)

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in GENERAL_RULES and same_rows(mine, other)
