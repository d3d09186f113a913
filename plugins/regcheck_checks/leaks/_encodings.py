"""A column that averages the target over groups of rows. Its own values show the groups, so the category need not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Block, Fit, Floats, Integers, binomial_tail, f_tail, record
from regcheck.pictures import Picture
from regcheck_checks._words import number, share
from regcheck_checks.leaks._leak import CHANCE, Leak, against_target, number_columns

MOST_GROUPS = 4096  # that a pass keeps, which bounds its memory
MOST_CANDIDATES = 4  # of each kind, the likeliest first; each costs a few sorts of the sample
SAME_MEAN = 0.15  # standard deviations of the target; smoothing moves an encoding's mean a little
TOO_CLOSE = 0.1  # of the scatter that chance gives group means, even about the true ones
SMALLEST_GROUPS = 1.3  # rows on average; where most are alone, an encoding is a copy in most rows
HARMLESS = 0.01  # of the target's variance; the means of large groups give less of each row away
SMALL_GROUPS, MOST_SIZES = range(3, 9), 12  # sizes that are always tried, and how many more may be
NEIGHBOURS = 8  # values of the column, among which a row looks for another of its group
NEAR_MISS = 8  # times as wide as a hit; sums that only happen to agree miss by this little as often, width for width
PROPOSED = 1e-3  # the chance at which the sample's evidence is worth a pass
IDENTICAL = 0.05  # standard errors; figures that agree so well are equal by construction
REMEDY = "A model scores too well on these rows, and worse on new ones. Encode each row from other folds, or drop it."


@record
class Groups:
    """Sums over the rows that share a key, for the keys that hash lowest."""

    keys: Floats
    sums: Floats  # of 1, the column, the target and its square

    @classmethod
    def of(cls, keys: Floats, sums: Floats) -> Groups:
        keys, codes = np.unique(keys + 0.0, return_inverse=True)
        sums = np.array([np.bincount(codes, part, len(keys)) for part in sums])
        if len(keys) <= MOST_GROUPS:
            return cls(keys, sums)
        bits = keys.view(np.uint64)
        kept = np.argsort((bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15))[:MOST_GROUPS]
        return cls(keys[kept], sums[:, kept])

    def __add__(self, other: Groups) -> Groups:
        return Groups.of(np.append(self.keys, other.keys), np.hstack([self.sums, other.sums]))


@record
class Pair:
    """A column and the target, both in the target's standard deviations from its mean."""

    column: int
    target: int
    centre: float
    scale: float
    step: float  # to which the column is rounded
    spacing: float  # of the target's values
    is_rounded: bool

    def cells(self, block: Block) -> Floats:
        cells = (block.values[[self.column, self.target]] - self.centre) / self.scale
        return np.asarray(cells[:, np.isfinite(cells).all(axis=0)])

    def by_value(self, block: Block) -> Groups:
        x, y = self.cells(block)
        return Groups.of(x, np.array([np.ones(len(x)), x, y, y * y]))

    def by_total(self, sizes: list[int], block: Block) -> dict[int, Groups]:
        """If x is the mean of the other rows in a group of n, then (n − 1)·x + y is the same in all of them."""
        x, y = self.cells(block)
        sums = np.array([np.ones(len(x)), x, y, y * y])
        return {size: Groups.of(self.totals(size, x, y), sums) for size in sizes}

    def totals(self, size: int, x: Floats, y: Floats) -> Floats:
        return np.asarray(np.round(((size - 1) * x + y) / (4 * size * self.step)))


def encodings(fit: Fit) -> Iterator[Leak]:
    """An encoding was made from every row that has a target, so these include the incomplete ones."""
    fit = fit.stored
    summary, target, columns = fit.summary, fit.design.target_at, number_columns(fit)
    spread, centre = summary.spread, summary.centre
    shift = abs(centre[columns] - centre[target]) / spread[target]
    ratio = spread[columns] / spread[target]
    r = summary.products_with(target)[columns] / np.sqrt(summary.squares[target] * summary.squares[columns])
    error = 3 / np.sqrt(summary.count)
    # A mean has its rows' centre, less spread and no more range. The target's slope on it is 1, or more if smoothed.
    beyond = np.maximum(summary.low[target] - summary.low, summary.high - summary.high[target])[columns]
    is_mean = (shift < SAME_MEAN + error) & (ratio < 1) & (beyond < spread[target])
    is_own = is_mean & (r > error) & (r / ratio > 1 - TOO_CLOSE * (1 - r * r) - error * np.sqrt(1 - r * r) / ratio)
    found = set()
    is_exact = np.maximum(shift, abs(r - ratio)) < IDENTICAL / np.sqrt(summary.count)
    for at in columns[is_own][np.lexsort((-r[is_own], ~is_exact[is_own]))][:MOST_CANDIDATES].tolist():
        if leak := _in_sample(fit, _pair(fit, at), at in columns[is_exact]):
            found.add(at)
            yield leak
    is_other = is_mean & (shift < error * (1 + 3 * (fit.raw_rows > summary.count)))
    for at in columns[is_other][np.argsort(shift[is_other])][:MOST_CANDIDATES].tolist():
        if at not in found and (leak := _left_out(fit, _pair(fit, at))):
            yield leak


def _pair(fit: Fit, column: int) -> Pair:
    target, cells = fit.design.target_at, fit.sample.values[column, :100]
    floor = 4 * max(fit.design.epsilon[column], 1e-12) * abs(cells).max()
    step = next((10.0**-digits for digits in range(9) if (abs(cells.round(digits) - cells) <= floor).all()), 0)
    scale = float(fit.summary.spread[target])
    gaps = np.sort(np.diff(np.unique(fit.sample.values[target]), append=np.inf))
    spacing = gaps[(len(gaps) - 1) // 4] / scale
    return Pair(column, target, float(fit.summary.centre[target]), scale, max(step, floor) / scale, spacing, step > 0)


def _in_sample(fit: Fit, pair: Pair, is_exact: bool) -> Leak | None:
    groups = pair.by_value(fit.raw_sample)
    if not fit.raw_sample_is_whole:  # a sample holds only a part of each group, so any sign of an average will do
        repeats = len(groups.keys) < groups.sums[0].sum()
        if not (is_exact or (repeats and not pair.is_rounded) or _too_close(groups, 1)[0] < PROPOSED):
            return None
        groups = fit.scan_raw(pair.by_value)
    chance, noise = _too_close(groups, TOO_CLOSE)
    if chance > CHANCE or (size := groups.sums[0].mean()) < SMALLEST_GROUPS:
        return None
    given = noise / size
    message = (
        f"{fit.design.labels[pair.column]} is the mean of {fit.design.target} in groups of about {number(size, 2)} "
        f"rows, each row's own value included: that alone explains {share(given)} of its variance"
    )
    return _leak(fit, pair, message, "warning" if given >= HARMLESS else "note", rows_per_group=size, share=given)


def _too_close(groups: Groups, most: float) -> tuple[float, float]:
    """The test for lack of fit, read from its other tail: the groups' means follow the column too well.

    It gives the chance of that, if they keep under `most` of their due scatter, and the variance within a group.
    """
    count, *sums = groups.sums[:, groups.sums[0] > 1]
    x, y, square = sums / count
    within, root = (square - y * y).clip(0) * count / (count - 1), np.sqrt(count)
    if len(x) < 4 or not within.mean() > 1e-9:
        return 1, 0
    # Smoothing pulls a small or noisy group toward the common mean.
    terms = np.array([np.ones(len(x)), x, 1 / count, x / count, x * within / count]) * root
    terms = terms if len(x) > 3 * len(terms) else terms[:2]
    slopes, _, rank, _ = np.linalg.lstsq(terms.T, y * root, rcond=None)
    df, noise = len(x) - int(rank), float(within.mean())
    misfit = max(float(np.sum((y * root - slopes @ terms) ** 2)) / df, 1e-300)
    if misfit > most * min(noise, count @ (y - count @ y / count.sum()) ** 2 / len(x)):
        return 1, noise
    return f_tail(noise / misfit, int(count.sum()) - len(x), df), noise


def _left_out(fit: Fit, pair: Pair) -> Leak | None:
    subject = f"{fit.design.labels[pair.column]} is the mean of {fit.design.target} in the other rows of"
    for name in fit.design.categories:
        if _falls_within(fit, pair, fit.sample_rows.levels(name)):
            return _leak(fit, pair, f"{subject} each {name}, so within one it gives the row's own value away")
    x, y = pair.cells(fit.raw_sample)
    if np.isin(x, y).mean() > 0.5:
        return None  # means lie between the target's values; on one grid, sums agree easily
    sizes = _sizes(pair, x, y)
    if not fit.raw_sample_is_whole:  # the mirror image shows how many rows tie by chance
        copies = _ties(x + 1j * y)
        ties = np.array([[_ties(pair.totals(size, x, side * y)) - copies for side in (1, -1)] for size in sizes])
        has_ties = any(binomial_tail(own, own + mirrored, 0.6) < PROPOSED for own, mirrored in ties.clip(0).tolist())
        is_large = len(x) < fit.raw_rows / 4  # so that few groups are whole in the sample
        if not has_ties and (is_large or _adding_up(pair, pair.by_total(sizes, fit.raw_sample)) > PROPOSED):
            return None
    if _adding_up(pair, fit.scan_raw(partial(pair.by_total, sizes))) > CHANCE:
        return None
    return _leak(fit, pair, f"{subject} a group, so within a group it gives the row's own value away")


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


def _leak(fit: Fit, pair: Pair, message: str, severity: str = "warning", **data: float) -> Leak:
    picture = Picture(against_target, (pair.column, "The column is an average of the values that it is drawn against."))
    return Leak(message, fit.design.sources_of([pair.column]), "encoding", severity, REMEDY, data, picture)
