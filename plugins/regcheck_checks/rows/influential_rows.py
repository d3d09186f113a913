from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from regcheck import Finding, Fit, Floats, Group, RowCheck, Rows, Search, Suspects, Top, Verdict, f_tail
from regcheck_checks._words import number
from regcheck_checks.rows._choosers import Listed
from regcheck_checks.rows._damage import GENERAL_RULES, position, same_rows, standing_apart
from regcheck_checks.rows._groups import LONG_TAIL, Sign, apart, is_on_the_fit, moves_the_fit
from regcheck_checks.rows._masked import DoubtfulMasked, Masked, Subsets
from regcheck_checks.rows._verdicts import ROUNDING, by_residual, by_subset

COOK = 1  # without such a row, the coefficients move to about the edge of their 50% confidence region
SIGNIFICANT = 0.01  # that any row of the table has so large a studentized residual


class InfluentialRows(RowCheck):
    """Rows that move the fit, alone or as a cluster that masks itself.

    A row with a Cook's distance of 1 or more is always reported: as a warning when its studentized residual is
    significant too, at 1% over all the rows, and else as a note.

    A cluster pulls the fit so near that none of its rows has a large residual or Cook's distance. The rule finds one
    by least trimmed squares, from many starts in a table of up to 100 rows. It reports rows that stand
    apart when their joint Cook's distance reaches 1 and the other rows' fitted values move by a fifth of σ or more.
    It gives a note when the table is too small to be sure, and when the rows are only the largest of a skewed table,
    which logarithms make ordinary. So it does where over a tenth of the rows bend away at one end of a feature.

    With `--family`, clusters are not looked for, and Cook's distance allows for overdispersion. With `--learner trees`,
    only rows whose target stands apart are a warning.

    **Why it matters.** The coefficients describe these few rows, not the rest.

    **Example.** `x2 is 19.6 to 21.3 in 10 rows, where the others are 0 to 3.4`, with the coefficients before and
    after.

    **Fix.** Check the rows at their source. If they are right, they need a term or a model of their own;
    `stats --huber` shows a fit that resists outliers in the target. `fix --unsafe` takes out rows that stand apart,
    but none that has only a large Cook's distance.

    **Reference.** Cook (1977), Detection of influential observation in linear regression. Rousseeuw and Leroy (1987),
    Robust Regression and Outlier Detection.
    """

    name = "influential-rows"
    needs = ("target",)
    needs_spare_rows = True
    needs_own_fit = True
    always_searches = True

    def searches(self, fit: Fit) -> list[Search]:
        return [masked := Masked(fit), DoubtfulMasked(masked), Subsets(fit)]

    def verdict(self, group: Group) -> Verdict | None:
        if group.sign is Sign.TRIMMED:
            return by_residual(group)
        return by_subset(group) if group.sign is Sign.SUBSET else None

    def scanner(self, fit: Fit) -> Callable[[Rows], Top | None] | None:
        solution = fit.solution
        is_settled = not solution.likelihood.diverges if solution.likelihood else not solution.is_exact
        return _deciding_rows if is_settled and solution.residual_df > 1 and fit.options.learner != "trees" else None

    def judge(self, fit: Fit, top: Top | None) -> Iterator[Finding]:
        groups = [group for group in apart(fit, long_tails=True) if moves_the_fit(group) and not is_on_the_fit(group)]
        single = list(self._of_single_rows(fit, top, groups)) if top else []
        yield from single
        named = [row for found in single for row in found.rows]
        for group in groups:
            is_named = np.isin(group.top.rows, named)
            if not (is_named.all() or (is_named.any() and group.verdict is LONG_TAIL)):
                masked = group.count > 1 and group.sign in (Sign.TRIMMED, Sign.SUBSET)
                hiding = "Together they pull the fit toward them, and hide one another. " if masked else ""
                remedy = f"{hiding}Check {'it' if group.count == 1 else 'them'} at the source."
                yield standing_apart(self, group, position(group), remedy)

    def explains(self, mine: Finding, other: Finding) -> bool:
        is_my_tail = other.data.get("reason") == LONG_TAIL.reason and not set(mine.rows).isdisjoint(other.rows)
        is_same = same_rows(mine, other) and mine.severity.level >= other.severity.level
        return other.rule in GENERAL_RULES and (is_same or is_my_tail)

    def _of_single_rows(self, fit: Fit, top: Top, groups: list[Group]) -> Iterator[Finding]:
        rows = fit.rows_of(top.block)
        studentized = rows.studentized / np.sqrt(_overdispersion(rows))
        chances = [fit.summary.count * f_tail(t**2, 1, fit.solution.residual_df - 1) for t in studentized.tolist()]
        significant = ~(np.array(chances) >= SIGNIFICANT) & (
            abs(rows.standard_residual) >= ROUNDING * (1 - rows.leverage)
        )
        significant &= (
            bool(fit.family) or fit.bulk.distinct[fit.design.target_at] > 2
        )  # a flag's noise is far from normal
        in_a_group = np.isin(top.rows, [row for group in groups if group.count > 1 for row in group.top.rows])
        for chosen, is_clear in (significant, True), (~significant & ~in_a_group, False):
            if not chosen.any():
                continue
            verdict = Verdict("a Cook's distance of 1 or more" + ", and a significant residual" * is_clear, is_clear)
            group = replace(Group.of(fit, Suspects(Sign.COOK, Listed(top.rows[chosen]))), verdict=verdict)
            if fit.split and group.is_within(fit.split):
                continue
            distances, it = top.scores[chosen], "it" if group.count == 1 else "them"
            size = number(distances[0], 2) if group.count == 1 else f"up to {number(distances[0], 2)}"
            message = f"{position(group)}; Cook's distance is {size}"
            remedy = f"Check {it} at the source, or report the fit with and without {it}."
            found = standing_apart(
                self, group, message, remedy, cooks_distance=distances, studentized=studentized[chosen]
            )
            yield replace(found, mends=())


def _deciding_rows(rows: Rows) -> Top | None:
    if not (near := ~(_cooks_distance(rows.utmost) < COOK / 2)).any():  # the bound is NaN at a leverage of 1
        return None
    rows = rows.only(near)
    return rows.top(_cooks_distance(rows), above=np.nextafter(COOK, 0))


def _cooks_distance(rows: Rows) -> Floats:
    return rows.cooks_distance / _overdispersion(rows)


def _overdispersion(rows: Rows) -> float:
    return max(1, rows.solution.dispersion) if rows.solution.likelihood else 1
