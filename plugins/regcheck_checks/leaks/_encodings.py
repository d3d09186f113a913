"""A column that averages the target over groups of rows. Its own values show the groups, so the category need not."""

from collections.abc import Iterator

import numpy as np

from regcheck import Fit, f_tail
from regcheck.pictures import Picture
from regcheck_checks._words import number, share
from regcheck_checks.leaks._groups import PROPOSED, TOO_CLOSE, Groups, Pair
from regcheck_checks.leaks._leak import CHANCE, Leak, against_target, number_columns
from regcheck_checks.leaks._left_out import left_out_of

MOST_CANDIDATES = 4  # of each kind, the likeliest first; each costs a few sorts of the sample
SAME_MEAN = 0.15  # standard deviations of the target; smoothing moves an encoding's mean a little
SMALLEST_GROUPS = 1.3  # rows on average; the test sees no lone row, and an encoding of those is a copy
HARMLESS = 0.01  # of the target's variance; the means of large groups give less of each row away
IDENTICAL = 0.05  # standard errors; figures that agree so well are equal by construction
REMEDY = "A model scores too well on these rows, and worse on new ones. Encode each row from other folds, or drop it."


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
        if leak := _in_sample(fit, Pair.of(fit, at), at in columns[is_exact]):
            found.add(at)
            yield leak
    is_other = is_mean & (shift < error * (1 + 3 * (fit.raw_rows > summary.count)))
    for at in columns[is_other][np.argsort(shift[is_other])][:MOST_CANDIDATES].tolist():
        if at not in found and (groups := left_out_of(fit, Pair.of(fit, at))):
            subject = f"{fit.design.labels[at]} is the mean of {fit.design.target} in the other rows of {groups}"
            yield _leak(fit, at, f"{subject}, so within one it gives the row's own value away")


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
    return _leak(
        fit, pair.column, message, "warning" if given >= HARMLESS else "note", rows_per_group=size, share=given
    )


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


def _leak(fit: Fit, column: int, message: str, severity: str = "warning", **data: float) -> Leak:
    picture = Picture(against_target, (column, "The column is an average of the values that it is drawn against."))
    return Leak(message, fit.design.sources_of([column]), "encoding", severity, REMEDY, data, picture)
