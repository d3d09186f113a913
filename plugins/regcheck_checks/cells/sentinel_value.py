import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regcheck import (
    Check,
    Finding,
    Fit,
    Floats,
    Group,
    Integers,
    Regression,
    Rows,
    Search,
    Suspects,
    Top,
    Verdict,
    counted,
)
from regcheck.pictures import Picture
from regcheck.pictures import values as draw_values
from regcheck_checks._words import cell, listing
from regcheck_checks.rows._choosers import Between
from regcheck_checks.rows._damage import GENERAL_RULES, group_finding, in_rows, same_rows, usual_range, values
from regcheck_checks.rows._groups import Sign, apart, blamed
from regcheck_checks.rows._probes import Natural

# Runs of nines as surveys and loggers write them, the limits of number types, and netCDF's and GIS fill values.
CODE = re.compile(
    r"-?(9+[6-9](\.9+|\.25)?|9(\.9+)?|888+|777+|1e\+[23]0|9\.96921e\+36|3\.40282e\+38|1\.79769e\+308|9\.22337e\+18)"
    r"|-(1|88|77)|-?3276[78]|65535|-?214748364[78]|4294967295|0"
)
REPEATED = 3
STRAYS = 5  # values that may lie beyond a code
SPARE_ROWS = 10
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
    always_searches = True

    def searches(self, fit: Fit) -> list[Search]:
        return [Codes(fit)]

    def verdict(self, group: Group) -> Verdict | None:
        if group.sign is not Sign.CODE or not _holds_sentinel(group):
            return None
        return Verdict(
            "a code, clear of the other values", gross=True, identity=cell(group.summary.low[blamed(group)[0]])
        )

    def judge(self, fit: Fit) -> Iterator[Finding]:
        by_code = defaultdict(list)
        for group in apart(fit):
            if holds_code(group):
                by_code[group.summary.low[blamed(group)[0]]].append(group)
        for code, groups in by_code.items():
            findings = [self._of_one_column(group, code) for group in groups]
            shared = len({row for found in findings for row in found.rows}) <= 0.7 * sum(len(f.rows) for f in findings)
            yield from (
                [self._of_all(fit, code, groups, findings)] if len(groups) >= MANY_COLUMNS or shared else findings
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        general = other.rule in ("influential-rows", *GENERAL_RULES)
        return (
            general and (other.identity == mine.identity or same_rows(mine, other)) and other.columns[0] in mine.columns
        )

    def _of_one_column(self, group: Group, code: float) -> Finding:
        column = blamed(group)[0]
        message = f"{values(group, column)}{in_rows(group)}, where the others are {usual_range(group, column)}"
        return group_finding(
            self, group, message, REMEDY, cell(code), [Picture(draw_values, (column,), True)], value=code
        )

    def _of_all(self, fit: Fit, code: float, groups: list[Group], findings: list[Finding]) -> Finding:
        """One code in many columns, or in the same rows of a few, is one cause. It is counted wherever it is clear."""
        design, stored = fit.design, fit.stored.summary
        named = {blamed(group)[0]: (code, group.summary.high[blamed(group)[0]]) for group in groups}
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


class Codes(Search):
    stage = 10

    def suspects(self, state: None, natural: Natural) -> Iterator[Suspects]:
        """Codes in many columns can cover every row between them, and some rows must stay to judge them by."""
        fit = self.fit
        left = np.ones(len(fit.sample), bool)
        enough = max(min(fit.design.features, len(fit.sample) // 4) + SPARE_ROWS, len(fit.stored.sample) // 20)
        for code in sorted(_codes(fit), key=lambda code: fit.design.labels[code.column or 0]):
            fewer = left & ~code(fit.sample)
            if (code.sign, code.probe) not in natural and (fewer.sum() >= enough or (left.all() and not fit.original)):
                left = fewer
                yield code


def holds_code(group: Group) -> bool:
    """Also where the rows were found as far values."""
    column = blamed(group)[0]
    low, high = group.summary.low[column], group.summary.high[column]
    return group.sign is Sign.CODE or bool(
        group.sign is Sign.VALUE and low == high and is_code(low) and not -9 < low < 10
    )


def is_code(value: float) -> bool:
    value = float(value) + 0.0
    return bool(CODE.fullmatch(f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e18 else f"{value:.6g}"))


def is_sentinel(code: float, count: float, others: Floats, low: float, high: float) -> bool:
    """Whether `count` cells of a code stand for missing, beside a sorted sample of the others and their range."""
    gap = max(low - code, code - high)
    spread, few = float(others.std()), count * 20 <= len(others)
    if gap <= 0 or low == high:
        return False
    if code == -1:  # in a column of -1, 0, 1, 2 it is one more step
        spike = count > 3 * np.count_nonzero(others == low) or low >= 2
        return bool(count >= REPEATED and low >= 0 and high >= 20 and spike)
    if code == 0:
        measured = len(np.unique(others)) >= 10 and np.mean(others == low) < 0.2  # neither a count nor a floor
        return count >= REPEATED and few and measured and low > 0 and gap >= 2 * spread and others.mean() >= 4 * spread
    if code <= -9 and low >= 0:
        return count >= REPEATED or code <= -98
    if code > 0 and np.mean(others % 10 == 9) > 0.3:  # prices end in nines too
        return False
    if abs(code) < 10:
        return count >= 2 * REPEATED and gap >= max(4, 2 * spread)
    return count >= REPEATED and gap >= max(spread, 0.15 * abs(code))


def inner_side(values: Floats, code: float) -> Floats:
    """The values on the side of a code where most of them lie. A stray one beyond it must not hide it."""
    below, above = values[values < code], values[values > code]
    return below if len(below) > len(above) else above


def _codes(fit: Regression) -> Iterator[Suspects]:
    for column in np.flatnonzero(fit.bulk.numeric).tolist():
        values = fit.bulk.ordered[column]
        for side, extreme in (-1, fit.summary.low[column]), (1, fit.summary.high[column]):
            outermost = values[::-side][: STRAYS + REPEATED].tolist()
            repeated = (
                value for value, later in zip(outermost, outermost[REPEATED - 1 :], strict=False) if value == later
            )
            if (outer := next(filter(is_code, [float(extreme), *repeated]), None)) is None:
                continue
            # Neighbouring codes, such as 97, 98 and 99, tell apart the reasons for a missing value.
            near = [outer - side * step for step in (2, 1) if abs(outer) > 90]
            code = next((value for value in near if is_code(value) and value in values), outer)
            codes, others = Between(column, min(code, outer), max(code, outer)), values[side * values < side * code]
            count = codes(fit.sample).sum() + REPEATED * (not fit.sample_is_whole)
            if len(others) > 1 and is_sentinel(code, count, others, others[0], others[-1]):
                yield Suspects(Sign.CODE, codes, column, f"{column} {side}")


def _holds_sentinel(group: Group) -> bool:
    column, rest = blamed(group)[0], group.rest
    code = min(group.summary.low[column], group.summary.high[column], key=abs)
    others = inner_side(rest.sample.values[column], code)
    low, high = rest.summary.low[column], rest.summary.high[column]
    if low < code < high and len(others):
        low, high = others.min(), others.max()
    sampled = max(group.count * len(rest.sample) / rest.summary.count, min(group.count, 6))
    return is_sentinel(code, sampled, others, low, high)


def _count(columns: list[int], ranges: Floats, rows: Rows) -> tuple[Top, Integers]:
    values = rows.block.values[columns]
    is_code = (values >= ranges[:, :1]) & (values <= ranges[:, 1:])
    return rows.top(is_code.sum(axis=0), above=0), is_code.sum(axis=1)
