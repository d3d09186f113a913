"""Tells a value that was filled in from one that is common by nature. Any one of five tests makes it a fill."""

from collections.abc import Iterator

import numpy as np

from regcheck import Floats, Integers, Regression
from regcheck_checks.cells._likeness import ALIKE, Likeness
from regcheck_checks.cells._piles import Piles, watched
from regcheck_checks.cells._stand_ins import StandIn

# A computed value has digits that the column lacks.
MOST_DECIMALS = 12
FRACTIONS = 120  # makes whole numbers of tenths, thirds, quarters and eighths
SINGLE = 2.0**-23  # many tables have been through single precision, so digits past it tell nothing
STRAY_DIGITS = 0.05  # of a pile's rows; with more rows off the grid than this, the column has no grid
ON_THE_GRID = 0.6  # of the different values; the others may be the means of groups
GROUP_REACH, BATCH_REACH = 0.5, 2  # standard deviations by which the mean of a group, or of a season, may differ
# A spike has far more rows than its neighbours.
SPIKE = 0.5  # of its rows are in excess of theirs
MOST_SHARE = 0.65  # of a column; past it the value is the rule, as with refunds of zero
FEWEST_VALUES, MANY_VALUES = 8, 20  # to show a spike at all, and to show that the column is smooth around it
LONE = 3  # times the excess of any other pile; people who round make many piles
LEAST_EXCESS = 20  # rows, for a spike that only its place speaks against
MIDDLE = 0.2  # standard deviations from the mean, or the difference between the shares below and above
EXACT = 1e-4  # standard deviations
STANDARD = 0.01  # from 1, the spread of standard scores
CLEAR_OF_ZERO, MOST_ZEROS = 1.5, 0.4  # standard deviations, and the share of the column
# The other columns bear witness. `Likeness.keeping` is 0 for a fill, and 1 for a true value.
HALFWAY = 0.5
DECIDED, SURE = 4, 6  # standard errors
CONVENTIONS = (12, 24, 52)  # round in years of school, hours and weeks
MOST_TRIES = 32  # spikes that prove natural, the likeliest fills first, before a table counts as sparse by nature


def fills(fit: Regression) -> Iterator[StandIn]:
    piles = Piles.of(fit.present)
    computed = {at for at in _finer_than_neighbours(fit, piles) if _is_computed(fit, piles, at)}
    for at in sorted(computed):
        yield _fill(int(piles.columns[at]), float(piles.values[at]), "has digits that the other values lack")
    likeness, tries = Likeness(fit.present), 0
    for at, is_lone in _spikes(fit, piles):
        if at in computed:
            continue
        if found := _judged(fit, likeness, int(piles.columns[at]), float(piles.values[at]), is_lone):
            yield found
        elif (tries := tries + 1) == MOST_TRIES:
            return


def _decimals(values: Floats, scale: Floats | float) -> Integers:
    """That each value is written with, as far as single precision shows in a column of this scale."""
    powers = 10.0 ** np.arange(MOST_DECIMALS)[:, None]
    misses = abs(values - (values * powers).round() / powers)
    return np.asarray(MOST_DECIMALS - np.sum(misses <= SINGLE * np.maximum(abs(values), scale), axis=0))


def _finer_than_neighbours(fit: Regression, piles: Piles) -> list[int]:
    at = np.flatnonzero(piles.large & watched(fit)[piles.columns])
    at = at[piles.values[at] % 1 != 0]
    scales = fit.present.scale[piles.columns[at]]
    own, below, above = (_decimals(piles.values[piles.beside(at, step)], scales) for step in (0, -1, 1))
    return list(at[own > np.maximum(below, above)].tolist())


def _is_computed(fit: Regression, piles: Piles, at: int) -> bool:
    value, count, column = piles.values[at], piles.counts[at], piles.columns[at]
    own, scale = piles.span(column), fit.present.scale[column]
    digits = _decimals(piles.values[own], scale)
    finer = digits >= digits[at - own.start]
    if np.mean(~finer) < ON_THE_GRID or piles.counts[own][finer & ~piles.large[own]].sum() > STRAY_DIGITS * count:
        return False
    rest, is_alone, grid = _others(fit, column, value), finer.sum() == 1, digits[~finer].max()
    distance = abs(value - rest.mean()) / rest.std()
    # One more digit, a third or an eighth may be measured too, and so must be many rows just at the mean.
    if _decimals(np.array([value]) * FRACTIONS, scale * FRACTIONS)[0] <= grid:
        return bool(is_alone and count >= LEAST_EXCESS and distance * np.sqrt(count) < 2 and value * 2 % 1)
    return bool(distance < (BATCH_REACH if is_alone and len(digits) >= MANY_VALUES else GROUP_REACH))


def _spikes(fit: Regression, piles: Piles) -> list[tuple[int, bool]]:
    """Each column's largest spike inside its range, and whether it is the only one; then the spikes at zero."""
    bulk, at = fit.present, np.flatnonzero(piles.excess * watched(fit)[piles.columns])
    at = at[np.lexsort((-piles.excess[at], piles.columns[at]))]
    columns, values = piles.columns[at], piles.values[at]
    zeros, inner = at[values == 0], at[(values != 0) & (values > bulk.low[columns]) & (values < bulk.high[columns])]
    is_first = np.diff(piles.columns[inner], prepend=-1) > 0
    rivals = np.where(np.roll(is_first, -1), 0, np.roll(piles.excess[inner], -1))
    lone = set(inner[piles.excess[inner] >= np.maximum(LONE * rivals, LEAST_EXCESS)].tolist())
    at = np.append(inner[is_first], zeros)
    columns, counts = piles.columns[at], piles.counts[at]
    is_spike = (piles.excess[at] >= SPIKE * counts) & (counts <= MOST_SHARE * bulk.sampled[columns])
    gaps = piles.values[piles.beside(at, 1)] / bulk.scale[columns]
    promise = np.where(piles.values[at] == 0, gaps, np.where(np.isin(at, list(lone)), np.inf, 0))
    chosen = np.flatnonzero(is_spike & (bulk.distinct[columns] >= FEWEST_VALUES)).tolist()
    chosen.sort(key=lambda place: (-promise[place], fit.design.labels[columns[place]]))
    return [(place, place in lone) for place in at[chosen].tolist()]


def _judged(fit: Regression, likeness: Likeness, column: int, value: float, is_lone: bool) -> StandIn | None:
    rest = _others(fit, column, value)
    mean, spread = rest.mean(), rest.std()
    exactly = EXACT * min(spread, fit.present.scale[column])
    is_mean = min(abs(value - mean), abs(value - fit.summary.centre[column])) < exactly
    # So is the middle point of a symmetric design, and the zero of differences. That of standard scores is a fill.
    if is_mean and abs(rest[0] + rest[-1] - 2 * value) > exactly and (value or abs(spread - 1) < STANDARD):
        return _fill(column, value, "is exactly the mean of the other values")
    in_middle = abs(np.mean(rest < value) - np.mean(rest > value)) < MIDDLE or abs(value - mean) < MIDDLE * spread
    if not (is_lone or in_middle or value == 0) or likeness.difference(column, likeness.cells(column) == value) > ALIKE:
        return None
    kept, error = likeness.keeping(column, value)
    if abs(kept) < HALFWAY and kept + DECIDED * error < 1:
        reason = "does not go with the rest of those rows"
        return _fill(column, value, reason, is_sure=kept + SURE * error < 1)
    if kept - error > HALFWAY or fit.present.distinct[column] < MANY_VALUES:
        return None
    if value == 0 and rest[0] > CLEAR_OF_ZERO * spread and len(rest) > (1 - MOST_ZEROS) * fit.present.sampled[column]:
        return _fill(column, value, "is far from the other values, in rows like all others", False)
    if is_lone and in_middle and not _is_round(value):
        return _fill(column, value, "is the only spike of a smooth column, and in its middle", False)
    return None


def _fill(column: int, value: float, reason: str, is_sure: bool = True) -> StandIn:
    return StandIn(column, value, value, reason, "middle" if value else "zero", is_sure)


def _others(fit: Regression, column: int, value: float) -> Floats:
    cells = fit.present.values(column)
    return np.asarray(cells[cells != value])


def _is_round(value: float) -> bool:
    """As 40, 0.8 and 350 are, which people choose."""
    digits = f"{abs(value):.6e}".partition("e")[0].replace(".", "").rstrip("0")
    return digits[1:] in ("", "5") or value % 5 == 0 or value in CONVENTIONS
