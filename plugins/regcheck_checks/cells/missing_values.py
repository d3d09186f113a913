import operator
from collections.abc import Iterable, Iterator
from functools import reduce

from regcheck import Check, Finding, Fit, Where, counted
from regcheck_checks._words import listing, share
from regcheck_checks.columns.constant_column import constant_by_loss

ROWS_FOR_EACH_COLUMN = 2  # with fewer, the mean leverage passes a half, and any columns look collinear
OF_TOO_FEW_ROWS = ("collinearity", "trace-rank", "r2-inflated")
OF_ROWS = ("high-leverage", "influential-rows", "rare-level")  # their notes only
REMEDY = "Impute the cells, or exclude the columns that lose the most."
TAKEN = "The model takes missing features, so only regcheck's own fit lacks those rows."


class MissingValues(Check):
    """Rows are lost to missing cells, or a feature is left out because most of it is missing.

    A row is used only when all of its model cells are present, although the rules about one column still see its
    other cells. Losing rows is a note. It is a warning above `max-share`, or when it leaves a column constant or too
    few rows for the columns; it is an error when it leaves the target constant. A feature that is missing in more
    than half of the rows is left out instead, with a warning. With `--learner trees`, or a `model=` that takes missing
    features, only the rows without a target count toward `max-share`.

    **Why it matters.** The rows that remain may not be like those that were lost.

    **Example.** `4 of 102 rows (3.9%) are left out for missing cells: type in 4`

    **Fix.** Impute the cells, or exclude the columns that lose the most rows.
    """

    name = "missing-values"
    as_stored = True
    max_share: float = 0.2

    def judge(self, fit: Fit) -> Iterator[Finding]:
        census = fit.census
        if fit.sparse:
            counts = {name: found.unusable(name) for name, found in fit.sparse.items()}
            shares = listing(f"{name} ({share(count / census.rows)})" for name, count in counts.items())
            yield self.finding(
                "warning",
                f"{shares} {'is' if len(counts) == 1 else 'are'} missing in more than half of the rows, and left out",
                "A fit that uses such a column loses most of the table. Exclude it, or impute it.",
                columns=list(counts),
                cause="mostly-missing",
                data={"missing": counts},
            )
        if census.incomplete:
            yield self._lost_rows(fit)
        if census.zero_weights and fit.design.roles.weights:
            weights = fit.design.roles.weights.name
            message = f"{counted(census.zero_weights, 'row is', 'rows are')} left out for a weight of zero in {weights}"
            remedy = "Some tools still count such rows in the degrees of freedom, so drop them before fitting."
            rows, where = census.zero_weights, Where.between(weights, 0)
            yield self.finding(
                "note", message, remedy, columns=[weights], row_count=rows, cause="zero-weight", where=where
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        is_symptom = other.rule in OF_TOO_FEW_ROWS or (other.rule in OF_ROWS and other.severity == "note")
        if mine.data.get("too_few_rows") and is_symptom:
            return True
        return other.rule == "constant-column" and set(other.columns) <= set(mine.data.get("constant", ()))

    def _lost_rows(self, fit: Fit) -> Finding:
        census, design, used = fit.census, fit.design, fit.summary.count
        counts = {name: census.missing[name].count for name in sorted(census.missing)}
        worst, constant = sorted(counts, key=lambda name: -counts[name]), constant_by_loss(fit)
        too_few = used < ROWS_FOR_EACH_COLUMN * design.width < fit.raw_rows and 2 * used < fit.raw_rows
        harm = [f"That leaves {counted(used, 'row')} for {counted(design.width, 'coefficient')}."] * too_few
        if constant:
            harm.append(
                f"In the rows that are left, {listing(constant)} no longer {'vary' if constant[1:] else 'varies'}."
            )
        is_filled = bool(fit.model and fit.model.fills)
        if is_filled or fit.options.learner == "trees":
            is_grave = counts.get(design.target or "", 0) > self.max_share * census.rows or too_few
        else:
            is_grave = census.incomplete > self.max_share * census.rows or bool(harm)
        return self.finding(
            "error" if design.target in constant else "warning" if is_grave else "note",
            f"{census.incomplete:,} of {counted(census.rows, 'row')} ({share(census.incomplete / census.rows)}) "
            f"{'is' if census.incomplete == 1 else 'are'} left out for missing cells: "
            + listing((f"{name} in {counts[name]:,}" for name in worst), 4),
            f"{' '.join(harm) or 'The rest may not be like them.'} {TAKEN if is_filled else REMEDY}",
            columns=worst,
            rows=sorted({row for marked in census.missing.values() for row in marked.rows}),
            row_count=census.incomplete,
            data={"missing": counts, "constant": constant, "too_few_rows": too_few},
            where=_any_missing(worst),
        )


def _any_missing(names: Iterable[str]) -> Where:
    return reduce(operator.or_, map(Where.missing, names))
