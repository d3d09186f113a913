"""A change in how columns are recorded, and the yardsticks that every test of one uses."""

import numpy as np

from regcheck import Comparison, Floats, Mask, record
from regcheck_checks.changes._conversions import Conversion

BY_CHANCE = 2.5  # times √(1/n + 1/m): a distance that sampling alone seldom passes
GROSS = 3  # a force that no season reaches
OVERWHELMING = 9  # and one that no other population does
SMALL_FACTOR = 2  # the world often makes a smaller one
PLAIN = 10  # the force of a change that needs no statistics, were it in all of the cells
NEARLY_ALL = 0.95  # of the cells
COMPANY, COMPANY_OF_LEVELS = 0.4, 0.3  # distances at which a number column, or a category, has moved
MANY_VALUES = 15  # a column of fewer holds counts or codes, which agree and recur by their nature
INNER = slice(2, 7)  # bands, which a code or a second unit in some of the cells leaves as they were
FEWEST_BANDS = 4  # different ones; a column of fewer values is a flag or a grade, and changes like a category


@record
class Change:
    cause: str
    columns: tuple[int, ...]  # of the series
    force: float  # how many times it passes what would count
    now: float = np.nan  # a share of the cells, or a correlation
    usual: float = np.nan
    conversion: Conversion | None = None
    is_copy: bool = False  # the first column holds the second's values, and its own are lost


def by_chance(seen: Comparison) -> float:
    return float(BY_CHANCE * np.sqrt(1 / seen.before.rows + 1 / seen.after.rows))


def noise(seen: Comparison) -> Floats:
    """By column, a distance that the table seldom passes by itself. Shares of levels vary half as much as bands."""
    is_number = np.arange(len(seen.distances)) < seen.rows.numeric
    return np.maximum(by_chance(seen) / np.where(is_number, 1, 2), seen.history.step)


def least_moves(seen: Comparison) -> Floats:
    """By column, the smallest distance that is worth a word."""
    return np.where(np.arange(len(seen.distances)) < seen.rows.numeric, COMPANY, COMPANY_OF_LEVELS)


def commonest(cells: Floats) -> float:
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    return float(values[counts.argmax()])


def is_measure(seen: Comparison) -> Mask:
    """By column, whether it held numbers of many values."""
    bands = seen.whole.bands
    measures = np.count_nonzero(np.diff(bands, axis=1) > 0, axis=1) + 1 >= FEWEST_BANDS
    return np.append(measures, np.zeros(len(seen.distances) - len(bands), bool))
