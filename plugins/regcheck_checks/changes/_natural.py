"""What a healthy table does by itself, at first sight: it is sorted, has trends, and lists one firm after another."""

import numpy as np

from regcheck import Comparison, Floats, Series, record
from regcheck_checks.changes._change import (
    GROSS,
    MANY_VALUES,
    NEARLY_ALL,
    OVERWHELMING,
    PLAIN,
    SMALL_FACTOR,
    Change,
    by_chance,
)
from regcheck_checks.changes._conversions import Conversion
from regcheck_checks.changes._diagnosis import LONG, NEW_LEVELS, RARER, REGROUPED

SHORTEST = 45  # rows, of a run that is neither empty nor stuck
SMALL_TABLE = 300  # rows; with fewer, the history is too short to trust for any but a gross change
CLUSTERED = 0.5  # times as often as in shuffled rows; a category that changes less often comes in blocks
RECURRENCES, LIKE_SHARES = 5, 0.15  # how often each new level comes back; by how much the levels' shares may differ
SORTED = 0.5  # the rank correlation of a column with the order of the rows
JUMP = 20  # times a smooth column's usual move
SMOOTH = 0.8  # the correlation of neighbouring rows at which a jump is an event
VERY_SMOOTH = 0.95  # the same, for a gross jump
AT_THE_EDGE = 3  # rows, whose median is a smooth column's value there
NEAR_A_BORDER = 0.08  # of a run; its own signs place an edge no better
FIRMLY_TIED = 0.85  # a correlation; a weaker tie may fade in some period or level
TRAITS = 3  # columns; one or two may only be the run's year and month
LARGE_FACTOR = 50  # firms and levels differ by less


@record
class Run:
    series: Series
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def is_last(self) -> bool:
        return self.stop == len(self.series)

    @property
    def edges(self) -> set[int]:
        """Those that have rows on both sides."""
        return {self.start, self.stop} - {0, len(self.series)}

    def inside(self, column: int) -> Floats:
        return self.series.cells[column, self.start : self.stop]

    def outside(self, column: int) -> Floats:
        return np.delete(self.series.cells[column], slice(self.start, self.stop))


def is_natural_run(seen: Comparison, change: Change) -> bool:
    assert seen.run
    run, column = Run(*seen.run), change.columns[0]
    if change.cause == "missing":
        return len(run) < (SHORTEST if change.now >= NEARLY_ALL else LONG)
    if change.cause == "frozen":
        if column >= run.series.numeric:
            return not run.is_last or _comes_in_blocks(run.outside(column))
        return change.now < NEARLY_ALL or change.force < PLAIN / 2 or _is_on_course(run, column)
    is_small = len(run.series) < SMALL_TABLE
    if len(run) < SHORTEST or (is_small and change.force < GROSS):
        return True
    if change.cause == "recoded":
        is_early = change.now < NEARLY_ALL and not run.is_last  # some levels of its first years are gone
        return is_small or is_early or not _is_renaming(seen, run, column)
    if conversion := change.conversion:
        is_slight = conversion.size < SMALL_FACTOR and conversion.scale != -1
        return (
            (is_slight and change.force < GROSS)
            or (_is_whole_levels(seen, run) and not (conversion.is_known and change.force >= GROSS))
            or _keeps_its_grades(run.inside(column), run.outside(column))
            or _is_one_place(run)
            or _is_no_single_jump(run, column, conversion, change.force)
        )
    if change.is_copy:  # in one school, each group is a whole class
        return (len(run) < LONG and not run.is_last) or _is_product_with_a_flag(*map(run.outside, change.columns))
    is_untied = change.usual >= FIRMLY_TIED or abs(change.now) <= by_chance(seen)
    return change.cause == "unknown" or (change.cause == "misaligned" and not is_untied)


def is_natural_level(seen: Comparison, change: Change, peers: int) -> bool:
    """Levels are meant to differ, so only what no level's nature gives counts; less still where it has few peers."""
    column = change.columns[0]
    if conversion := change.conversion:
        is_proven = (
            peers > 2
            or is_large(conversion)
            or (peers > 1 and change.force >= OVERWHELMING)
            or (seen.history.strength[column] >= FIRMLY_TIED and not conversion.shift)
        )
        return not (conversion.is_known and is_proven and change.force >= GROSS)
    if change.cause in ("missing", "frozen"):
        return not (peers > 1 and change.force >= OVERWHELMING and column < seen.rows.numeric)
    if change.cause == "misaligned":
        return not (change.usual >= FIRMLY_TIED and abs(change.now) <= by_chance(seen) and change.force >= GROSS)
    return change.cause != "swapped" or change.is_copy or change.force < GROSS


def is_large(conversion: Conversion) -> bool:
    return conversion.size >= LARGE_FACTOR or conversion.scale < 0


def _turnover(marks: Floats) -> float:
    """The share of the rows that have another level than the row before."""
    return float(np.mean(marks[1:] != marks[:-1]))


def _comes_in_blocks(marks: Floats) -> bool:
    marks = np.nan_to_num(marks, nan=-1)
    shares = np.unique(marks, return_counts=True)[1] / len(marks)
    return _turnover(marks) <= CLUSTERED * float(1 - shares @ shares)


def _is_whole_levels(seen: Comparison, run: Run) -> bool:
    """In a table that is sorted by region, a run from one border to another is some regions, and no time."""
    reach = max(AT_THE_EDGE, int(NEAR_A_BORDER * len(run)))
    for column in range(run.series.numeric, len(seen.distances)):
        marks = run.series.cells[column]
        borders = (marks[max(0, edge - reach) : edge + reach] for edge in run.edges)
        if seen.distances[column] >= REGROUPED and all(map(_turnover, borders)) and _comes_in_blocks(marks):
            return True
    return False


def _is_one_place(run: Run) -> bool:
    """Where several other columns keep one value throughout, as a town's tax rate does, the rows are of one place."""
    traits = 0
    for column in range(run.series.numeric):
        own = run.inside(column)[len(run) // 2]
        here, elsewhere = (float(np.mean(cells == own)) for cells in (run.inside(column), run.outside(column)))
        traits += here >= NEARLY_ALL and elsewhere < 1 - NEARLY_ALL
    return traits >= TRAITS


def _keeps_its_grades(cells: Floats, others: Floats) -> bool:
    """Of a few set values, such as income brackets, a conversion would make new ones."""
    values = np.unique(cells[~np.isnan(cells)])
    return len(values) < MANY_VALUES and bool(np.isin(values, others).all())


def _is_product_with_a_flag(cells: Floats, others: Floats) -> bool:
    return bool(np.mean((cells == 0) | (others == 0) | (cells == others) | np.isnan(cells)) >= NEARLY_ALL)


def _is_on_course(run: Run, column: int) -> bool:
    """A column that follows the order of the rows rests at a tie, or at its floor."""
    cells, others, value = run.series.cells[column], run.outside(column), run.inside(column)[len(run) // 2]
    before, after = cells[max(0, run.start - SHORTEST) : run.start], cells[run.stop : run.stop + SHORTEST]
    steps = np.diff([*before, value, *after])
    is_sorted = bool((steps >= 0).all() or (steps <= 0).all())
    if is_sorted and len(after) and (abs(after[0] - value) <= np.ptp(after) or not np.ptp(after)):
        return True  # a stuck counter would catch up, and not rest again
    if len(others := others[~np.isnan(others)]) < 2:
        return False
    is_floor = 0 <= others.min() - value <= np.median(others) - others.min()
    has_trend = abs(np.corrcoef(_ranks(others), np.arange(len(others)))[0, 1]) >= SORTED
    return bool(is_floor and (is_sorted or has_trend))


def _is_renaming(seen: Comparison, run: Run, column: int) -> bool:
    """New names come at once, take turns as the old did, and leave the shares as they were."""
    marks, category = run.inside(column), column - run.series.numeric
    before, after = seen.before.shares[category], seen.after.shares[category]
    gone, new = np.sort(before * (before > RARER * after)), np.sort(after * (after > RARER * before))
    turnover, usual = _turnover(marks), _turnover(run.outside(column))
    early, late = np.array_split(marks[~np.isnan(marks)], 2)
    return bool(
        np.isin(late, early, invert=True).mean() <= NEW_LEVELS + by_chance(seen)
        and turnover * len(marks) >= RECURRENCES * np.count_nonzero(after)
        and usual / 2 <= turnover <= 2 * usual
        and abs(gone - new).sum() / 2 <= (by_chance(seen) + LIKE_SHARES) * new.sum()
    )


def _is_no_single_jump(run: Run, column: int, conversion: Conversion, force: float) -> bool:
    """A smooth column must jump at the edge, as a trend does not; and nowhere else, as it does between two firms."""
    cells, undone = run.series.cells[column], conversion.undone
    mended, present = cells.copy(), ~np.isnan(cells)
    mended[run.start : run.stop] = undone.scale * run.inside(column) + undone.shift
    ranks = _ranks(mended[present])
    if np.corrcoef(ranks[1:], ranks[:-1])[0, 1] < (SMOOTH if force < GROSS else VERY_SMOOTH):
        return False
    jumps, left = _jumps(cells[present]), _jumps(mended[present])
    for edge in run.edges:
        at = int(np.clip(present[:edge].sum() - AT_THE_EDGE, 0, len(jumps) - 1))
        near = slice(max(0, at - AT_THE_EDGE), at + AT_THE_EDGE + 1)
        half = jumps[near].max() / 2
        is_one_of_many = np.count_nonzero(np.delete(left, near) > min(half, JUMP * np.median(left))) > 3 * AT_THE_EDGE
        if (is_one_of_many and not is_large(conversion)) or left[at] > half * max(1, abs(undone.scale)):
            return True
    return False


def _ranks(cells: Floats) -> Floats:
    return np.argsort(np.argsort(cells, kind="stable")).astype(float)


def _jumps(cells: Floats) -> Floats:
    medians = np.median(np.lib.stride_tricks.sliding_window_view(cells, AT_THE_EDGE), axis=1)
    return np.asarray(abs(medians[AT_THE_EDGE:] - medians[:-AT_THE_EDGE]))
