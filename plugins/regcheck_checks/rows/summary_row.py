from collections.abc import Iterator

from regcheck import Check, Finding, Fit, Mend


class SummaryRow(Check):
    """A row of totals was left out.

    **Why it matters.** It is no observation. A program that reads the file as it is would fit it as one, and it
    would outweigh all the others.

    **Example.** `a summary row is left out: it is labelled "Total"`

    **Fix.** Remove the row before fitting.
    """

    name = "summary-row"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if rows := fit.summary_rows:
            subject = (
                "a summary row is left out:"
                if len(rows) == 1
                else f"{len(rows)} summary rows are left out; of the first,"
            )
            remedy = "Your own reader may take it for data, so remove it from the file."
            message, numbers = f"{subject} {rows[0].reason}", [row.row for row in rows]
            yield self.finding("note", message, remedy, rows=numbers, mends=[Mend.reject(safe=True)])
