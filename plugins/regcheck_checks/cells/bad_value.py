from collections.abc import Iterator

from regcheck import Check, Finding, Fit, counted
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
        for (column, cause), marked in fit.census.bad.items():
            rows = counted(marked.count, "row")
            words = listing(map(quoted, dict.fromkeys(marked.values)), 3)
            message = {
                "word": f"{column} holds {words} in {rows}, where a number should be",
                "infinite": f"{column} is infinite in {rows}",
                "negative-weight": f"the weight {column} is negative in {rows}",
                "outside-family": f"{column} is {listing(dict.fromkeys(marked.values), 3)} in {rows}, "
                f"which a {fit.options.family} target cannot be",
            }[cause]
            remedy = f"{'The row is' if marked.count == 1 else 'The rows are'} left out here. {REMEDIES[cause]}"
            yield self.finding(
                "warning", message, remedy, columns=[column], rows=marked.rows, row_count=marked.count, cause=cause
            )
