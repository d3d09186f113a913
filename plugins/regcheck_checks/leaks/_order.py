"""A column that sorts the rows as the target does: a rank, an id, any monotone copy, bins or a threshold."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Block, Design, Fit, Floats, Integers, Rows, record
from regcheck.pictures import Picture
from regcheck_checks._words import cell
from regcheck_checks.leaks._leak import CHANCE, CLOCK, Leak, against_target, clocks, number_columns

GLANCES = 64, 512  # rows in which nearly every honest column is out of order already
FEWEST_ROWS = 30  # in fewer, a good honest feature often ranks the rows just as the target does
EXCEPTIONS = 0.01  # of the rows that vary may go the wrong way, as when some targets were corrected later
MOST_BINS = 20  # with more values a column is a monotone copy, and its codes must be in order
UNDECIDED = 0.1  # of the rows may tie at an edge and fall into both bins; with more, the column is only a condition
NEIGHBOURS, WIDE_GAP = 5, 5  # bins touch; honest clusters are parted by gaps many times those between their rows
SMOOTH = 0.35  # successive gaps of sorted draws differ by half of their sum on average, and those of a curve by less
Source = int | str  # a column of the design, or a category


@record
class Staircase:
    """For each value of the target in rising order, the least and the greatest value of a column."""

    target: Floats
    rows: Integers
    low: Floats
    high: Floats

    @classmethod
    def of(cls, target: Floats, columns: Floats) -> Staircase:
        order = np.argsort(target)
        values, starts, rows = np.unique(target[order], return_index=True, return_counts=True)
        columns = columns[..., order]
        return cls(values, rows, *(extreme.reduceat(columns, starts, axis=-1) for extreme in (np.minimum, np.maximum)))

    @property
    def falls(self) -> Integers:
        return np.asarray(np.count_nonzero(self.low[..., 1:] < self.high[..., :-1], axis=-1))

    @property
    def rises(self) -> Integers:
        return np.asarray(np.count_nonzero(self.high[..., 1:] > self.low[..., :-1], axis=-1))

    @property
    def disorder(self) -> int:
        """The rows in steps that go against the rest."""
        rows = np.maximum(self.rows[1:], self.rows[:-1])
        return int(min(rows @ (self.low[1:] < self.high[:-1]), rows @ (self.high[1:] > self.low[:-1])))

    def strays(self, target: Floats, column: Floats) -> int:
        """The rows that lie outside the steps on either side of them."""
        before = (np.searchsorted(self.target, target) - 1).clip(0)
        after = np.searchsorted(self.target, target, "right").clip(max=len(self.target) - 1)
        steps = [before, (before + after) // 2, after]
        low, high = self.low[steps].min(axis=0), self.high[steps].max(axis=0)
        inside = (self.target[0] < target) & (target < self.target[-1])
        return int(np.count_nonzero(inside & ((column < low) | (column > high))))


def orders(fit: Fit) -> Iterator[Leak]:
    design, sample = fit.design, fit.sample
    target = sample.values[design.target_at]
    if len(sample) < FEWEST_ROWS or np.isin(target, [target.min(), target.max()]).all():
        return  # a column that sorts a target of two values separates it
    proposals = {}
    for source in _candidates(fit):
        column = _cells(design, sample, source)
        stairs = Staircase.of(target, column)
        if cause := _cause(fit, source, stairs, column):
            proposals[source] = cause, stairs
    if not proposals:
        return
    strays = fit.scan(partial(_strays, {source: stairs for source, (_, stairs) in proposals.items()}))
    for source, (cause, stairs) in proposals.items():
        if strays[source] <= 3 * EXCEPTIONS * fit.summary.count:  # an exception puts both of its neighbours out too
            yield _leak(fit, source, cause, stairs, strays[source])


def _candidates(fit: Fit) -> list[Source]:
    design, sample, columns = fit.design, fit.sample, number_columns(fit)
    names = list(design.codings)
    for size in GLANCES:
        target, allowed = sample.values[design.target_at, :size], 2 + 2 * EXCEPTIONS * size
        codes = [design.levels(sample, name)[:size] for name in names]
        stairs = Staircase.of(target, np.vstack([sample.values[columns, :size], *codes]))
        falls, rises = stairs.falls, stairs.rises
        kept = (np.minimum(falls, rises) <= allowed) | (falls + rises <= 2 * MOST_BINS)
        if size == GLANCES[-1]:  # text bins may be many
            kept[len(columns) :] |= (falls + rises)[len(columns) :] < [len(np.unique(own)) for own in codes]
        else:
            kept[len(columns) :] = True
        columns, names = columns[kept[: len(columns)]], np.array(names, object)[kept[len(columns) :]].tolist()
    return [*columns.tolist(), *names]


def _cells(design: Design, block: Block, source: Source) -> Floats:
    return design.levels(block, source).astype(float) if isinstance(source, str) else block.values[source]


def _cause(fit: Fit, source: Source, stairs: Staircase, column: Floats) -> str | None:
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    is_binned = isinstance(source, str) or len(values) <= MOST_BINS  # the codes of bins are in any order
    tries = math.log(fit.design.features + 1) + is_binned * math.lgamma(len(values) + 1)
    if _log_chance(counts, stairs.rows) + tries > math.log(CHANCE):
        return None
    if is_binned:
        target = fit.sample.values[fit.design.target_at]
        ranks = np.argsort(np.argsort(np.bincount(codes, target) / counts)).astype(float)
        stairs = Staircase.of(target, ranks[codes])
    if stairs.disorder > EXCEPTIONS * (len(column) - max(counts.max(), stairs.rows.max())) * (not is_binned):
        return None
    touches = (stairs.low[1:] == stairs.high[:-1]) | (stairs.high[1:] == stairs.low[:-1])
    undecided = (stairs.low < stairs.high) & (np.append(touches, False) | np.append(False, touches))
    if undecided[[0, -1]].any() or (stairs.rows[undecided] > UNDECIDED * len(column)).any():
        return None
    if _grows_in_time(fit, source, stairs):
        return None
    if is_binned and len(values) < len(stairs.target):
        return "bins" if _bins_touch(stairs) else None
    if len(stairs.target) <= MOST_BINS and len(stairs.target) < len(values):
        return "bins" if _bins_touch(Staircase.of(column, fit.sample.values[fit.design.target_at])) else None
    return None if isinstance(source, str) else "order"


def _log_chance(*ties: Integers) -> float:
    """That unrelated columns, with these runs of equal values, are in one order. The coarser of them decides."""
    return max(
        sum(math.lgamma(run + 1) for run in runs[runs > 1].tolist()) - math.lgamma(runs.sum() + 1) for runs in ties
    )


def _bins_touch(stairs: Staircase) -> bool:
    gaps = np.diff(stairs.target)
    edges = np.flatnonzero((stairs.low[1:] != stairs.low[:-1]) | (stairs.high[1:] != stairs.high[:-1]))
    near = np.convolve(gaps, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:][edges] - gaps[edges]
    count = np.minimum(edges, NEIGHBOURS) + np.minimum(len(gaps) - 1 - edges, NEIGHBOURS)
    return bool(np.mean(gaps[edges] * count <= WIDE_GAP * near) >= 0.5)


def _grows_in_time(fit: Fit, source: Source, stairs: Staircase) -> bool:
    """A series that only grows is in the order of its clock, and of every other such series."""
    design, sample = fit.design, fit.sample
    name = source if isinstance(source, str) else design.labels[source]
    is_clock = CLOCK.search(name.lower()) or (design.roles.time and design.roles.time.name == name)
    if is_clock and not CLOCK.search(str(design.target).lower()):
        return True
    if len(stairs.target) <= len(sample) / 2:
        return False
    for clock in clocks(fit, sample):
        is_fine = len(np.unique(clock)) > len(stairs.target) / 2
        if is_fine and Staircase.of(sample.values[design.target_at], clock).disorder <= EXCEPTIONS * len(sample):
            return True
    gaps = np.diff(np.repeat(stairs.target, stairs.rows))
    return bool(np.mean(np.nan_to_num(abs(np.diff(gaps)) / (gaps[1:] + gaps[:-1]), nan=1)) < SMOOTH)


def _strays(proposals: dict[Source, Staircase], rows: Rows) -> dict[Source, int]:
    target = rows.block.values[rows.design.target_at]
    return {at: stairs.strays(target, _cells(rows.design, rows.block, at)) for at, stairs in proposals.items()}


def _leak(fit: Fit, source: Source, cause: str, stairs: Staircase, strays: int) -> Leak:
    design = fit.design
    name = source if isinstance(source, str) else design.labels[source]
    count = len(np.union1d(stairs.low, stairs.high))
    if cause == "order":
        nearly = "nearly " if strays or stairs.disorder else ""
        direction = "the same" if stairs.rises > stairs.falls else "the opposite"
        message = f"{name} puts the rows in {nearly}{direction} order as {design.target}, like a rank or a copy of it"
    elif len(stairs.target) < len(np.unique(_cells(design, fit.sample, source))):
        message = f"{design.target} is {name} cut into {len(stairs.target)} bins"
    elif count == 2:
        edge = stairs.target[np.flatnonzero((stairs.low != stairs.low[0]) | (stairs.high != stairs.low[0]))[0]]
        message = f"{name} tells whether {design.target} reaches {'' if fit.sample_is_whole else 'about '}{cell(edge)}"
    else:
        message = f"{name} is {design.target} cut into {count:,} bins"
    if isinstance(source, str):
        return Leak(message, [source], cause)
    picture = Picture(against_target, (source, "An honest feature leaves a cloud, and this one a curve or steps."))
    return Leak(message, design.sources_of([source]), cause, picture=picture)
