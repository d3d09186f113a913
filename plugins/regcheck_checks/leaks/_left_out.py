"""A column that is the mean of the target in the other rows of each group.

In a group of n rows, (n − 1)·x + y is the group's total, and so the same in all of them. Its mirror image,
(n − 1)·x − y, shows how often rows agree by chance.
"""

from functools import partial

import numpy as np

from regcheck import Fit, Floats, Integers, binomial_tail, f_tail
from regcheck_checks.leaks._groups import PROPOSED, TOO_CLOSE, Groups, Pair, grid
from regcheck_checks.leaks._leak import CHANCE

SMALL_GROUPS, MOST_SIZES = range(3, 9), 12  # sizes that are always tried, and how many more may be
NEIGHBOURS = 8  # values of the column, among which a row looks for another of its group
NEAR_MISS = 8  # times as wide as a hit; sums that only happen to agree miss by this little as often, width for width
MIRRORED_CHANCE = 1e-6  # larger than `CHANCE`, because the mirror image shares what honest columns have in common


def left_out_of(fit: Fit, pair: Pair) -> str | None:
    """The groups in words, if there are such."""
    for name in fit.design.categories:
        if _falls_within(fit, pair, fit.sample_rows.levels(name)):
            return f"each {name}"
    return "a group" if _totals_clump(fit, pair) or _totals_tie(fit, pair) else None


def _totals_clump(fit: Fit, pair: Pair) -> bool:
    """Of whole numbers, many groups share a total. Rows still come to it a group at a time, so its counts are rough.

    A mean of n − 1 whole numbers shows n in its fraction.
    """
    if not (unit := grid(fit, pair.target)[0]):
        return False
    x, y = fit.raw_sample.values[[pair.column, pair.target]] / unit
    step, left, sums = pair.step * pair.scale / unit, np.isfinite(x + y), np.zeros((2, 2))
    for others in range(1, SMALL_GROUPS[-1]):
        own = left & (abs(others * x - np.round(others * x)) <= others * step / 2)
        left &= ~own
        if others > 1 and own.any():
            sums += [_roughness(np.round(others * x[own] + side * y[own])) for side in (1, -1)]
    (rough, df), (mirrored, mirrored_df) = sums
    return bool(sums.all()) and f_tail(rough / df * mirrored_df / mirrored, int(df), int(mirrored_df)) < MIRRORED_CHANCE


def _roughness(totals: Floats) -> tuple[float, int]:
    """The χ² between the rows of each even total and those of the next, and its degrees of freedom."""
    _, codes, counts = np.unique(totals // 2, return_inverse=True, return_counts=True)
    return float(np.sum(np.bincount(codes, totals % 2 * 2 - 1) ** 2 / counts)), len(counts)


def _totals_tie(fit: Fit, pair: Pair) -> bool:
    x, y = pair.cells(fit.raw_sample)
    if np.isin(x, y).mean() > 0.5:
        return False  # means lie between the target's values; on one grid, sums agree easily
    sizes = _sizes(pair, x, y)
    if not fit.raw_sample_is_whole:
        copies = _ties(x + 1j * y)
        ties = np.array([[_ties(pair.totals(size, x, side * y)) - copies for side in (1, -1)] for size in sizes])
        has_ties = any(binomial_tail(own, own + mirrored, 0.6) < PROPOSED for own, mirrored in ties.clip(0).tolist())
        is_large = len(x) < fit.raw_rows / 4  # so that few groups are whole in the sample
        if not has_ties and (is_large or _adding_up(pair, pair.by_total(sizes, fit.raw_sample)) > PROPOSED):
            return False
    return _adding_up(pair, fit.scan_raw(partial(pair.by_total, sizes))) <= CHANCE


def _adding_up(pair: Pair, by_size: dict[int, Groups]) -> float:
    """In a true group the column and the target have one sum. The chance of so many hits, given the near misses."""
    counts, chance = np.zeros(2, int), 1.0
    for size, groups in by_size.items():
        count, column, target, square = groups.sums
        is_tie = (count >= size) & (square - target**2 / count > 1e-9 * count)
        hit = count * pair.step / 2 + 1e-9
        miss, reach = abs(column - target), NEAR_MISS * np.maximum(hit, pair.spacing * size / (size - 1) / 2)
        hits, near = int(np.sum(is_tie & (miss <= hit) & (count % size == 0))), int(np.sum(is_tie & (miss <= reach)))
        # A large tie seldom has just the right number of rows, too.
        chance *= min(1, np.e * binomial_tail(hits, near, 2 / max(NEAR_MISS, size)))
        counts += hits, near
    return min(chance, binomial_tail(int(counts[0]), int(counts[1]), 2 / NEAR_MISS))


def _falls_within(fit: Fit, pair: Pair, codes: Integers) -> bool:
    """Whether, in each level, the column is a falling line in the target."""
    known = codes >= 0
    codes, (x, y) = codes[known], pair.cells(fit.sample)[:, known]
    count = np.bincount(codes)
    x, y = (cells - np.bincount(codes, cells)[codes] / count[codes] for cells in (x, y))
    xx, xy, yy = (np.bincount(codes, product)[count > 2] for product in (x * x, x * y, y * y))
    varies = yy > 1e-9
    falls = -xy[varies] > np.sqrt((1 - TOO_CLOSE) * xx[varies] * yy[varies]) + 1e-12
    rows = count[count > 2][varies] - 2
    return bool(len(rows) > 1 and rows[falls].sum() >= max(20, (1 - TOO_CLOSE) * rows.sum()))


def _sizes(pair: Pair, x: Floats, y: Floats) -> list[int]:
    """Between two rows of a group of n the slope is 1 − n, and the rows of a large group are often neighbours."""
    order = np.unique(x, return_index=True)[1]
    pairs = [(order[:-lag], order[lag:]) for lag in range(1, NEIGHBOURS + 1)]
    left, right = map(np.concatenate, zip(*pairs, strict=True))
    run, fall = x[right] - x[left], y[left] - y[right]
    slope = fall / run
    is_whole = (abs(slope - slope.round()) * run < 2 * slope * pair.step) & (2 * slope * pair.step < 0.01 * run)
    sizes, counts = np.unique(
        slope[is_whole & (slope > 1.5) & (slope < 1e9)].round().astype(int) + 1, return_counts=True
    )
    return sorted({*SMALL_GROUPS, *sizes[np.argsort(-counts, kind="stable")[:MOST_SIZES]].tolist()})


def _ties(keys: Floats) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))
