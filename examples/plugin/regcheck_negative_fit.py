from collections.abc import Iterator

from regcheck import Finding, Fit, RowCheck, Rows, Top, hookimpl


class NegativeFit(RowCheck):
    """Rows for which the fit predicts less than zero.

    **Why it matters.** A price or a count cannot be negative, so a straight line is the wrong shape there.
    """

    name = "negative-fit"
    needs = ("target",)
    floor: float = 0.0

    def scan(self, rows: Rows) -> Top:
        return rows.top(self.floor - rows.fitted, above=0)

    def judge(self, fit: Fit, top: Top) -> Iterator[Finding]:
        if top:
            message = f"the fit predicts less than {self.floor:g} for {top.count} of the rows"
            yield self.finding("warning", message, "Fit the target's logarithm.", rows=top.rows, row_count=top.count)


@hookimpl
def regcheck_checks() -> list[type[RowCheck]]:
    return [NegativeFit]
