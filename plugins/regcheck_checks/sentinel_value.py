from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Group, Rows, Top
from regcheck.algebra import Floats, Integers
from regcheck_checks._groups import GENERAL_RULES, group_finding, in_rows, usual_range, values
from regcheck_checks._words import counted, listing

MANY_COLUMNS = 4
REMEDY = 'It looks like a code for "missing": read it as missing.'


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
        by_code = defaultdict(list)
        for group in fit.groups:
            if group.code:
                by_code[group.summary.low[group.columns[0]]].append(group)
        for code, groups in by_code.items():
            findings = [self._of_one_column(group, code) for group in groups]
            shared = len({row for found in findings for row in found.rows}) <= 0.7 * sum(len(f.rows) for f in findings)
            yield from (
                [self._of_all(fit, code, groups, findings)] if len(groups) >= MANY_COLUMNS or shared else findings
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        general = other.rule in ("influential-rows", *GENERAL_RULES)
        return general and other.identity == mine.identity and other.columns[0] in mine.columns

    def _of_one_column(self, group: Group, code: float) -> Finding:
        column = group.columns[0]
        message = f"{values(group, column)}{in_rows(group)}, where the others are {usual_range(group, column)}"
        return group_finding(self, group, message, REMEDY, value=code)

    def _of_all(self, fit: Fit, code: float, groups: list[Group], findings: list[Finding]) -> Finding:
        """One code in many columns, or in the same rows of a few, is one cause. It is counted wherever it is clear."""
        design, stored = fit.design, fit.stored.summary
        named = {group.columns[0]: (code, group.summary.high[group.columns[0]]) for group in groups}
        at_edge = (stored.low == code) | (stored.high == code)
        columns = sorted({*named, *np.flatnonzero(at_edge & (len(named) >= MANY_COLUMNS and abs(code) > 100)).tolist()})
        ranges = np.array([named.get(column, (code, code)) for column in columns])
        top, counts = fit.stored.scan(partial(_count, columns, ranges))
        worst = max(findings, key=lambda found: found.data.get("shift", 0))
        places = listing((f"{design.labels[at]} ({count:,})" for at, count in zip(columns, counts, strict=True)), 4)
        return replace(
            worst,
            message=f"{worst.identity} stands among the values of {places}, in {counted(top.count, 'row')} in all",
            help=f"In {worst.columns[0]}: {worst.help}",
            columns=design.sources_of(columns),
            rows=top.rows.tolist(),
            row_count=top.count,
        )


def _count(columns: list[int], ranges: Floats, rows: Rows) -> tuple[Top, Integers]:
    values = rows.block.values[columns]
    is_code = (values >= ranges[:, :1]) & (values <= ranges[:, 1:])
    return rows.top(is_code.sum(axis=0), above=0), is_code.sum(axis=1)
