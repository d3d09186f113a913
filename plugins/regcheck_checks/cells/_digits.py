"""A mean has digits that the measurements around it lack."""

import numpy as np

from regcheck import Floats, Integers, Regression
from regcheck_checks.cells._piles import MANY_ROWS, MANY_VALUES, Piles, others_than, watched

MOST_DECIMALS = 12
SINGLE, DOUBLE = 2.0**-23, 1e-13  # what a number may be off by, after some arithmetic of that precision
MANY_DIGITS = 3  # more than the column has; single precision that was printed can show two
FRACTIONS = 96  # makes whole numbers of thirds, twelfths and the like, which are measured too
STRAY_DIGITS = 0.05  # of a pile's rows; with more single cells off the grid than this, the column has no grid
ON_THE_GRID = 0.6  # of the different values; the others may be the means of groups
GROUP_REACH = 0.5  # standard deviations by which the mean of a group may differ
BATCH_TAIL = 0.035  # of the cells; the mean of the last tenth of a trend still has more than this beyond it
AT_THE_MEAN = 2  # standard errors


def computed(fit: Regression, piles: Piles) -> list[int]:
    """The places of such piles. Only those with more decimals than both of their neighbours get a closer look."""
    at = np.flatnonzero(piles.large & watched(fit)[piles.columns])
    at = at[piles.values[at] % 1 != 0]
    scales = fit.present.scale[piles.columns[at]]
    own, below, above = (_decimals(piles.values[piles.beside(at, step)], scales) for step in (0, -1, 1))
    return [place for place in at[own > np.maximum(below, above)].tolist() if _is_off_the_grid(fit, piles, place)]


def may_be_a_mean(value: float, rest: Floats) -> bool:
    """Of some batch of the column."""
    return bool(BATCH_TAIL < np.mean(rest < value) < 1 - BATCH_TAIL)


def _is_off_the_grid(fit: Regression, piles: Piles, at: int) -> bool:
    value, count, column = piles.values[at], piles.counts[at], piles.columns[at]
    own = piles.span(column)
    digits = _decimals(piles.values[own], fit.present.scale[column])
    finer = digits >= digits[at - own.start]
    if np.mean(~finer) < ON_THE_GRID or piles.counts[own][finer & ~piles.large[own]].sum() > STRAY_DIGITS * count:
        return False
    rest, is_alone, grid = others_than(fit.present, column, value), finer.sum() == 1, digits[~finer].max()
    distance, steps = abs(value - rest.mean()) / rest.std(), abs(value) * FRACTIONS * 10.0**grid
    is_fraction = abs(steps - round(steps)) < SINGLE * steps < 1 / FRACTIONS
    if (
        is_fraction or digits[at - own.start] < grid + MANY_DIGITS
    ):  # a rounded mean; but a half, as in 37.5 hours, is not
        return bool(is_alone and count >= MANY_ROWS and distance * np.sqrt(count) < AT_THE_MEAN and value * 2 % 1)
    return bool(distance < GROUP_REACH or (is_alone and len(digits) >= MANY_VALUES and may_be_a_mean(value, rest)))


def _decimals(values: Floats, scale: Floats | float) -> Integers:
    """That each value is written with, as far as its precision shows in a column of this scale."""
    precision = np.where(abs(values - values.astype(np.float32)) <= DOUBLE * abs(values), SINGLE, DOUBLE)
    powers = 10.0 ** np.arange(MOST_DECIMALS)[:, None]
    misses = abs(values - (values * powers).round() / powers)
    return np.asarray(MOST_DECIMALS - np.sum(misses <= precision * np.maximum(abs(values), scale), axis=0))
