"""Tells a code for "missing" from a measurement. Any one of five tests makes it a code."""

import re
from collections.abc import Iterator

import numpy as np

from regcheck import Bulk, Floats, Regression
from regcheck_checks._words import cell, quoted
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
REPEATED, PILE = 3, 5  # rows that make a code-like number no accident, and any other number
STRAYS = 5  # cells that may lie beyond a code
MOST_CODES = 5  # side by side, which tell apart the reasons for a missing value
SPIKE = 3  # times the rows of the values next to it
PRICES = 0.3  # with so many values that end in 9, one more is a price
FULL_STEP, FULL_SHARE = 10, 0.02  # rows at the top of a scale; a count's tail thins out before it ends
MANY_VALUES = 10
FAR_PAST_A_SCALE, FAR_STEPS = 4, 5
RARE_ZEROS, NARROW, CLEAR_OF_ZERO = 0.05, 4, 2


def codes(fit: Regression) -> Iterator[StandIn]:
    bulk, labelled = fit.present, list(_labelled(fit))
    yield from labelled
    for column, side in _edges(fit):
        if not any(found.column == column for found in labelled) and (found := _at_edge(bulk, column, side)):
            yield found


def reason(code: float, outer: float, count: float, others: Floats) -> tuple[str, bool] | None:
    """Why `count` cells from `code` out to `outer` stand for missing, and whether that is sure. `others` ascend."""
    if len(others) < 2 or others[0] == others[-1]:
        return None
    values, counts = np.unique(others, return_counts=True)
    if code > others[-1]:
        values, counts = values[::-1], counts[::-1]
    gap, width, spread = abs(code - values[0]), abs(values[-1] - values[0]), others.std()
    is_spike = count > SPIKE * counts[:STRAYS].max()
    is_scale = min(values[0], values[-1]) in (0, 1) and bool((abs(np.diff(values)) == 1).all())
    is_scale &= counts[0] >= max(FULL_STEP, FULL_SHARE * len(others))
    if code == 0:
        is_measured = len(values) >= MANY_VALUES and NARROW * spread <= others.mean() <= NARROW * others[0]
        if is_measured and REPEATED <= count <= RARE_ZEROS * len(others) and gap >= CLEAR_OF_ZERO * spread:
            return "is zero in a few rows of a narrow positive column", True
        return None
    if code < 0 <= others[0] and code % 1 == 0 and (count >= REPEATED or is_spelt_as_code(code)):
        step = np.median(abs(np.diff(values[: STRAYS + 1])))
        skips_zero = others[0] > 0 and gap >= 2 * step and (len(values) > REPEATED or SPIKE * count < len(others))
        if gap >= FAR_STEPS * step or skips_zero or (is_spike and len(values) >= MANY_VALUES):
            return "is negative, unlike every other value", True
    if is_spelt_as_code(code) and np.mean(others % 10 == 9) <= PRICES:
        is_lone_and_clear = gap >= width * (1 if abs(code) > 100 else 2)
        if is_lone_and_clear or (count >= REPEATED and gap >= max(spread / 2, abs(code) / 10) * (1 if is_spike else 2)):
            return "is spelt as a code, and clear of the other values", True
    if is_scale and code > values[0] + 1:
        is_digit = outer == 9 or (outer in (7, 8) and gap >= FAR_PAST_A_SCALE and count < counts[0])
        if is_digit or (count >= REPEATED and gap >= FAR_PAST_A_SCALE * max(width, FAR_PAST_A_SCALE)):
            return "is off the scale of the other values", bool(count < counts.mean())
    if count >= PILE and is_spike and len(values) >= MANY_VALUES and gap >= width and code != 1:
        return "is one value in many rows, far from all others", bool(gap >= SPIKE * width)
    return None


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
                    yield StandIn(at, value, value, f"is labelled {quoted(text)}", cell(value), True, is_seen)


def _edges(fit: Regression) -> Iterator[tuple[int, int]]:
    """The ends of columns that hold a repeated value or a whole number, with a gap or a change of sign nearby."""
    bulk = fit.present
    columns = np.flatnonzero(watched(fit) & ((bulk.high - bulk.low != bulk.distinct - 1) | (bulk.low < 0)))
    depth, last = np.arange(STRAYS + REPEATED), bulk.sampled[columns, None] - 1
    median, scale = bulk.median[columns], bulk.scale[columns]
    for side, extreme in (-1, bulk.low[columns]), (1, bulk.high[columns]):
        outermost = bulk.ordered[columns[:, None], np.minimum(depth, last) if side < 0 else (last - depth).clip(0)]
        repeats = outermost[:, : 1 - REPEATED] == outermost[:, REPEATED - 1 :]
        is_odd = repeats.any(axis=1) | (extreme % 1 == 0) | (abs(extreme - median) > 2 * abs(outermost[:, -1] - median))
        is_odd &= (extreme != 0) | (median > CLEAR_OF_ZERO * scale)
        yield from ((column, side) for column in columns[is_odd].tolist())


def _at_edge(bulk: Bulk, column: int, side: int) -> StandIn | None:
    """The extreme, or else the first repeated value; each with as many codes beside it as pass a test."""
    cells = bulk.values(column)
    outermost = cells[::-side][: STRAYS + REPEATED].tolist()
    repeated = [value for value, later in zip(outermost, outermost[REPEATED - 1 :], strict=False) if value == later]
    for outer in dict.fromkeys(
        [float((bulk.high if side > 0 else bulk.low)[column]), *filter(is_spelt_as_code, repeated)]
    ):
        run = [outer]
        while len(run) < MOST_CODES and len(inner := _inside(cells, run[-1], side)):
            if not _go_together(outer, following := float(inner[::-side][0])):
                break
            run.append(following)
        for code in reversed(run):
            others = _inside(cells, code, side)
            seen = len(cells) - len(others) - len(_inside(cells, outer, -side))
            if not (seen >= REPEATED or is_spelt_as_code(code) or abs(code) < MANY_VALUES or code < 0):
                continue
            if found := reason(code, outer, seen if bulk.is_whole else max(seen, REPEATED), others):
                low, high = sorted([code + 0.0, outer + 0.0])
                return StandIn(column, low, high, found[0], cell(low), found[1], bulk.is_whole or seen >= PILE)
    return None


def _inside(cells: Floats, value: float, side: int) -> Floats:
    return cells[: np.searchsorted(cells, value)] if side > 0 else cells[np.searchsorted(cells, value, "right") :]


def _go_together(outer: float, inner: float) -> bool:
    """As 77 and 99 do, or 8 and 9, or -9 and -1."""
    if outer < 0:
        return inner < 0 and inner % 1 == 0 and outer % 1 == 0 and (outer > -10 or is_spelt_as_code(inner))
    if outer < 10:
        return outer in (8, 9) and inner in (7, 8)
    return is_spelt_as_code(outer) and is_spelt_as_code(inner) and outer < 2 * inner
