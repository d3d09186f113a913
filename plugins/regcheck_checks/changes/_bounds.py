"""From a run in a sample to the very rows at which it starts and stops."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regcheck import Block, Comparison, Fit, Floats, Mask, Series, record, times
from regcheck_checks.changes._change import Change, commonest
from regcheck_checks.changes._diagnosis import RARER
from regcheck_checks.changes._runs import LONGEST

MARGIN = 12  # sampled rows on each side of an edge, between which every row is looked at
TOLERATED = 20  # times the share of misleading rows: so many may speak against an edge at which the time changes
SLACK = 0.5  # of the misleading rows that a run holds; one that stops so near an end of the table reaches it
Key = tuple[float, float]  # a row's time and its number
FIRST, LAST = (-np.inf, -np.inf), (np.inf, np.inf)


@record
class During:
    """The rows from one key up to another."""

    start: Key
    stop: Key
    by_rows: bool  # or else by time first

    def __call__(self, block: Block) -> Mask:
        return self._has_reached(block, self.start) & ~self._has_reached(block, self.stop)

    def _has_reached(self, block: Block, key: Key) -> Mask:
        if self.by_rows:
            return block.numbers >= key[1]
        time = times(block)
        return np.asarray((time > key[0]) | ((time == key[0]) & (block.numbers >= key[1])))


def refined(seen: Comparison, change: Change) -> tuple[int, int, float, float]:
    """The run of the series that the signs of this fault mark best; the sign that divides; the share that mislead."""
    assert seen.run
    (series, start, stop), signs = seen.run, evidence(seen, change)(seen.run[0])
    middle = (signs[start:stop].mean() + np.delete(signs, slice(start, stop)).mean()) / 2
    totals, centre = np.append(0, np.cumsum(signs - middle)), (start + stop) // 2
    start, stop = int(totals[:centre].argmin()), centre + int(totals[centre:].argmax())
    misleads = signs > middle
    misleads[start:stop] ^= True
    slack = SLACK * (stop - start) * misleads.mean()
    return 0 if start <= slack else start, len(series) if len(series) - stop <= slack else stop, middle, misleads.mean()


def bounds(fit: Fit, seen: Comparison, change: Change, by_rows: bool) -> During:
    assert seen.run
    series, sign, (start, stop, middle, doubt) = seen.run[0], evidence(seen, change), refined(seen, change)
    if stop - start > max(LONGEST * len(series), 2 * (seen.run[2] - seen.run[1])):  # the signs are too weak to say more
        start, stop = seen.run[1:]
    nears = [During(_key(series, edge - MARGIN), _key(series, edge + MARGIN), by_rows) for edge in (start, stop)]
    fetched = fit.scan_raw(partial(_fetch, nears))
    keys = []
    for edge, side, near, blocks in zip((start, stop), (1, -1), nears, fetched, strict=True):
        if edge in (0, len(series)):
            keys.append(LAST if edge else FIRST)
            continue
        rows = Series.of(fit.design, Block.joined(blocks), by_rows)
        rows = rows.only([rows.names.index(name) for name in series.names])
        votes = sign(rows) - middle
        costs = side * np.append(0, np.cumsum(votes))
        is_new_time = np.diff(rows.time, prepend=rows.time[0], append=rows.time[-1]) != 0
        costs -= is_new_time * TOLERATED * doubt * abs(votes).mean()
        at = int(costs.argmin())
        keys.append(near.stop if at == len(rows) else (rows.time[at], rows.numbers[at]))
    return During(keys[0], keys[1], by_rows)


def evidence(seen: Comparison, change: Change) -> Callable[[Series], Floats]:
    """For each row of a series, a number that is larger where the row has the fault."""
    column, other = change.columns[0], change.columns[-1]
    if change.cause == "missing":
        return lambda rows: np.isnan(rows.cells[column]).astype(float)
    if change.cause == "frozen":
        return lambda rows: np.asarray(rows.cells[column] == commonest(seen.rows.cells[column]), float)
    if change.cause == "recoded":
        before, after = (own.shares[column - seen.rows.numeric] for own in (seen.whole, seen.after))
        known = np.flatnonzero(RARER * before > after)
        return lambda rows: np.isin(rows.cells[column], known, invert=True).astype(float)
    if change.is_copy:
        return lambda rows: np.asarray(rows.cells[column] == rows.cells[other], float)

    def gain(rows: Series) -> Floats:
        cells, columns = rows.cells.copy(), list(change.columns)
        if change.conversion:
            cells[column] = change.conversion.undone.scale * cells[column] + change.conversion.undone.shift
        elif change.cause == "swapped":
            cells[columns] = cells[columns[::-1]]
        mended = _misfit(seen, rows, cells, columns, related=change.cause in ("rescaled", "swapped"))
        return np.asarray(np.tanh(np.nan_to_num(_misfit(seen, rows, rows.cells, columns, related=True) - mended)))

    return gain


def _misfit(seen: Comparison, rows: Series, cells: Floats, columns: list[int], related: bool) -> Floats:
    """How unlikely each row's cells are: given the rest of the row, or by themselves."""
    ties, total = seen.ties, np.zeros(len(rows))
    scores = ties.scores(Series(rows.names, rows.numeric, cells, rows.numbers, rows.time))
    for column in columns:
        centre, scale = seen.before.bands[column].mean(), seen.before.bands[column].std()
        if related and (at := ties.places.get(column)) is not None:
            centre = ties.centre[at] + ties.scale[at] * (ties.slopes[at] @ scores)
            scale = ties.scale[at] * np.sqrt(max(0.01, 1 - ties.slopes[at] @ ties.correlation[at]))
        total += np.log1p(((cells[column] - centre) / scale).clip(-1e100, 1e100) ** 2)
    return total


def _key(series: Series, at: int) -> Key:
    return FIRST if at < 0 else LAST if at >= len(series) else (series.time[at], series.numbers[at])


def _fetch(choosers: list[During], block: Block) -> tuple[list[Block], ...]:
    return tuple([block[choose(block)]] for choose in choosers)
