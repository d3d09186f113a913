from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from regcheck import Check, Finding, Fit, Group, Integers, Search, Suspects, Verdict
from regcheck.pictures import Picture
from regcheck.pictures import values as draw_values
from regcheck_checks._words import number
from regcheck_checks.cells.sentinel_value import holds_code
from regcheck_checks.rows._choosers import Outside
from regcheck_checks.rows._damage import GENERAL_RULES, group_finding, in_rows, same_rows, values
from regcheck_checks.rows._groups import FEW, Sign, apart, blamed
from regcheck_checks.rows._probes import (
    Natural,
    Peaks,
    Probes,
    Scorer,
    column_level,
    most_rows,
    sample_weight,
    signed_values,
)
from regcheck_checks.rows._tails import Tail, choose_gap
from regcheck_checks.rows._verdicts import is_explained_target, is_few

TINY = 50  # times smaller than the median
NARROW = 0.15  # the standard deviation of a column's log₁₀
CLEAR_OF_THE_REST = 0.4  # in log₁₀, between cells in another unit and the nearest other cell


class UnitMismatch(Check):
    """Cells are off by a power of ten.

    The cells stand apart from their column, and would be ordinary if multiplied or divided by 10, 100, 1,000
    or more. A factor of 10 is named only in a narrow column, because in a wide one any large value would fit.

    **Why it matters.** One cell in grams among kilograms flattens the column's coefficient toward zero.

    **Example.** `lot_sqft is 8,400,000, about 1,000 times the usual value`

    **Fix.** Check the unit and the decimal point at the source, and convert the cells.
    """

    name = "unit-mismatch"
    always_searches = True

    def searches(self, fit: Fit) -> list[Search]:
        return [NearZero(fit)]

    def verdict(self, group: Group) -> Verdict | None:
        if group.sign not in list(Sign) or (group.sign is not Sign.TINY and is_explained_target(group)):
            return None
        if not _speaks_for_itself(group, power := _power(group)):
            return None
        return Verdict("ordinary in another unit", gross=True, identity=str(power))

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in apart(fit):
            if power := _power(group):
                factor, column = number(10.0 ** abs(power)), blamed(group)[0]
                size = f"{factor} times" if power > 0 else f"1/{factor} of"
                message = f"{values(group, column)}{in_rows(group)}, about {size} the usual value"
                remedy, picture = "Check the unit and the decimal point.", Picture(draw_values, (column,), True)
                yield group_finding(self, group, message, remedy, str(power), [picture], factor=10.0**power)

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in ("influential-rows", *GENERAL_RULES) and same_rows(mine, other)


class NearZero(Probes):
    """A gap in the ratios to the median. In a bell-shaped column the tail can reach zero by itself, though."""

    stage = 30

    @cached_property
    def _columns(self) -> Integers:
        bulk = self.fit.bulk
        low = self.fit.summary.low[: len(bulk.median)]
        return np.flatnonzero(bulk.smooth & (low > 0) & (low * TINY <= bulk.median))

    def scorer(self) -> Scorer | None:
        return partial(signed_values, self._columns, np.full(len(self._columns), -1)) if len(self._columns) else None

    def suspects(self, peaks: Peaks | None, natural: Natural) -> Iterator[Suspects]:
        fit = self.fit
        for probe, column in enumerate(self._columns.tolist()):
            median, (negated, exact, _) = fit.bulk.median[column], self.tail(probe, peaks)
            distances = Tail((negated + median) / fit.bulk.scale[column], exact, sample_weight(fit))
            gaps = replace(distances, scores=median / -negated).gaps(
                most_rows(fit, natural, Sign.TINY, str(column)), TINY
            )
            lower, upper = fit.bulk.ordered[column, [len(fit.sample) // 10, -1 - len(fit.sample) // 10]]
            if upper - median < 1.5 * (median - lower):
                by_tail = [distances.chance(gap.count) * (gap.inner / gap.outer) ** gap.count for gap in gaps]
                gaps = [replace(gap, chance=max(gap.chance, 10 * own)) for gap, own in zip(gaps, by_tail, strict=True)]
            if found := choose_gap(gaps, column_level(fit)):
                yield Suspects(Sign.TINY, Outside(column, low=median / found[0].cut), column, str(column), *found)


def _power(group: Group) -> int:
    """k, if the rows are ordinary once their cells at fault are divided by 10ᵏ; else 0."""
    if holds_code(group):
        return 0
    powers = {_power_in(group, column) for column in blamed(group)}
    return powers.pop() if len(powers) == 1 else 0


def _power_in(group: Group, column: int) -> int:
    summary, values = group.rest.summary, group.typical.block.values[column]
    low, high, margin = summary.low[column], summary.high[column], summary.spread[column] / 2
    sizes = abs(group.rest.sample.values[column])
    sizes = np.log10(sizes[sizes > 0])
    if not (len(sizes) and margin and values.all()):
        return 0
    usual = np.median(sizes)
    ratio = float(np.median(np.log10(abs(values))) - usual)
    reach = sizes.max() - usual if ratio > 0 else usual - sizes.min()
    if abs(np.log10(abs(values)) - usual).min() < reach + CLEAR_OF_THE_REST:
        return 0
    powers = [round(ratio)] if abs(ratio - round(ratio)) <= max(0.1, 3 * sizes.std()) else []
    if sizes.std() > NARROW:  # any large value is ten times some other, and a thousand is the likeliest factor
        powers = [power for power in (3 * round(ratio / 3), *powers) if abs(power) > 1 and abs(ratio - power) < 1]
    for power in powers:
        mended = values / np.power(10.0, power)
        if reach + 0.6 <= abs(power) <= 308 and np.mean((mended >= low - margin) & (mended <= high + margin)) >= 0.9:
            return power
    return 0


def _speaks_for_itself(group: Group, power: int) -> bool:
    """A hundredfold error speaks for itself, even in many rows or in a table too small to show its tails."""
    gap, column, rest = group.suspects.gap, blamed(group)[0], group.rest.summary
    if not gap or abs(power) < 2 or gap.outer < 8 * gap.inner:
        return False
    if not is_few(group):  # doses of 1, 10 and 1,000 are levels, and hold one value each
        return group.suspects.significant and len(np.unique(group.typical.block.values[column])) > FEW
    narrow = group.sign is Sign.VALUE and rest.spread[column] <= 0.35 * abs(rest.centre[column])
    return bool(group.suspects.significant or narrow or (power >= 3 and gap.chance < 1e-3))
