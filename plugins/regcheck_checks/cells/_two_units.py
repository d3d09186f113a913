"""Finds a column whose sizes form two humps of one shape, a unit apart."""

from collections.abc import Iterator

import numpy as np

from regcheck import Block, Floats, Regression, binomial_tail, record
from regcheck_checks.cells._likeness import ALIKE, Likeness
from regcheck_checks.cells._piles import plain_numbers

POWERS = 10.0 ** np.arange(1, 13)
UNITS = np.array([1.609344, 2.20462, 2.54, 3.28084, 3.6, 3.78541, 4.184, 7, 10.7639, 12, 24, 25.4, 60, 365, 3600])
GLANCE = 256  # quantiles of each column, which show a hump of one row in a hundred
FEWEST_VALUES = 5  # in a hump; doses of 1, 10 and 1,000 are levels, and hold one value each
MANY_ROWS = 40  # in a hump that speaks for itself; fewer may be the years of one small country
APART = 4.2  # standard deviations between the humps; the halves of one even hump are 3.5 apart
FAR_APART, LARGE_FACTOR = 7, 50  # natural humps of one shape are seldom so far apart, in either sense
VALLEY, VALLEY_CHANCE = 0.5, 1e-4  # of the smaller hump's height; and that a level stretch would dip so far
SAME_SPREAD = 0.15  # between the logarithms of the humps' spreads, beyond chance
ERRORS, ROUNDING = 3, 0.005  # standard errors, and in log₁₀, by which a figure may miss


@record
class OtherUnit:
    """The cells of a column that are `factor` times what they should be. It scores above 0 for a row with one."""

    column: int
    cut: float
    factor: float
    is_known: bool

    def __call__(self, block: Block) -> Floats:
        values = block.values[self.column]
        return np.asarray(np.where(values > 0, values - self.cut, 0) * (1 if self.factor > 1 else -1))


def two_units(fit: Regression) -> Iterator[OtherUnit]:
    bulk, likeness = fit.present, Likeness(fit.present)
    is_wide = (bulk.low >= 0) & (bulk.high > UNITS[0] * bulk.low) & (bulk.distinct >= 2 * FEWEST_VALUES)
    columns = np.flatnonzero(plain_numbers(fit) & is_wide)
    first = np.zeros(len(columns), int)
    for place in np.flatnonzero(bulk.low[columns] == 0).tolist():
        first[place] = np.searchsorted(bulk.values(columns[place]), 0, "right")
    size = int(np.clip(len(bulk.sample), 2, GLANCE))
    at = first[:, None] + (bulk.sampled[columns] - first)[:, None] * (2 * np.arange(size) + 1) // (2 * size)
    cuts, distances = _best_cuts(np.log10(bulk.ordered[columns[:, None], at]))
    for place in np.flatnonzero(distances >= APART).tolist():
        column = int(columns[place])
        sizes = np.log10(bulk.values(column)[first[place] :])
        if found := _judged(likeness, column, sizes, int(np.searchsorted(sizes, cuts[place]))):
            yield found


def _best_cuts(sizes: Floats) -> tuple[Floats, Floats]:
    """Where two normal humps of one spread best part each ascending row (Kittler and Illingworth, 1986)."""
    share, rows = np.arange(1, sizes.shape[1]) / sizes.shape[1], np.arange(len(sizes))
    centred = sizes - sizes.mean(axis=1)[:, None]
    distance = -np.cumsum(centred, axis=1)[:, :-1] / sizes.shape[1] / (share * (1 - share))
    within = (centred.var(axis=1)[:, None] - share * (1 - share) * distance**2).clip(1e-24)
    best = np.argmin(np.log(within) / 2 - share * np.log(share) - (1 - share) * np.log(1 - share), axis=1)
    return (sizes[rows, best] + sizes[rows, best + 1]) / 2, (distance / np.sqrt(within))[rows, best]


def _judged(likeness: Likeness, column: int, sizes: Floats, at: int) -> OtherUnit | None:
    lower, upper = sizes[:at], sizes[at:]
    if min(np.count_nonzero(np.diff(hump)) + 1 for hump in (lower, upper)) < FEWEST_VALUES:
        return None
    (low, low_spread), (high, high_spread) = _shape(lower), _shape(upper)
    few, spread = min(len(lower), len(upper)), max(low_spread, high_spread)
    if not abs(np.log(low_spread / high_spread)) < SAME_SPREAD + ERRORS / np.sqrt(2 * few):
        return None
    cut = _valley(sizes, *((low, high) if few == len(lower) else (high, low)), max(spread, (high - low) / 4))
    if cut is None or high - low < APART * spread:
        return None
    factor = _known(high - low, spread * np.sqrt(1 / len(lower) + 1 / len(upper)))
    ratio, is_far = factor or float(f"{10 ** (high - low):.3g}"), high - low >= FAR_APART * spread
    found = OtherUnit(column, 10**cut, ratio if few == len(upper) else 1 / ratio, bool(factor))
    is_large = factor >= LARGE_FACTOR and factor in POWERS
    if is_far and is_large and few >= MANY_ROWS:
        return found
    cells = likeness.cells(column)
    if not (factor or is_far) or likeness.difference(column, cells > found.cut, cells > 0) > ALIKE:
        return None
    # Being alike is evidence only where another column would have told true large values from small ones.
    usual = cells > found.cut if few == len(lower) else (cells > 0) & (cells <= found.cut)
    return found if is_large or likeness.implied(column, usual) is not None else None


def _valley(sizes: Floats, smaller: float, larger: float, width: float) -> float | None:
    """The emptiest place between the middles of two humps, if it is plainly lower than the smaller one."""
    places = np.linspace(smaller, larger, GLANCE)
    counts = np.searchsorted(sizes, places + width / 2) - np.searchsorted(sizes, places - width / 2)
    peak, least = int(counts[0]), int(counts.min())
    if least > VALLEY * peak or binomial_tail(peak, peak + least, 0.5) > VALLEY_CHANCE:
        return None
    emptiest = places[counts == least]
    return float(emptiest[np.argmin(abs(emptiest - (smaller + larger) / 2))])


def _shape(hump: Floats) -> tuple[float, float]:
    """The mean and the standard deviation, with the outer twentieths drawn in."""
    inner = hump.clip(hump[len(hump) // 20], hump[-1 - len(hump) // 20])
    return inner.mean(), 1.1 * inner.std()


def _known(distance: float, error: float) -> float:
    """The known factor that is so far in log₁₀, a power of ten before any other; or 0."""
    for factors in POWERS, UNITS:
        misses = abs(np.log10(factors) - distance)
        if misses.min() < ERRORS * error + ROUNDING:
            return float(factors[np.argmin(misses)])
    return 0.0
