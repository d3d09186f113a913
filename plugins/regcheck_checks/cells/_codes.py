"""Tells a code for "missing" from a measurement. Any one of five tests makes it a code."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regcheck import Bulk, Floats, Integers, Regression, record
from regcheck_checks._words import cell, quoted
from regcheck_checks.cells._likeness import A_KIND, Likeness
from regcheck_checks.cells._piles import watched
from regcheck_checks.cells._stand_ins import StandIn

# Runs of one digit as surveys and loggers write them, the limits of number types, and netCDF's and GIS fill values.
SPELLING = re.compile(
    r"-?(9+[6-9](\.9+|\.25)?|9\.9+|88+|77+|666+|1e\+[23]0|9\.96921e\+36|3\.40282e\+38|1\.79769e\+308|9\.22337e\+18)"
    r"|-?3276[78]|65535|-?214748364[78]|4294967295"
)
LABEL = re.compile(
    r"(refus(ed|al)|do(es)? ?n.?t know|dk|n/?a|niu|iap|no (answer|response|data)|missing|unknown"
    r"|(in|not )applicable|not (ascertained|asked|available|reported|stated|answered|known|in universe)"
    r"|(valid|invalid|legitimate) skip|skipped|declined|prefer not to \w+|non-?(response|interview))\b"
)
LABELLED = "labelled"  # the kind of all such codes
REPEATED, PILE = 3, 5  # rows that make a number like a code no accident, and any other number
STRAYS = 5  # cells that may lie beyond a code
MOST_CODES = 5  # side by side, which tell apart the reasons for a missing value
SPIKE, NEAREST = 3, 5  # times the rows of any of the nearest values
MEASURED = 10  # different values; a shorter list is one of levels, such as doses, which may lie any distance apart
FAR_STEPS = 5  # of the column's own; nearer than that, -1 may be one more step below 0
PRICES = 0.3  # with so many values that end in 9, one more is a price
ROUND_GAP = 0.1  # of the code; 99 is no code among percentages that reach 92
FULL_ROWS, FULL_SHARE = 10, 0.02  # at the top of a scale; a count's tail thins out before it ends
OFF_A_SCALE = 4  # steps for a 7 or an 8, and lengths of the scale for any other number; 8 cylinders follow 6
SURELY_FAR = 3  # ranges of the other values; a nearer pile may be the mean of what was top-coded
RARE = 0.05  # of the others; more rows may be a kind of their own, and more zeros are for `filled-values` to judge
NARROW, CLEAR_OF_ZERO = 4, 2  # standard deviations from zero, of the mean and of the least value
Reason = tuple[str, bool]  # and whether it is sure


@record
class Edge:
    """Some cells at an end of a column, from `code` out to `outer`, and the ascending cells inside them."""

    code: float
    outer: float
    count: float  # of the commonest of them
    others: Floats

    @cached_property
    def tally(self) -> tuple[Floats, Integers]:
        """The other values and their rows, the nearest first."""
        values, counts = np.unique(self.others, return_counts=True)
        return (values[::-1], counts[::-1]) if self.code > values[-1] else (values, counts)

    @property
    def gap(self) -> float:
        return float(max(self.code - self.others[-1], self.others[0] - self.code))

    @property
    def width(self) -> float:
        return float(self.others[-1] - self.others[0])

    @property
    def is_spike(self) -> bool:
        return bool(self.count > SPIKE * self.tally[1][:NEAREST].max())

    @property
    def is_measured(self) -> bool:
        return len(self.tally[0]) >= MEASURED

    def reason(self) -> Reason | None:
        """Why the cells stand for missing, if they do."""
        if len(self.others) < 2 or not self.width:
            return None
        tests = (_rare_zero,) if self.code == 0 else (_wrong_sign, _spelt, _off_the_scale, _far_pile)
        return next(filter(None, (test(self) for test in tests)), None)


def codes(fit: Regression) -> Iterator[StandIn]:
    bulk, labelled = fit.present, list(_labelled(fit))
    yield from labelled
    for column, side in _edges(fit):
        if not any(found.column == column for found in labelled) and (found := _at_edge(bulk, column, side)):
            yield found


def _rare_zero(edge: Edge) -> Reason | None:
    others, spread = edge.others, edge.others.std()
    is_narrow = NARROW * spread <= others.mean() <= NARROW * others[0] and others[0] >= CLEAR_OF_ZERO * spread
    is_rare = REPEATED <= edge.count <= RARE * len(others)
    return (
        ("is zero in a few rows of a narrow positive column", True)
        if is_narrow and is_rare and edge.is_measured
        else None
    )


def _wrong_sign(edge: Edge) -> Reason | None:
    if not (edge.code < 0 <= edge.others[0] and edge.code % 1 == 0 and edge.count >= REPEATED):
        return None
    steps = edge.gap / np.median(np.diff(edge.tally[0][: NEAREST + 1]))
    is_mirrored = edge.code == -1 > edge.outer >= -MOST_CODES  # a scale from -3 to 3 may lack a middle
    skips_zero = edge.others[0] > 0 and steps > 1 and edge.count < len(edge.others) / 2 and not is_mirrored
    is_code = steps >= FAR_STEPS or skips_zero or (edge.is_spike and edge.is_measured)
    return ("is negative, unlike every other value", True) if is_code else None


def _spelt(edge: Edge) -> Reason | None:
    """One cell must be farther out than several, and a number of two digits is spelt so by chance more often."""
    if not is_spelt_as_code(edge.code) or np.mean(edge.others % 10 == 9) > PRICES:
        return None
    least = edge.width * (1 if abs(edge.code) > 100 else 2) * (edge.code > -99 or edge.others[0] < 0)
    if edge.count >= REPEATED:
        least = min(least, max(edge.others.std() / 2, ROUND_GAP * abs(edge.code)) * (1 if edge.is_spike else 2))
    is_sure = edge.gap >= edge.width or edge.code < 0 <= edge.others[0] or edge.count <= RARE * len(edge.others)
    return ("is spelt as a code, and clear of the other values", is_sure) if edge.gap >= least else None


def _off_the_scale(edge: Edge) -> Reason | None:
    if edge.gap <= 1 or edge.others[0] not in (0, 1):
        return None
    values, counts = edge.tally
    is_full = counts[0] >= max(FULL_ROWS, FULL_SHARE * len(edge.others))
    rises_again = edge.gap >= OFF_A_SCALE and edge.count >= max(FULL_ROWS, counts[0])
    if (np.diff(values) != -1).any() or not (is_full or (rises_again and edge.outer == 9)):
        return None
    is_digit = edge.outer == 9 or (edge.outer in (7, 8) and edge.gap >= OFF_A_SCALE and edge.count < counts[0])
    is_far = edge.count >= REPEATED and edge.gap >= OFF_A_SCALE * max(edge.width, OFF_A_SCALE)
    return ("is off the scale of the other values", edge.count < counts.mean()) if is_digit or is_far else None


def _far_pile(edge: Edge) -> Reason | None:
    """But for 1, which is a natural end of shares and of counts."""
    is_code = edge.count >= PILE and edge.gap >= edge.width and edge.code != 1 and edge.is_spike and edge.is_measured
    return ("is one value in many rows, far from all others", edge.gap >= SURELY_FAR * edge.width) if is_code else None


def is_spelt_as_code(value: float) -> bool:
    return bool(SPELLING.fullmatch(f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e18 else f"{value:.6g}"))


def _labelled(fit: Regression) -> Iterator[StandIn]:
    """The file's own word, wherever in the range the value lies."""
    bulk, design = fit.present, fit.design
    for column in design.roles.columns:
        missing = [
            (value, text) for value, text in column.labels if LABEL.match(text.casefold().strip(" .-:0123456789"))
        ]
        if missing and column.name in design.labels[: len(bulk.low)]:
            at = design.labels.index(column.name)
            for value, text in missing:
                is_seen = value in (bulk.low[at], bulk.high[at]) or value in bulk.values(at)
                if bulk.numeric[at] and (is_seen or (bulk.low[at] < value < bulk.high[at] and not bulk.is_whole)):
                    yield StandIn(at, value, value, f"is labelled {quoted(text)}", LABELLED, True, is_seen)


def _edges(fit: Regression) -> Iterator[tuple[int, int]]:
    """The ends of columns at which some test could pass. It is one glance at all columns, because most have none."""
    bulk = fit.present
    is_unbroken = (bulk.high - bulk.low == bulk.distinct - 1) & (bulk.low >= 0)
    columns = np.flatnonzero(watched(fit) & ~is_unbroken)
    low, median, high = bulk.low[columns], bulk.median[columns], bulk.high[columns]
    depth, last = np.arange(STRAYS + REPEATED), bulk.sampled[columns, None] - 1
    for side, extreme, at in (-1, low, np.minimum(depth, last)), (1, high, (last - depth).clip(0)):
        outermost = bulk.ordered[columns[:, None], at]
        is_odd = (outermost[:, : 1 - REPEATED] == outermost[:, REPEATED - 1 :]).any(axis=1)
        is_tail = abs(np.diff(outermost)).max(axis=1, initial=0) == 1  # of a count, and without a gap
        if side > 0:
            is_odd &= ~is_tail
            is_odd |= np.isin(high, (7, 8, 9)) & np.isin(low, (0, 1))
        else:
            is_odd |= (low <= 0) & (low % 1 == 0)
            is_odd &= ~is_tail | (low < outermost[:, 0]) | (low < 0)
            is_odd &= (
                (low < 0) | (2 * median >= low + high) | ((low == 0) & (median > NARROW / 2 * bulk.scale[columns]))
            )
        is_odd |= np.fromiter(map(is_spelt_as_code, extreme.tolist()), bool, len(columns))
        yield from ((column, side) for column in columns[is_odd].tolist())


def _at_edge(bulk: Bulk, column: int, side: int) -> StandIn | None:
    """The extreme, or a code just inside a few strays; each with as many codes beside it as pass a test."""
    cells, extreme = bulk.values(column), float((bulk.high if side > 0 else bulk.low)[column])
    outermost = cells[::-side][: STRAYS + REPEATED].tolist()
    repeated = [value for value, later in zip(outermost, outermost[REPEATED - 1 :], strict=False) if value == later]
    for outer in dict.fromkeys([extreme, *filter(is_spelt_as_code, repeated[:1])]):
        run = [outer]
        while len(run) < MOST_CODES and len(inner := _inside(cells, run[-1], side)):
            if not _go_together(outer, following := float(inner[::-side][0])):
                break
            run.append(following)
        counts = np.maximum.accumulate(np.searchsorted(cells, run, "right") - np.searchsorted(cells, run)).tolist()
        for code, seen in reversed(list(zip(run, counts, strict=True))):
            edge = Edge(code, outer, seen if bulk.is_whole else max(seen, REPEATED), _inside(cells, code, side))
            if (found := edge.reason()) and (outer == extreme or not _is_a_kind(bulk, column, outer)):
                low, high = sorted([code + 0.0, outer + 0.0])
                return StandIn(column, low, high, found[0], cell(low), bool(found[1]), bulk.is_whole or seen >= PILE)
    return None


def _is_a_kind(bulk: Bulk, column: int, value: float) -> bool:
    """A value that others pass is true if its rows differ in other columns too, as one town's tax rate of 666 is."""
    likeness = Likeness(bulk)
    return A_KIND < likeness.difference(column, likeness.cells(column) == value) < np.inf


def _inside(cells: Floats, value: float, side: int) -> Floats:
    return cells[: np.searchsorted(cells, value)] if side > 0 else cells[np.searchsorted(cells, value, "right") :]


def _go_together(outer: float, inner: float) -> bool:
    """As 77 and 99 do, or 8 and 9, or -9 and -1."""
    if outer < 0:
        return inner < 0 and inner % 1 == 0 and outer % 1 == 0 and (outer > -10 or is_spelt_as_code(inner))
    if outer < 10:
        return outer in (8, 9) and inner in (7, 8)
    return is_spelt_as_code(outer) and is_spelt_as_code(inner) and outer < 2 * inner
