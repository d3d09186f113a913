"""What a healthy table does by itself, at first sight: it is sorted, has trends, and lists one firm after another."""

import numpy as np

from regcheck import Comparison, Floats
from regcheck_checks.changes._change import GROSS, OVERWHELMING, Change, by_chance
from regcheck_checks.changes._conversions import Conversion
from regcheck_checks.changes._diagnosis import LONG, NEARLY_ALL, PLAIN, RARER

SHORTEST = 45  # rows, of a run that is neither empty nor stuck
SMALL_TABLE = 300  # rows; with fewer, the history is too short to trust for any but a gross change
INTERLEAVED = 0.1  # of the rows have another level than the row before; with fewer, the table is sorted by it
RECURRENCES, LIKE_SHARES = 5, 0.15  # how often each new level comes back; by how much the levels' shares may differ
SORTED = 0.5  # the rank correlation of a column with the order of the rows
JUMP = 20  # times a smooth column's usual move
SMOOTH, VERY_SMOOTH = (
    0.8,
    0.95,
)  # correlations of neighbouring rows at which jumps are events; the second for gross ones
AT_THE_EDGE = 3  # rows, whose median is a smooth column's value there
FIRMLY_TIED = 0.85  # a correlation; a weaker tie may fade in some period or level
TRAITS = 3  # columns; one or two may only be the run's year and month
SMALL_FACTOR, LARGE_FACTOR = 2, 50  # the world makes a factor below the first; firms and levels, one below the second


def is_natural_run(seen: Comparison, change: Change) -> bool:
    assert seen.run
    (series, start, stop), column = seen.run, change.columns[0]
    cells, outside = series.cells[column], np.delete(series.cells[column], slice(start, stop))
    if change.cause == "missing":
        return stop - start < (SHORTEST if change.now >= NEARLY_ALL else LONG)
    if change.cause == "frozen":
        if column >= series.numeric:
            return stop < len(series) or _is_sorted_by(outside)
        return (
            change.now < NEARLY_ALL
            or change.force < PLAIN / 2
            or _is_sorted_down_to(cells[(start + stop) // 2], outside)
        )
    if stop - start < SHORTEST or (len(series) < SMALL_TABLE and change.force < GROSS):
        return True
    if change.cause == "recoded":
        is_early = change.now < NEARLY_ALL and stop < len(series)  # some levels of its first years are gone
        return (
            len(series) < SMALL_TABLE
            or is_early
            or not _is_renaming(seen, column - series.numeric, cells[start:stop], outside)
        )
    if change.conversion:
        is_slight = 1 / SMALL_FACTOR < abs(change.conversion.scale) < SMALL_FACTOR and change.conversion.scale != -1
        return (
            (is_slight and change.force < GROSS)
            or _is_one_place(series.cells[: series.numeric], start, stop)
            or _is_no_single_jump(cells, start, stop, change.conversion, change.force)
        )
    if change.is_copy:  # in one school, each group is a whole class; a product with a flag is zero elsewhere
        return (stop - start < LONG and stop < len(series)) or bool(np.mean(outside == 0) >= NEARLY_ALL)
    return change.cause == "unknown" or (change.cause == "misaligned" and not _is_untied(seen, change))


def is_natural_level(seen: Comparison, change: Change, peers: int) -> bool:
    """Levels are meant to differ, so only what no level's nature gives counts; less still where it has few peers."""
    column = change.columns[0]
    if conversion := change.conversion:
        is_proven = (
            peers > 2
            or _is_large(conversion)
            or (peers > 1 and change.force >= OVERWHELMING)
            or (seen.history.strength[column] >= FIRMLY_TIED and not conversion.shift)
        )
        return not (conversion.is_known and is_proven and change.force >= GROSS)
    if change.cause in ("missing", "frozen"):
        return not (peers > 1 and change.force >= OVERWHELMING and column < seen.rows.numeric)
    if change.cause == "misaligned":
        return not (change.usual >= FIRMLY_TIED and abs(change.now) <= by_chance(seen) and change.force >= GROSS)
    return change.cause != "swapped" or change.is_copy or change.force < GROSS


def _is_one_place(numbers: Floats, start: int, stop: int) -> bool:
    """Where several other columns keep one value throughout, as a town's tax rate does, the rows are of one place."""
    run, others = numbers[:, start:stop], np.delete(numbers, slice(start, stop), axis=1)
    own = run[:, [len(run.T) // 2]]
    is_trait = (np.mean(run == own, axis=1) >= NEARLY_ALL) & (np.mean(others == own, axis=1) < 1 - NEARLY_ALL)
    return bool(is_trait.sum() >= TRAITS)


def _is_large(conversion: Conversion) -> bool:
    return not 1 / LARGE_FACTOR < abs(conversion.scale) < LARGE_FACTOR or conversion.scale < 0


def _is_sorted_by(marks: Floats) -> bool:
    return bool(np.mean(marks[1:] != marks[:-1]) < INTERLEAVED)


def _is_sorted_down_to(value: float, others: Floats) -> bool:
    """As in a table that is sorted by earnings, and ends with those who have none."""
    ranks = np.argsort(np.argsort(others := others[~np.isnan(others)], kind="stable"))
    is_floor = len(others) > 1 and 0 <= others.min() - value <= np.median(others) - others.min()
    return bool(is_floor and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= SORTED)


def _is_renaming(seen: Comparison, category: int, marks: Floats, others: Floats) -> bool:
    """New names take turns as the old did, and leave the shares as they were. A new region has other districts."""
    before, after = seen.before.shares[category], seen.after.shares[category]
    gone, new = np.sort(before * (before > RARER * after)), np.sort(after * (after > RARER * before))
    recur = np.count_nonzero(marks[1:] != marks[:-1]) >= RECURRENCES * np.count_nonzero(after)
    recur &= 1 / 2 <= np.mean(marks[1:] != marks[:-1]) / np.mean(others[1:] != others[:-1]) <= 2
    return bool(recur and abs(gone - new).sum() / 2 <= (by_chance(seen) + LIKE_SHARES) * new.sum())


def _is_untied(seen: Comparison, change: Change) -> bool:
    return change.usual >= FIRMLY_TIED or abs(change.now) <= by_chance(seen)


def _is_no_single_jump(cells: Floats, start: int, stop: int, conversion: Conversion, force: float) -> bool:
    """A smooth column must jump at the edge, as a trend does not; and nowhere else, as it does between two firms."""
    undone, mended, present = conversion.undone, cells.copy(), ~np.isnan(cells)
    mended[start:stop] = undone.scale * cells[start:stop] + undone.shift
    ranks = np.argsort(np.argsort(mended[present], kind="stable"))
    if np.corrcoef(ranks[1:], ranks[:-1])[0, 1] < (SMOOTH if force < GROSS else VERY_SMOOTH):
        return False
    jumps, left = _jumps(cells[present]), _jumps(mended[present])
    for edge in {start, stop} - {0, len(cells)}:
        at = int(np.clip(present[:edge].sum() - AT_THE_EDGE, 0, len(jumps) - 1))
        near = slice(max(0, at - AT_THE_EDGE), at + AT_THE_EDGE + 1)
        half = jumps[near].max() / 2
        is_one_of_many = np.count_nonzero(np.delete(left, near) > min(half, JUMP * np.median(left))) > 3 * AT_THE_EDGE
        if (is_one_of_many and not _is_large(conversion)) or left[at] > half * max(1, abs(undone.scale)):
            return True
    return False


def _jumps(cells: Floats) -> Floats:
    medians = np.median(np.lib.stride_tricks.sliding_window_view(cells, AT_THE_EDGE), axis=1)
    return np.asarray(abs(medians[AT_THE_EDGE:] - medians[:-AT_THE_EDGE]))
