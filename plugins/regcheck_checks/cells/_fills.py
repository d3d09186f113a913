"""Tells a value that was filled in from one that is common by nature."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Regression
from regcheck_checks.cells._digits import SINGLE, computed, may_be_a_mean
from regcheck_checks.cells._likeness import A_KIND, ALIKE, Likeness
from regcheck_checks.cells._piles import MANY_ROWS, MANY_VALUES, Piles, others_than, watched
from regcheck_checks.cells._stand_ins import StandIn

# Which piles are spikes.
SPIKE, STARK = 0.5, 0.8  # of a pile's rows are in excess of its neighbours'
MOST_SHARE = 0.65  # of a column; past it the value is the rule, as with refunds of zero
FEWEST_VALUES = 8  # on a shorter scale, one answer may well outnumber all others
LONE = 3  # times the excess of any other pile; people who round make many piles
UNSURE_SHARE = 0.03  # of a column; smaller spikes are common in real tables, and harm little, so they need proof
MOST_TRIES = 32  # spikes that prove natural, the likeliest fills first, before a table counts as sparse by nature
# What a spike's own value says.
EXACT = 1e-4  # standard deviations from the mean
STANDARD = 0.01  # from 1, the spread of standard scores
MIDDLE = 0.2  # standard deviations from the mean, or the difference between the shares below and above
LONG, CONTINUOUS = 5, 100  # digits past which rows do not agree by chance; the different values of such a column
UNTIED = 0.9  # different values for each cell; such a column is no property of places or firms
CONVENTIONS = (12, 24, 52)  # round in years of school, hours and weeks
CLEAR_OF_ZERO, MOST_ZEROS = 1.5, 0.4  # standard deviations; the share past which "none" is likelier than "not known"
# What the other columns say. `Likeness.keeping` is 0 for a fill, and 1 for a true value.
HALFWAY = 0.5
DECIDED, SURE = 4, 6  # standard errors


def fills(fit: Regression) -> Iterator[StandIn]:
    piles, likeness, tries = Piles.of(fit.present), Likeness(fit.present), 0
    known = computed(fit, piles)
    yield from (_fill(piles, at, "has digits that the other values lack") for at in known)
    for at, is_lone in _spikes(fit, piles):
        if at in known:
            continue
        found = _judged(fit, likeness, piles, at, is_lone)
        if found and (found.is_sure or piles.counts[at] >= UNSURE_SHARE * fit.present.sampled[found.column]):
            yield found
        elif (tries := tries + 1) == MOST_TRIES:
            return


def _spikes(fit: Regression, piles: Piles) -> list[tuple[int, bool]]:
    """Each column's largest spike inside its range, and whether it is the only one; and the spikes at zero."""
    bulk, at = fit.present, np.flatnonzero(piles.excess * watched(fit)[piles.columns])
    at = at[np.lexsort((-piles.excess[at], piles.columns[at]))]
    columns, values = piles.columns[at], piles.values[at]
    zeros, inner = at[values == 0], at[(values != 0) & (values > bulk.low[columns]) & (values < bulk.high[columns])]
    is_first = np.diff(piles.columns[inner], prepend=-1) > 0
    rivals = np.where(np.roll(is_first, -1), 0, np.roll(piles.excess[inner], -1))
    at = np.append(inner[is_first], zeros)
    lone = np.isin(at, inner[piles.excess[inner] >= np.maximum(LONE * rivals, MANY_ROWS)])
    columns, counts = piles.columns[at], piles.counts[at]
    is_spike = (piles.excess[at] >= SPIKE * counts) & (counts <= MOST_SHARE * bulk.sampled[columns])
    clearance = piles.values[piles.beside(at, 1)] / bulk.scale[columns]
    promise = np.where(lone, np.inf, np.where(piles.values[at] == 0, clearance, 0))
    chosen = np.flatnonzero(is_spike & (bulk.distinct[columns] >= FEWEST_VALUES)).tolist()
    chosen.sort(key=lambda place: (-promise[place], fit.design.labels[columns[place]]))
    return list(zip(at[chosen].tolist(), lone[chosen].tolist(), strict=True))


def _judged(fit: Regression, likeness: Likeness, piles: Piles, at: int, is_lone: bool) -> StandIn | None:
    bulk, column, value, fill = fit.present, int(piles.columns[at]), float(piles.values[at]), partial(_fill, piles, at)
    if _is_the_mean(fit, column, value):
        return fill("is exactly the mean of the other values")
    rest = others_than(bulk, column, value)
    spread, distance = rest.std(), abs(value - rest.mean())
    in_middle = abs(np.mean(rest < value) - np.mean(rest > value)) < MIDDLE or distance < MIDDLE * spread
    if not (is_lone or in_middle or value == 0):
        return None
    difference = likeness.difference(column, likeness.cells(column) == value)
    is_long = abs(float(f"{value:.{LONG}g}") - value) > SINGLE * abs(value) and bulk.distinct[column] >= CONTINUOUS
    is_stark = is_lone and piles.excess[at] >= STARK * piles.counts[at]
    is_untied = bulk.distinct[column] > UNTIED * len(rest)
    if is_long and is_stark and may_be_a_mean(value, rest) and (is_untied or difference < A_KIND):
        return fill("is the only spike of a continuous column", is_sure=False)
    if difference > ALIKE:
        return None
    kept, error = likeness.keeping(column, value)
    if abs(kept) < HALFWAY and kept + (DECIDED if is_lone or value == 0 else SURE) * error < 1:
        return fill("does not go with the rest of those rows", is_sure=kept + SURE * error < 1)
    if kept - error > HALFWAY or bulk.distinct[column] < MANY_VALUES:
        return None
    if value == 0 and rest[0] > CLEAR_OF_ZERO * spread and piles.counts[at] < MOST_ZEROS * bulk.sampled[column]:
        return fill("is far from the other values, in rows like all others", is_sure=False)
    if is_lone and in_middle and not _is_round(value):
        return fill("is the only spike of a smooth column, and in its middle", is_sure=False)
    return None


def _is_the_mean(fit: Regression, column: int, value: float) -> bool:
    """Not the middle point of a symmetric design, nor the zero of differences. That of standard scores is a fill."""
    rest = others_than(fit.present, column, value)
    tolerance = EXACT * fit.present.scale[column]
    is_mean = min(abs(value - rest.mean()), abs(value - fit.summary.centre[column])) < tolerance
    return bool(
        is_mean and abs(rest[0] + rest[-1] - 2 * value) > tolerance and (value or abs(rest.std() - 1) < STANDARD)
    )


def _is_round(value: float) -> bool:
    """As 40, 37.5, 0.8 and 350 are, which people choose."""
    digits = f"{abs(value):.6e}".partition("e")[0].replace(".", "").rstrip("0")
    return digits[1:] in ("", "5") or value % 5 == 0 or value % 1 == 0.5 or value in CONVENTIONS


def _fill(piles: Piles, at: int, reason: str, is_sure: bool = True) -> StandIn:
    value = float(piles.values[at]) + 0.0
    return StandIn(int(piles.columns[at]), value, value, reason, "middle" if value else "zero", bool(is_sure))
