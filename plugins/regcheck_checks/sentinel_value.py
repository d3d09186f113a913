from collections.abc import Iterator

from regcheck import Check, Finding, Fit
from regcheck_checks._groups import GENERAL_RULES, group_finding, in_rows, same_rows, usual_range, values


class SentinelValue(Check):
    """A code for "missing", such as -999, is used as a number.

    Loggers, surveys and old file formats write a reserved number where there is no value. The rule knows runs
    of nines (-999, 99, 9998), the limits of number types and common fill values. It reports one when it is the
    column's lowest or highest value and lies well clear of the rest. A -1 or a 0 must also be repeated and
    out of character: -1 among large counts, 0 in a few rows of a narrow positive column.

    **Why it matters.** The fit takes the code for a measurement, and a few such rows decide the coefficient.

    **Example.** `depth is -999 in 10 rows, where the others are 12 to 340`

    **Fix.** Read the code as missing (`na_values` in pandas), then drop or impute those rows.
    """

    name = "sentinel-value"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if group.code:
                column = group.columns[0]
                message = f"{values(group, column)}{in_rows(group)}, where the others are {usual_range(group, column)}"
                remedy = 'It looks like a code for "missing": read it as missing.'
                yield group_finding(self, group, message, remedy, value=group.summary.low[column])

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in ("influential-rows", *GENERAL_RULES) and same_rows(mine, other)
