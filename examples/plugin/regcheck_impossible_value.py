from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from regcheck import Block, Check, Finding, Fit, Floats, Group, Mend, Search, Suspects, Verdict, hookimpl
from regcheck.pictures import Picture, values


class ImpossibleValue(Check):
    """A share lies outside 0 to 100.

    **Why it matters.** Such a row is wrong, however ordinary it looks to the fit.
    """

    name = "impossible-value"
    suffix: str = "_percent"

    def searches(self, fit: Fit) -> Iterator[Search]:
        yield Shares(fit, [at for at, label in enumerate(fit.design.labels) if label.endswith(self.suffix)])

    def verdict(self, group: Group) -> Verdict | None:
        return Verdict("outside 0 to 100") if group.sign == self.name else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if group.sign == self.name:
                column = group.suspects.column
                label = fit.design.labels[column]
                yield self.finding(
                    "warning",
                    f"{label} is outside 0 to 100 in {group.count} of the rows",
                    "The other rules have judged the fit without them.",
                    columns=[label],
                    rows=group.top.rows,
                    row_count=group.count,
                    data={"reason": group.verdict.reason},
                    pictures=[Picture(values, (column,), marks_rows=True)],
                    where=group.where,
                    mends=[Mend.blank(label, safe=True)],
                )


class Shares(Search):
    stage = 15  # after codes such as -999, and before the searches that wild values would mislead

    def __init__(self, fit: Fit, columns: list[int]) -> None:
        super().__init__(fit)
        self.columns = columns

    def suspects(self, state: None, natural: Mapping[tuple[str, str], float]) -> Iterator[Suspects]:
        for column in self.columns:
            if self.fit.summary.low[column] < 0 or self.fit.summary.high[column] > 100:
                yield Suspects(ImpossibleValue.name, partial(excess, column), column, probe=str(column))


def excess(column: int, block: Block) -> Floats:
    return np.abs(block.values[column] - 50) - 50


@hookimpl
def regcheck_checks() -> list[type[Check]]:
    return [ImpossibleValue]
