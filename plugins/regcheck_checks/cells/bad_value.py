import math
from collections.abc import Iterator

from regcheck import Check, Finding, Fit, Mend, Where, counted
from regcheck_checks._words import listing, quoted

REMEDIES = {
    "word": "Most readers would take the whole column for text. Write a number, or leave the cell empty.",
    "infinite": "Most solvers refuse it. Look for a division by zero or the log of zero upstream.",
    "negative-weight": "Least squares has no meaning with it. Mend the weights.",
    "outside-family": "Most solvers refuse it. Look for a code that stands for a missing value.",
}


class BadValue(Check):
    """A number column holds an infinity or a stray word, or a weight is negative.

    So is a target that its `--family` cannot take, such as a negative count.
    The rows are left out of the fit. The usual spellings of a missing value, such as NA, are not bad values.

    **Why it matters.** One word makes most readers load the column as text, and an infinity stops most solvers.

    **Example.** `area holds "tbd" in 1 row, where a number should be`

    **Fix.** Mend the cells, or leave them empty.
    """

    name = "bad-value"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        units = {column.name: f" in {column.unit}" for column in fit.design.roles.columns if column.unit}
        for (column, cause), marked in fit.census.bad.items():
            rows, values = counted(marked.count, "row"), list(dict.fromkeys(marked.values))
            message = {
                "word": f"{column} holds {listing(map(quoted, values), 3)} in {rows}, "
                f"where a number{units.get(column, '')} should be",
                "infinite": f"{column} is infinite in {rows}",
                "negative-weight": f"the weight {column} is negative in {rows}",
                "outside-family": f"{column} is {listing(values, 3)} in {rows}, "
                f"which a {fit.options.family} target cannot be",
            }[cause]
            # "4+" or "300 g" holds a number that a person could recover.
            is_empty = cause != "outside-family" and not any(map(str.isdigit, "".join(values)))
            is_cell = cause != "negative-weight" and len(fit.design.spans.get(column, [0])) == 1
            yield self.finding(
                "warning",
                message,
                f"{'The row is' if marked.count == 1 else 'The rows are'} left out here. {REMEDIES[cause]}",
                columns=[column],
                rows=marked.rows,
                row_count=marked.count,
                cause=cause,
                where=_where(fit, column, cause),
                mends=[Mend.blank(column, safe=is_empty)] if is_cell else [],
            )


def _where(fit: Fit, column: str, cause: str) -> Where:
    if cause == "word":
        return Where.words(column)
    infinite = Where.between(column, math.inf) | Where.between(column, -math.inf)
    if cause == "infinite":
        return infinite
    highest = fit.family.highest if fit.family and cause == "outside-family" else math.inf
    return ~(Where.between(column, 0, highest) | infinite | Where.missing(column) | Where.words(column))
