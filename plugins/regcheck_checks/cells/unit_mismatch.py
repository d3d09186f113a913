from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Group, Integers, Mend, Search, Suspects, Verdict, counted
from regcheck.pictures import Picture
from regcheck.pictures import values as draw_values
from regcheck_checks._words import listing, number, share
from regcheck_checks.cells._codes import is_spelt_as_code
from regcheck_checks.cells._likeness import A_KIND, Likeness
from regcheck_checks.cells._piles import can_mend, plain_numbers
from regcheck_checks.cells._two_units import OtherUnit, two_units
from regcheck_checks.rows._choosers import Outside
from regcheck_checks.rows._damage import GENERAL_RULES, group_finding, in_rows, same_rows, usual_range, values
from regcheck_checks.rows._groups import FEW, Sign, apart, blamed
from regcheck_checks.rows._probes import (
    MOST_PROBES,
    Natural,
    Peaks,
    Probes,
    Scorer,
    column_doubt,
    column_level,
    most_rows,
    signed_values,
    starkest,
)
from regcheck_checks.rows._tails import Tail, choose_gap
from regcheck_checks.rows._verdicts import is_explained_target, is_few

MIXED = "two units"  # the sign of the rows of a second hump
TINY = 20  # times smaller than the median; a hundredth of any value up to five times the median is
CAUTION = 10  # times the chance that a bell's own tail comes so near zero, which few rows can only guess at
SKEWED = 1.5  # the upper decile's distance from the median, over the lower one's
# All of these are in log₁₀ of the cells' sizes.
CLEAR, CLEAR_SPREADS = 0.4, 1.5  # from the nearest other cell; the widest columns have the widest natural gaps
NARROW = 0.15  # a spread up to which a factor of 10 can be told from a long tail
TIGHT = 0.2  # of the others' spread; cells in another unit vary as the others do
HUNDREDFOLD, LARGEST_POWER = 2, 308  # places and firms may differ by the first; floats end at the second
ORDINARY, MARGIN = 0.9, 0.25  # of the cells, that a factor brings into the others' range or within so much of it
SURE = 0.95  # the chance that the likeliest factor is the true one, if it is to be named
STARK = 8  # the ratio across a gap that speaks for itself
STEADY, UNLIKELY = (
    0.35,
    1e-3,
)  # a spread over the mean, and a gap's chance, that do so where the rows are too few to test
REMEDY = "Check the unit and the decimal point."


class UnitMismatch(Check):
    """Some cells of a column are in another unit.

    Either a few cells stand far from their column, and would be ordinary if multiplied or divided by a power of ten.
    The power is named only where the column and the fit leave no doubt about it. A factor of 10 is looked for only
    in a narrow column, because in a wide one any large value would fit.

    Or, at any share, the sizes in a column without negative values form two humps of one shape, which lie a power
    of ten or a common unit apart (inches, pounds, months, minutes). Unless they are far apart and the factor is 100 or
    more, the rows of both must be alike in their other columns. A hump needs about 40 rows, or 15 if it is far from
    the other and its rows are alike.

    Cells that are nearly all the same are never in another unit. Nor, up to a factor of 100, are the cells of a
    kind of row that differs in other columns too, such as the years of one small country.

    **Why it matters.** One cell in grams among kilograms flattens the column's coefficient toward zero.

    **Example.** `lot_sqft is 8,400,000, which would be ordinary if divided by 1,000`

    **Fix.** Check the unit and the decimal point at the source, and convert the cells.
    """

    name = "unit-mismatch"
    always_searches = True

    def searches(self, fit: Fit) -> list[Search]:
        return [TwoUnits(fit), NearZero(fit)]

    def verdict(self, group: Group) -> Verdict | None:
        if isinstance(found := group.suspects.excess, OtherUnit):
            return Verdict("a second hump of the same shape", gross=True, identity=f"{np.log10(found.factor):.0f}")
        if group.sign not in list(Sign) or (group.sign is not Sign.TINY and is_explained_target(group)):
            return None
        if (powers := _powers(group)) and _speaks_for_itself(group, powers[0]):
            return Verdict("ordinary in another unit", gross=True, identity=str(powers[0]))
        gap = group.suspects.gap
        is_apart = group.sign is Sign.TINY and group.suspects.significant and gap and gap.outer >= STARK * gap.inner
        return Verdict("far nearer to zero than the others", clear=False) if is_apart and is_few(group) else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in fit.groups:
            if isinstance(found := group.suspects.excess, OtherUnit):
                yield self._of_a_hump(group, found)
        for group in apart(fit):
            if group.verdict.clear and (powers := _powers(group)):
                yield self._of_cells(group, powers)

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in ("influential-rows", *GENERAL_RULES) and same_rows(mine, other)

    def _of_a_hump(self, group: Group, found: OtherUnit) -> Finding:
        column, factor = found.column, found.factor
        part = share(group.count / group.rest.stored.present.cells[column])
        size = f"{'about ' * (not found.is_known)}{number(max(factor, 1 / factor), 4)}"
        message = (
            f"{group.rest.design.labels[column]} is in two units: {counted(group.count, 'row')} ({part}) are {size} "
            f"times {'larger' if factor > 1 else 'smaller'} than the others, which are {usual_range(group, column)}"
        )
        return self._report(group, message, "Find out which unit each row has, and convert them to one.", factor)

    def _of_cells(self, group: Group, powers: list[int]) -> Finding:
        column, factors = (
            blamed(group)[0],
            listing((number(10.0 ** abs(k)) for k in sorted(powers, key=abs)), last="or"),
        )
        verb = "divided" if powers[0] > 0 else "multiplied"
        message = f"{values(group, column)}{in_rows(group)}, which would be ordinary if {verb} by {factors}"
        return self._report(group, message, REMEDY, None if powers[1:] else 10.0 ** powers[0], str(powers[0]))

    def _report(self, group: Group, message: str, remedy: str, factor: float | None, identity: str = "") -> Finding:
        """A cell whose factor is in doubt cannot be recovered."""
        design, columns = group.rest.design, blamed(group)
        names = [design.sources[column] for column in columns if can_mend(design, column)]
        mends = [Mend.convert(name, 1 / factor) if factor else Mend.blank(name) for name in names]
        pictures = [Picture(draw_values, (columns[0],), True)]
        return group_finding(self, group, message, remedy, identity, pictures, mends, factor=factor)


class TwoUnits(Search):
    stage = 15

    def suspects(self, state: None, natural: Natural) -> Iterator[Suspects]:
        for found in sorted(two_units(self.fit), key=lambda found: self.fit.design.labels[found.column]):
            yield Suspects(MIXED, found, found.column, str(found.column))


class NearZero(Probes):
    """A gap in the ratios to the median. In a bell-shaped column the tail can reach zero by itself, though."""

    stage, by_column = 30, True

    @cached_property
    def _columns(self) -> Integers:
        bulk = self.bulk
        own = np.flatnonzero(bulk.smooth & plain_numbers(self.fit) & (bulk.low > 0) & (bulk.low * TINY <= bulk.median))
        if len(own) <= MOST_PROBES:
            return own
        ratios = bulk.median[own, None] / np.column_stack([bulk.ordered[own], bulk.low[own]])
        return np.sort(own[starkest(ratios, TINY)])

    def scorer(self) -> Scorer | None:
        return partial(signed_values, self._columns, np.full(len(self._columns), -1)) if len(self._columns) else None

    def suspects(self, peaks: Peaks | None, natural: Natural) -> Iterator[Suspects]:
        fit, bulk = self.fit, self.bulk
        for probe, column in enumerate(self._columns.tolist()):
            median, (negated, exact, _) = bulk.median[column], self.tail(probe, peaks)
            distances = Tail((negated + median) / bulk.scale[column], exact, self.weight)
            most = most_rows(fit, natural, Sign.TINY, str(column), column)
            gaps = replace(distances, scores=median / -negated).gaps(most, TINY)
            cells = bulk.values(column)
            if cells[-1 - len(cells) // 10] - median < SKEWED * (median - cells[len(cells) // 10]):
                by_tail = [distances.chance(gap.count) * (gap.inner / gap.outer) ** gap.count for gap in gaps]
                gaps = [
                    replace(gap, chance=max(gap.chance, CAUTION * own)) for gap, own in zip(gaps, by_tail, strict=True)
                ]
            if found := choose_gap(gaps, column_level(fit), column_doubt(fit)):
                yield Suspects(Sign.TINY, Outside(column, low=median / found[0].cut), column, str(column), *found)


def _powers(group: Group) -> list[int]:
    """Each k for which the cells at fault may be 10ᵏ times what they should be, the likeliest first."""
    columns = blamed(group)
    low, high = group.summary.low[columns[0]], group.summary.high[columns[0]]
    if group.sign is Sign.CODE or (low == high and is_spelt_as_code(low)):
        return []
    if not plain_numbers(group.rest.stored)[columns].all():
        return []
    each = [_evidence(group, column) for column in columns]
    if not (powers := sorted(set.intersection(*map(set, each)))):
        return []
    if max(map(abs, powers)) <= HUNDREDFOLD and group.count > FEW and _is_a_kind(group, columns[0]):
        return []
    scores = np.array([sum(own[power] for own in each) + _fit_of(group, columns, power) for power in powers])
    chances = np.exp(scores - scores.max()) / np.exp(scores - scores.max()).sum()
    order = np.argsort(-chances, kind="stable")
    return [powers[at] for at in order[: np.searchsorted(np.cumsum(chances[order]), SURE) + 1]]


def _is_a_kind(group: Group, column: int) -> bool:
    """The years of one small country differ from the rest in other columns too."""
    likeness = Likeness(group.rest.stored.present)
    chosen = group.suspects(group.rest.stored.present.sample)[: len(likeness.cells(column))]
    return bool(chosen.any()) and likeness.difference(column, chosen) > A_KIND


def _evidence(group: Group, column: int) -> dict[int, float]:
    """For each power that makes the cells ordinary, the log-likelihood of their sizes."""
    bulk, cells = group.rest.present, group.sample.values[column]
    cells, others = cells[~np.isnan(cells)], abs(np.append(bulk.values(column), [bulk.low[column], bulk.high[column]]))
    others = np.log10(others[others > 0])
    if not (len(cells) and len(others) and cells.all() and (spread := others.std())):
        return {}
    sizes, usual = np.log10(abs(cells)), np.median(others)
    ratio = float(np.median(sizes) - usual)
    outer = others[others >= usual] if ratio > 0 else others[others <= usual]
    gap = abs(sizes - usual).min() - abs(outer - usual).max()
    if gap < max(CLEAR, CLEAR_SPREADS * np.sqrt(np.mean((outer - usual) ** 2))):
        return {}
    if len(sizes) >= FEW and sizes.std() < TIGHT * spread * (len(sizes) > FEW) + 1e-12:
        return {}
    evidence, margin = {}, MARGIN * (bulk.high[column] - bulk.low[column])
    for power in range(round(ratio) - 1, round(ratio) + 2):
        if abs(power) <= LARGEST_POWER and power * ratio > 0:
            mended = cells / np.power(10.0, power)
            inside = (mended >= bulk.low[column] - margin) & (mended <= bulk.high[column] + margin)
            if np.mean(inside & (sizes - power >= others.min() - spread)) >= ORDINARY:
                evidence[power] = _log_likelihood((sizes - power - usual) / spread)
    is_tenfold = abs(max(evidence, key=evidence.__getitem__, default=0)) == 1
    return {} if is_tenfold and spread > NARROW else evidence


def _fit_of(group: Group, columns: list[int], power: int) -> float:
    """The log-likelihood of the rows' residuals, once their cells are converted."""
    if not (group.used and group.rest.design.target and group.after.residual_df) or group.after.is_exact:
        return 0.0
    block = group.typical.block
    converted = block.values.copy()
    converted[columns] /= np.power(10.0, power)
    rows = group.rest.rows_of(replace(block, values=converted))
    return _log_likelihood(np.nan_to_num(rows.scaled_residual / np.sqrt(1 + rows.hat)))


def _log_likelihood(scores: Floats) -> float:
    """Under Student's t with 5 degrees of freedom, because real tails are heavy."""
    return float(-3 * np.log1p(scores.clip(-1e100, 1e100) ** 2 / 5).sum())


def _speaks_for_itself(group: Group, power: int) -> bool:
    """A hundredfold error speaks for itself, even in many rows or in a table too small to show its tails."""
    gap, column, rest = group.suspects.gap, blamed(group)[0], group.rest.summary
    if not gap or abs(power) < 2 or gap.outer < STARK * gap.inner:
        return False
    if not is_few(group):  # doses of 1, 10 and 1,000 are levels, and hold one value each
        return group.suspects.significant and len(np.unique(group.sample.values[column])) > FEW
    narrow = group.sign is Sign.VALUE and rest.spread[column] <= STEADY * abs(rest.centre[column])
    return bool(group.suspects.significant or narrow or (power >= 3 and gap.chance < UNLIKELY))
