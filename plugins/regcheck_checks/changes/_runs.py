"""Where in a series some column steps: the runs of rows that are worth a diagnosis."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import chain, zip_longest

import numpy as np

from regcheck import Floats, Integers, Series

SHORTEST = 40  # rows
LONGEST = 0.6  # of the rows; past half, it is the other rows that differ
BINS = 64
STANDARD_ERRORS, FEW_SIGNALS = 5.2, 16  # the best run of so many signals of pure noise seldom reaches this
MOST_RUNS, OF_A_KIND = 10, 3  # each costs a diagnosis; the kinds take turns, so that a season cannot crowd a fault out
MOST_TIED, MOST_LEVELS = 128, 48  # number columns, and levels of a category, that are scored against each other
MOST_STUCK = 3  # runs of like length; a column with more is stuck by its nature
TINY = 1e-3  # of a column's size or spread; smaller still makes no difference to a signal


def signals(series: Series) -> list[Floats]:
    """Series of which some fault moves the mean, centred and scaled: a matrix for each kind, with one in each row."""
    cells, numbers = series.cells, series.cells[: series.numeric]
    glance = np.sort(numbers[:, :: max(1, len(series) // 256)], axis=1)
    present = np.count_nonzero(~np.isnan(glance), axis=1)[:, None]
    low, middle, high = np.take_along_axis(glance, (present * [0.1, 0.5, 0.9]).astype(int), axis=1).T[..., None]
    spread = np.where(high > low, (high - low) / 2, np.inf)
    scores = ((numbers - middle) / spread).astype(np.float32).clip(-1e9, 1e9)
    absent = np.isnan(cells)
    scores[absent[: series.numeric]] = 0
    bounded = scores / (1 + abs(scores))
    size = np.log(abs(scores + (middle / spread).astype(np.float32)) + TINY)
    roughness = np.log(abs(np.diff(scores, prepend=scores[:, 1:2])) + 0.03)
    categories = cells[series.numeric :]
    first_seen = np.reshape([*map(_first_seen, categories)], categories.shape)
    kinds = [absent[absent.any(axis=1)], first_seen, size, bounded, _stuck(cells), roughness]
    if 0 < series.numeric <= MOST_TIED and len(cells) > 1:
        kinds += _disagreement(bounded, list(map(_common_levels, categories)))
    return [_standardised(kind.astype(np.float32, copy=False)) for kind in kinds if len(kind)]


def stepped_runs(kinds: list[Floats]) -> list[tuple[int, int]]:
    """The runs, as a start and a stop, in which some signal steps most sharply."""
    size = kinds[0].shape[1] if kinds else 0
    edges = np.linspace(0, size, min(BINS, size // 10) + 1).astype(int)
    best = [
        [(values[at], start, stop) for _, at, start, stop in nlargest(OF_A_KIND, _offers(values, edges))]
        for values in kinds
    ]
    found: list[tuple[int, int]] = []
    for signal, start, stop in filter(None, chain(*zip_longest(*best))):
        run = sharpened(signal, edges[start], edges[stop], 2 * edges[1])
        if SHORTEST <= run[1] - run[0] <= LONGEST * size and not any(is_same_run(run, other) for other in found):
            found.append(run)
    return found[:MOST_RUNS]


def sharpened(signal: Floats, start: int, stop: int, reach: int) -> tuple[int, int]:
    """Moves each end, by up to `reach` rows, to where the signal goes from its level outside to that inside."""
    size, width, ends = len(signal), min(stop - start, 4 * reach), []
    elsewhere = (signal.sum() - signal[start:stop].sum()) / max(1, size - stop + start)
    sides = (start, 1, signal[start : start + width], signal[max(0, start - 4 * reach) : start])
    for edge, side, inside, outside in sides, (stop, -1, signal[stop - width : stop], signal[stop : stop + 4 * reach]):
        inner, outer, low = inside.mean(), outside.mean() if len(outside) else elsewhere, max(0, edge - reach)
        votes = (signal[low : edge + reach] - (inner + outer) / 2) * np.sign(inner - outer)
        ends.append(int(low + np.argmin(side * np.append(0, np.cumsum(votes)))))
    slack = max(3, (ends[1] - ends[0]) // 20)
    return (0 if ends[0] <= slack else ends[0]), (size if size - ends[1] <= slack else ends[1])


def _offers(values: Floats, edges: Integers) -> Iterator[tuple[float, int, int, int]]:
    """For each signal, its best run of bins; and the run between its sharpest jumps, which no trend misleads."""
    size, last = values.shape[1], len(edges) - 1
    sums = np.add.reduceat(values, edges[:-1], axis=1)
    totals = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
    starts, stops = np.nonzero(np.triu(edges - edges[:, None] <= size // 2 + edges[1], 1))
    lengths = edges[stops] - edges[starts]
    steps = abs(totals[:, stops] - totals[:, starts]) / np.sqrt(lengths * (1 - lengths / size)).astype(np.float32)
    least = STANDARD_ERRORS + np.log(max(1, len(values) / FEW_SIGNALS)) / 2  # each false offer costs a diagnosis
    for at in np.flatnonzero(steps.max(axis=1) >= least).tolist():
        means, best = sums[at] / np.diff(edges), steps[at].argmax()
        wander = max(np.sort(abs(np.diff(means)))[last * 3 // 4 - 1] / 1.6, 0.3 / np.sqrt(edges[1]))  # of a bin's mean
        yield steps[at, best] / wander / np.sqrt(edges[1]), at, starts[best], stops[best]
        jumps = np.convolve(np.concatenate([means[:1], means, means[-1:]]), [1, 1, -1, -1], "valid") / 2 / wander
        (first, weaker), (second, stronger) = sorted(
            [(jumps.argmax() + 1, jumps.max()), (jumps.argmin() + 1, -jumps.min())], key=lambda jump: jump[1]
        )
        if weaker >= max(STANDARD_ERRORS, stronger / 2):
            yield 2 * (weaker + stronger), at, min(first, second), max(first, second)
        if stronger >= STANDARD_ERRORS:
            yield (3 * stronger, at, 0, second) if 2 * second < last else (3 * stronger, at, second, last)


def is_same_run(run: tuple[int, int], other: tuple[int, int]) -> bool:
    return abs(run[0] - other[0]) + abs(run[1] - other[1]) <= (run[1] - run[0]) / 20


def _stuck(cells: Floats) -> Floats:
    """For each column that ever keeps one value through a whole run, the rows in which it does."""
    stuck, coarse = [], cells[:, :: SHORTEST // 8]
    same = coarse[:, 1:] == coarse[:, :-1]
    for column in np.flatnonzero((same[:, :-3] & same[:, 1:-2] & same[:, 2:-1] & same[:, 3:]).any(axis=1)).tolist():
        lengths = np.diff(np.flatnonzero(np.diff(cells[column], prepend=np.nan, append=np.nan)))
        if lengths.max() >= SHORTEST and np.count_nonzero(is_long := 2 * lengths > lengths.max()) <= MOST_STUCK:
            stuck.append(np.repeat(is_long & (lengths >= SHORTEST), lengths))
    return np.reshape(stuck, (-1, cells.shape[1]))


def _first_seen(marks: Floats) -> Floats:
    """New levels make a step in where each row's level first occurs."""
    _, first, which = np.unique(marks, return_index=True, return_inverse=True)
    return np.asarray(first[which] / len(marks))


def _common_levels(marks: Floats) -> Floats:
    levels, counts = np.unique(marks, return_counts=True)
    return np.asarray(marks == levels[np.argsort(-counts)[:MOST_LEVELS], None], np.float32)


def _disagreement(scores: Floats, flags: list[Floats]) -> list[Floats]:
    """For each column, the log odds that a cell is unrelated to the rest of its row, and whether the two move alike."""
    table, size = _standardised(np.vstack([scores, *flags])), len(scores)
    inverse = np.linalg.inv(table @ table.T / table.shape[1] + 0.02 * np.eye(len(table)))
    precision = np.diag(inverse)[:size, None].astype(np.float32)
    residual = inverse[:size].astype(np.float32) @ table / precision
    own, predicted = (np.diff(part, prepend=part[:, :1]) for part in (table[:size], table[:size] - residual))
    return [(precision * residual**2 - table[:size] ** 2).clip(-6, 6), (own * predicted).clip(-1, 1)]


def _standardised(values: Floats) -> Floats:
    values -= values.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
    values /= np.where(spread > 1e-4, spread, np.inf)[:, None]
    return values
