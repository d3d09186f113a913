from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from regcheck import (
    Finding,
    Fit,
    Floats,
    Group,
    Integers,
    RowCheck,
    Rows,
    Search,
    Solution,
    Top,
    Verdict,
    counted,
)
from regcheck_checks._words import cell, listing, number
from regcheck_checks.rows._choosers import Beyond
from regcheck_checks.rows._damage import is_about_features, position, standing_apart
from regcheck_checks.rows._groups import Sign, apart, measured
from regcheck_checks.rows._probes import FEWEST_SPARE_ROWS, Departures, FarCells, Scorer, WildCells
from regcheck_checks.rows._tails import FAR
from regcheck_checks.rows._verdicts import by_position

NEGLIGIBLE = 0.1  # of a column's spread; a smaller break of a relation is rounding
RELATED = 1.5  # a VIF below which a column's residual on the others is little more than the column
ROUGHLY = 0.99  # of the limit; a bound only chooses the rows whose leverage is worked out
OWN_LEVERAGE = 0.1  # that a row's features must add to what its absorbed level gives it
TRACE = 1e-3  # of a row's largest part; a smaller one is rounding


class HighLeverage(RowCheck):
    """Rows whose features are so unusual that the fit bends to them.

    Leverage is the diagonal of the hat matrix: the share of a row's fitted value that comes from its own
    target. The rule warns when a row stands apart from the table's own tail, in one column or in a relation
    between columns, or when it alone decides a coefficient (leverage 1). Other rows from a leverage of 0.5
    get a note, unless they owe it to a small level of a category.

    The largest rows of a skewed table are at most a note, where logarithms make them ordinary. A far cell is also
    found in a row that a missing cell keeps out of the fit, and in a table with more columns than rows. With
    `--learner trees`, rows that stand apart are a note. So are rows that do the fit no harm, if they only repeat a few
    rare values, as one country of a survey does, or are far out in an identifier such as `user_id`.

    Fixed cut-offs such as 2p/n are not used, because nearly every real table passes them.

    **Why it matters.** An error in such a row moves the fit, yet leaves a small residual.

    **Example.** `length = 39.5 and mass = 41 do not go together as in the other rows`

    **Fix.** Check the row. If it is right, collect more like it, transform the column, or leave it out, as
    `fix --unsafe` does.

    **Reference.** Hoaglin and Welsch (1978), The hat matrix in regression and ANOVA.
    """

    name = "high-leverage"
    needs_spare_rows = True
    always_searches = True
    note_from: float = 0.5

    def skip_reason(self, fit: Fit) -> str | None:
        """A far cell needs no spare rows."""
        reason = super().skip_reason(fit)
        return None if reason and any(map(is_about_features, apart(fit, long_tails=True))) else reason

    def searches(self, fit: Fit) -> list[Search]:
        features = range(fit.design.features)
        return [WildCells(fit, features), FarCells(fit, features), BrokenRelations(fit)]

    def verdict(self, group: Group) -> Verdict | None:
        features = group.rest.design.features
        is_mine = group.sign in (Sign.VALUE, Sign.STRUCTURE) and group.suspects.column != features
        return by_position(group) if is_mine else None

    def scanner(self, fit: Fit) -> Callable[[Rows], tuple[Top, Top] | None] | None:
        is_separated = fit.solution.likelihood and fit.solution.likelihood.diverges  # its weights then mean nothing
        return None if is_separated or fit.options.learner == "trees" else self.scan

    def scan(self, rows: Rows) -> tuple[Top, Top] | None:
        near = rows.utmost.hat > min(limit := self._limit(rows.solution), 1) * ROUGHLY
        if rows.block.codes is not None and near.any():  # rows of a small absorbed level owe their leverage to its size
            near = near & (rows.rough.distance * rows.weights > OWN_LEVERAGE * rows.solution.count)
        if not (near.any() and rows.design.features):
            return None
        rows = rows.only(near)
        high = rows.leverage * (rows.leverage < 1) * ~rows.design.is_dummy[_main_parts(rows)]
        return rows.top(rows.leverage == 1, above=0), rows.top(high, above=limit - 1e-9)

    def judge(self, fit: Fit, state: tuple[Top, Top] | None) -> Iterator[Finding]:
        deciding, high = state or (None, None)
        for group in apart(fit, long_tails=True):
            if is_about_features(group):
                remedy = "Check the values; if they are right, transform the column or leave the rows out."
                yield standing_apart(
                    self, group, position(group), remedy, leverage=1 / (1 + 1 / group.rows.hat.max(initial=0))
                )
        if deciding:
            yield from self._deciding(fit, deciding)
        if high:
            columns, mean = _blamed(fit.rows_of(high.block)), fit.solution.rank / fit.summary.count
            size = number(high.scores[0], 2) if high.count == 1 else f"{self._limit(fit.solution):.2g} or more"
            yield self.finding(
                "note",
                f"{counted(high.count, 'row has', 'rows have')} leverage {size}, mostly through {listing(columns)}",
                f"The mean is {number(mean, 2)}. An error in such a row would move the fit.",
                columns=columns,
                rows=high.rows,
                row_count=high.count,
                cause="high",
                data={"leverage": high.scores},
            )

    def _limit(self, solution: Solution) -> float:
        """Where the mean leverage reaches `note_from`, halfway from the mean to 1."""
        mean = solution.rank / solution.count
        return self.note_from if mean < self.note_from else (1 + mean) / 2

    def _deciding(self, fit: Fit, top: Top) -> Iterator[Finding]:
        """Leverage 1 is ordinary with rare levels or flags, with few spare rows, and in a test split."""
        design, summary, rows = fit.design, fit.summary, fit.rows_of(top.block)
        lone_levels = [tally.last_row[tally.counts == 1] for tally in fit.census.tallies.values()]
        is_flag = ((summary.low == 0) & (summary.high == 1))[: design.features]
        parts = abs(rows.partial)
        by_flags = parts[is_flag].max(axis=0, initial=0) > TRACE * parts.max(axis=0)
        expected = by_flags | (2 * fit.solution.rank > summary.count or fit.split is not None)
        unexplained = ~np.isin(top.rows, np.concatenate([[], *lone_levels]))
        for severity, chosen in ("warning", ~expected & unexplained), ("note", expected & unexplained):
            if not (count := int(chosen.sum())):
                continue
            block = top.block[chosen]
            columns = _blamed(fit.rows_of(block))
            message = (
                f"{counted(count, 'row alone decides', 'rows each alone decide')} a coefficient of {listing(columns)}"
            )
            if count == 1 and columns[0] in design.labels:
                value = cell(block.values[design.labels.index(columns[0]), 0])
                message = f"{columns[0]} is {value} in a row that alone decides its coefficient"
            yield self.finding(
                severity,
                message,
                "The leverage is 1, so the fit passes through such a row whatever its target is. "
                "Collect more of them, or drop the column.",
                columns=columns,
                rows=block.numbers,
                row_count=top.count if chosen.all() else count,
                cause="decides",
            )


class BrokenRelations(Departures):
    """A feature that is far from what the others imply."""

    sign = Sign.STRUCTURE

    @cached_property
    def _columns(self) -> Integers:
        fit, solution, design = self.fit, self.fit.solution, self.fit.design
        smooth = (fit.bulk.smooth & measured(fit, related=True))[: design.features] & (
            solution.spare_rows >= FEWEST_SPARE_ROWS
        )
        # In an exact dependency the pseudo-inverse serves, unless it ties the column to a category.
        dependent = ~solution.identified & (varies := solution.scaling.varies[: design.features])
        is_plain = not design.is_dummy[: design.features][dependent].any()
        return np.flatnonzero(smooth & varies & np.where(dependent, is_plain, solution.vif >= RELATED))

    def scorer(self) -> Scorer | None:
        return partial(_breaks, self._columns) if len(self._columns) else None

    def least(self, scales: Floats) -> Floats:
        return np.asarray(np.maximum(FAR * scales, NEGLIGIBLE * self.fit.solution.vif[self._columns]))

    def beyond(self, probe: int, cut: float) -> Beyond:
        solution, direction = self.fit.solution, np.zeros(len(self.fit.design.labels))
        direction[: solution.features] = solution.inverse[self._columns[probe]]
        return Beyond(solution.scaling, direction, cut)


def _breaks(columns: Integers, rows: Rows) -> Floats:
    return np.asarray(abs(rows.partial_of(columns)))


def _main_parts(rows: Rows) -> Integers:
    """For each row, the feature that adds most to its leverage."""
    return np.asarray(np.argmax(rows.standard[: rows.design.features] * rows.partial, axis=0))


def _blamed(rows: Rows) -> list[str]:
    return rows.design.sources_of(sorted(_main_parts(rows).tolist()))
