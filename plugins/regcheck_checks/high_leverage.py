from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, RowCheck, Rows, Top
from regcheck_checks._groups import group_finding, is_about_features, position
from regcheck_checks._words import cell, counted, listing, number


class HighLeverage(RowCheck):
    """Rows whose features are so unusual that the fit bends to them.

    Leverage is the diagonal of the hat matrix: the share of a row's fitted value that comes from its own
    target. The rule warns when a row stands apart from the table's own tail, in one column or in a relation
    between columns, or when it alone decides a coefficient (leverage 1). Other rows from a leverage of 0.5
    get a note. Fixed cut-offs such as 2p/n are not used, because nearly every real table passes them.

    **Why it matters.** An error in such a row moves the fit, yet leaves a small residual.

    **Example.** `length = 39.5 and mass = 41 do not go together as in the other rows`

    **Fix.** Check the row. If it is right, collect more like it, transform the column, or leave it out.

    **Reference.** Hoaglin and Welsch (1978), The hat matrix in regression and ANOVA.
    """

    name = "high-leverage"
    needs_spare_rows = True
    note_from: float = 0.5

    def scan(self, rows: Rows) -> tuple[Top, Top]:
        # The rows of a small absorbed level owe their leverage to its size, which rare-level reports.
        leverage = rows.leverage if rows.block.codes is None else rows.leverage * rows.standard.any(axis=0)
        return rows.top(leverage == 1, above=0), rows.top(leverage * (leverage < 1), above=self.note_from - 1e-9)

    def judge(self, fit: Fit, state: tuple[Top, Top]) -> Iterator[Finding]:
        deciding, high = state
        for group in fit.groups:
            if is_about_features(group):
                hat = group.rows.hat.max()
                remedy = "Check the values; if they are right, transform the column or leave the rows out."
                yield group_finding(self, group, position(group), remedy, leverage=1 / (1 + 1 / hat))
        yield from self._deciding(fit, deciding)
        if high:
            columns = fit.design.sources_of(np.unique(_blamed(fit.rows_of(high.block))).tolist())
            size = f"{number(high.scores[0], 2)}" if high.count == 1 else f"{self.note_from:g} or more"
            yield self.finding(
                "note",
                f"{counted(high.count, 'row has', 'rows have')} leverage {size}, mostly through {listing(columns)}",
                f"The mean is {number(fit.solution.rank / fit.summary.count, 2)}. An error in such a row would move the fit.",
                columns=columns,
                rows=high.rows,
                row_count=high.count,
                cause="high",
                data={"leverage": high.scores},
            )

    def _deciding(self, fit: Fit, top: Top) -> Iterator[Finding]:
        """A flag that is set once is a level seen once, whether or not it is stored as a category."""
        if not top:
            return
        design, summary, blamed = fit.design, fit.summary, _blamed(fit.rows_of(top.block))
        is_flag = (summary.low == 0) & (summary.high == 1)
        chosen = np.flatnonzero(~is_flag[blamed])
        if not len(chosen):
            return
        columns = design.sources_of(np.unique(blamed[chosen]).tolist())
        first = f"{design.labels[blamed[chosen[0]]]} is {cell(top.block.values[blamed[chosen[0]], chosen[0]])}"
        lone = len(chosen) == 1
        yield self.finding(
            "warning",
            f"{first} in a row that alone decides its coefficient"
            if lone
            else f"{len(chosen)} rows alone decide the coefficients of {listing(columns)}",
            f"The leverage is 1, so the fit passes through {'this row' if lone else 'each'} whatever its target is. "
            "Collect more such rows, or drop the column.",
            columns=columns,
            rows=top.rows[chosen],
            row_count=top.count if len(chosen) == len(top.rows) else len(chosen),
            cause="decides",
        )


def _blamed(rows: Rows) -> np.ndarray:
    """For each row, the feature that adds most to its leverage."""
    return np.asarray(np.argmax(rows.standard[: rows.design.features] * rows.partial, axis=0))
