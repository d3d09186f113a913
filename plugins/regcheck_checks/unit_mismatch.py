from collections.abc import Iterator

from regcheck import Check, Finding, Fit
from regcheck_checks._groups import GENERAL_RULES, group_finding, in_rows, same_rows, values
from regcheck_checks._words import number


class UnitMismatch(Check):
    """Cells are off by a power of ten.

    The cells stand apart from their column, and would be ordinary if multiplied or divided by 10, 100, 1,000
    or more. A factor of 10 is named only in a narrow column, because in a wide one any large value would fit.

    **Why it matters.** One cell in grams among kilograms flattens the column's coefficient toward zero.

    **Example.** `lot_sqft is 8,400,000, about 1,000 times the usual value`

    **Fix.** Check the unit and the decimal point at the source, and convert the cells.
    """

    name = "unit-mismatch"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if group.power:
                factor = number(10.0 ** abs(group.power))
                size = f"{factor} times" if group.power > 0 else f"1/{factor} of"
                message = f"{values(group, group.columns[0])}{in_rows(group)}, about {size} the usual value"
                yield group_finding(
                    self, group, message, "Check the unit and the decimal point.", factor=10.0**group.power
                )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in ("influential-rows", *GENERAL_RULES) and same_rows(mine, other)
