from collections.abc import Iterator

from regcheck import Check, Finding, Fit, counted
from regcheck_checks._words import listing, share


class MissingValues(Check):
    """Rows are lost to missing cells, or a feature is left out because most of it is missing.

    A row is used only when all of its model cells are present. Losing rows is a note, or a warning above
    `max-share`. A feature that is missing in more than half of the rows is left out instead, with a warning.

    **Why it matters.** The rows that remain may not be like those that were lost.

    **Example.** `4 of 102 rows (3.9%) are left out for missing cells: type in 4`

    **Fix.** Impute the cells, or exclude the columns that lose the most rows.
    """

    name = "missing-values"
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
            lost = census.incomplete / census.rows
            counts = {name: census.missing[name].count for name in sorted(census.missing)}
            worst = sorted(counts, key=lambda name: -counts[name])
            yield self.finding(
                "warning" if lost > self.max_share else "note",
                f"{census.incomplete:,} of {counted(census.rows, 'row')} ({share(lost)}) "
                f"{'is' if census.incomplete == 1 else 'are'} left out for missing cells: "
                + listing((f"{name} in {counts[name]:,}" for name in worst), 4),
                "The rest may not be like them. Impute the cells, or exclude the columns that lose the most.",
                columns=worst,
                rows=sorted({row for marked in census.missing.values() for row in marked.rows}),
                row_count=census.incomplete,
                data={"missing": counts},
            )
        if census.zero_weights and fit.design.roles.weights:
            weights = fit.design.roles.weights.name
            message = f"{counted(census.zero_weights, 'row is', 'rows are')} left out for a weight of zero in {weights}"
            remedy = "Some tools still count such rows in the degrees of freedom, so drop them before fitting."
            yield self.finding(
                "note", message, remedy, columns=[weights], row_count=census.zero_weights, cause="zero-weight"
            )
