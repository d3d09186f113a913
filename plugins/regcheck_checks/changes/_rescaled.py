"""A column that has become a·x + b."""

from collections.abc import Iterator

import numpy as np

from regcheck import Comparison, Floats, Portrait, distance
from regcheck_checks.changes._change import FEWEST_BANDS, GROSS, INNER, SMALL_FACTOR, Change, by_chance, noise
from regcheck_checks.changes._conversions import NEGATION, Conversion, known_factor, temperatures
from regcheck_checks.changes._untied import TIED

SMALLEST_STEP = 0.45  # a distance; miles to kilometres gives at least this
SMALLEST_SHIFT = 1.5  # a distance; the world adds less than this to a column all the time
SMALLEST_FACTOR, ODD_FACTOR = 1.45, 3  # a factor short of the second needs more force, unless it is a known one
MENDED, SAME_SHAPE = 0.45, 0.3  # what a repair may leave of a distance: as a share, and in any case
WIDEST_TOLERANCE = 0.08  # of a factor that is given a name
MOST_BY_SLIP = 2.9  # a force; relations wander too, so a residual alone never makes a change gross
CONSECUTIVE = 2 / 3  # of a count's lower values follow the one before; whole numbers that were scaled up have gaps
UNKNOWN = 1.5  # times as well as a known conversion, that an odd one must fit


def rescaled(seen: Comparison, searched: bool) -> Iterator[Change]:
    limits = noise(seen)
    for column in np.flatnonzero(seen.distances[: seen.rows.numeric] >= SMALLEST_STEP).tolist():
        before, expected, after = seen.before.bands[column], seen.expected[column], seen.after.bands[column]
        gap = min(seen.distances[column], float(distance(expected, after)))  # what the others do not account for
        force = max(gap / limits[column], _slip(seen, column))
        if gap < SMALLEST_STEP or force < 1 or min(len({*before}), len({*after})) < FEWEST_BANDS:
            continue
        conversion = _conversion(before, expected, after, gap, limits[column])
        most = max(distance(before[INNER], after[INNER]), 2 * limits[column])
        if conversion and _left(conversion, before[INNER], after[INNER]) <= most:
            force /= _doubt(conversion, seen.rows.cells[column])
            if _step_left(seen, column, conversion) < (1 if force < GROSS else GROSS if searched else np.inf):
                yield Change("rescaled", (column,), force, conversion=conversion)


def _doubt(conversion: Conversion, cells: Floats) -> int:
    """How many times the usual force it needs. The world too makes a column grow, by any small factor."""
    is_growth = conversion.scale > 0 and not conversion.shift
    if is_growth and conversion.scale % 1 and _is_count(cells):  # a conversion would leave fractions, or gaps
        return 4 if 1 / SMALL_FACTOR < conversion.scale < ODD_FACTOR else 2
    if conversion.is_known or conversion.size >= ODD_FACTOR:
        return 1
    return 4 if is_growth and conversion.size < SMALLEST_FACTOR else 2


def _is_count(cells: Floats) -> bool:
    values = np.unique(cells[~np.isnan(cells)])
    return bool((values % 1 == 0).all() and np.mean(np.diff(values)[: len(values) // 2] == 1) >= CONSECUTIVE)


def _slip(seen: Comparison, column: int) -> float:
    """A column that wanders may still keep close to the others, and then its residual shows a step sooner."""
    if column not in seen.ties.places or seen.history.strength[column] < TIED:
        return 0
    before, after = seen.before.bands[column], seen.after.bands[column]
    slip = abs(after.mean() - seen.expected[column].mean()) / seen.ties.scale[seen.ties.places[column]]
    usual = max(seen.history.slip[column], by_chance(seen) / 2) * np.sqrt(max(1, after.std() / before.std()))
    return float(min(slip / usual / UNKNOWN, MOST_BY_SLIP))


def _step_left(seen: Comparison, column: int, conversion: Conversion) -> float:
    """The step at the worst edge after the repair, over that before it. In a trend or a season the repair makes one."""
    edges = [(outside.bands[column], Portrait.of(inside.only([column])).bands[0]) for outside, inside in seen.edges]
    steps = [_left(conversion, outside, inside) / distance(outside, inside) for outside, inside in edges]
    return float(np.nan_to_num(steps).max(initial=0))


def _left(conversion: Conversion, before: Floats, after: Floats) -> float:
    return float(distance(np.sort(conversion.scale * before + conversion.shift), after))


def _conversion(before: Floats, expected: Floats, after: Floats, gap: float, limit: float) -> Conversion | None:
    """The simplest that takes the old bands to the new."""

    def left(offer: Conversion) -> float:
        return min(_left(offer, before, after), _left(offer, expected, after))

    factor = float(np.hypot.reduce(after) / np.hypot.reduce(expected))
    tolerance = min(WIDEST_TOLERANCE, limit / 2 * np.ptp(before) / np.hypot.reduce(before))
    offers = [NEGATION]
    if gap >= SMALLEST_SHIFT or not 1 / SMALLEST_FACTOR < factor < SMALLEST_FACTOR:
        offers.append(known_factor(factor, tolerance) or Conversion(factor))
    if gap >= SMALLEST_SHIFT:
        offers += [Conversion(1.0, float(after.mean() - expected.mean())), Conversion(-factor)]
        offers += [known for known in temperatures() if left(known) <= max(min(limit, SMALLEST_STEP), gap / 10)]
    if fitting := [offer for offer in offers if left(offer) <= min(MENDED * gap, max(limit, SAME_SHAPE))]:
        return min(fitting, key=lambda offer: (left(offer) + limit / 3) * (1 if offer.is_known else UNKNOWN))
    if gap < 2 * SMALLEST_SHIFT:
        return None
    stretch = float(np.ptp(after) / np.ptp(before))
    general = Conversion(stretch, float(after.mean() - stretch * before.mean()))
    best = min(*offers, general, key=lambda offer: left(offer) * (2 if offer is general else 1))
    return best if left(best) <= MENDED * gap else None
