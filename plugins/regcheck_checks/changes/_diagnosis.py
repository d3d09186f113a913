"""Tells a broken pipeline from a changed world.

The world moves columns together and gradually, and keeps their relations. A pipeline moves one or two at a stroke, and
a simple repair undoes it. So a change counts when it is beyond the table's own history, is of a kind that pipelines
cause, and has no company among the other columns.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from regcheck import Comparison, Floats
from regcheck_checks.changes._change import (
    GROSS,
    NEARLY_ALL,
    OVERWHELMING,
    PLAIN,
    Change,
    by_chance,
    commonest,
    is_measure,
    least_moves,
    noise,
)
from regcheck_checks.changes._rescaled import rescaled
from regcheck_checks.changes._swaps import copied, swapped
from regcheck_checks.changes._untied import flipped, misaligned

SEARCHED = 1.5  # the force that a change needs in the run that differs most of all
WIDE = 30  # columns; of ten times as many, the oddest is by chance up to twice as odd
REGROUPED = 0.6  # of the rows have another level: the table is sorted by that category
CROWD = 0.25  # of the columns; when more move at once, the rows are another population
LEADS = 2.5  # a rescaled column has moved this many times as far as any other
LOST, STUCK, NEW_LEVELS = 0.3, 0.4, 0.15  # shares of the cells, beyond those in the history
RARER = 20  # times; a level this much rarer on one side is there only by a stray row
BASES = (1, 100)  # of an index
NEAR_THE_BASE, DRAWN_NEARER = 0.3, 0.75  # how far off the nearest rows are, as a share of it and of how far all are
LONG = 100  # rows; a run so long is no one customer's or school's


def diagnose(seen: Comparison, searched: bool = False) -> list[Change]:
    """The faults that explain the rows. `searched` rows were picked for being different, so they need more."""
    least = (SEARCHED if searched else 1) * (1 + np.log10(max(1, len(seen.distances) / WIDE)))
    found: list[Change] = []

    def keep(changes: Iterable[Change]) -> None:
        for change in changes:
            if change.force >= least and not any(set(change.columns) & set(other.columns) for other in found):
                found.append(change)

    keep(chain(_missing(seen), _frozen(seen), _recoded(seen), copied(seen), swapped(seen)))
    keep(chain(rescaled(seen, searched), flipped(seen)))
    if all(own.conversion and own.conversion.scale > 0 for own in found):  # any other fault unties its neighbours too
        keep(misaligned(seen))
    return [change for change in found if _is_alone(seen, change, found, searched)]


def _is_alone(seen: Comparison, change: Change, found: list[Change], searched: bool) -> bool:
    moves, measures = _unexplained_moves(seen, change, found, searched), is_measure(seen)
    is_regrouped = moves[~measures].max(initial=0) >= REGROUPED
    is_crowd = np.count_nonzero(moves) > max(1, CROWD * len(moves)) or len(found) > max(2, len(moves) / 2)
    if (is_regrouped or is_crowd) and (searched or change.force < GROSS):
        return False
    furthest = moves[measures].max(initial=0)
    if change.cause == "rescaled":
        has_twin = sum(own.cause == "rescaled" for own in found) > 1
        leads = seen.distances[change.columns[0]] >= LEADS * furthest
        return change.force >= OVERWHELMING or (leads and (not has_twin or (change.force >= GROSS and not searched)))
    if change.cause == "frozen" and searched:  # one customer's block booking fixes several columns for a while
        return not (moves[~measures].any() or (furthest >= GROSS and seen.after.rows < LONG))
    return True


def _unexplained_moves(seen: Comparison, change: Change, found: list[Change], searched: bool) -> Floats:
    """By column, its distance if that is beyond its usual step and no fault's doing, and else 0.

    Among searched rows, a flag or a category that changes too is what the table is sorted by, and no fault.
    """
    moves = np.where(seen.distances >= np.maximum(least_moves(seen), noise(seen)), seen.distances, 0)
    measures = is_measure(seen)
    for own in found:
        is_fault = own is change or own.cause == "missing" or not searched
        moves[[column for column in own.columns if is_fault or measures[column]]] = 0
    return moves


def _missing(seen: Comparison) -> Iterator[Change]:
    now = seen.after.missing
    for column in np.flatnonzero(now >= seen.history.missing + LOST).tolist():
        yield Change("missing", (column,), PLAIN * now[column], now[column], seen.before.missing[column])


def _frozen(seen: Comparison) -> Iterator[Change]:
    """A category whose commonest level grows may be a new market, so it has to lose all the others."""
    now, usual = seen.after.commonest, seen.history.commonest
    is_number = np.arange(len(now)) < seen.rows.numeric
    is_stuck = np.where(now >= NEARLY_ALL, now >= usual + STUCK / 2, is_number & (now >= usual + STUCK))
    for column in np.flatnonzero(is_stuck & (seen.after.missing < LOST)).tolist():
        if not (is_number[column] and _is_base_period(seen, column)):
            yield Change("frozen", (column,), PLAIN * (now - usual)[column], now[column], seen.before.commonest[column])


def _is_base_period(seen: Comparison, column: int) -> bool:
    """An index draws near to its base, and is then just that for a whole period."""
    if (value := commonest(seen.rows.cells[column])) not in BASES:
        return False
    nearby, overall = (abs(own.bands[column] / value - 1).mean() for own in (seen.before, seen.whole))
    return bool(nearby <= min(NEAR_THE_BASE, DRAWN_NEARER * overall))


def _recoded(seen: Comparison) -> Iterator[Change]:
    """New levels have come, and old ones have gone. Levels too small to be in a profile are not new."""
    before, after, numeric = seen.whole.shares, seen.after.shares, seen.rows.numeric
    new, gone = (after * (after > RARER * before)).sum(axis=1), (before * (before > RARER * after)).sum(axis=1)
    usual = np.maximum(seen.history.novelty[numeric:], 1 - before.sum(axis=1))
    for at in np.flatnonzero((np.minimum(new - 2 * usual, gone) >= NEW_LEVELS) & (gone >= by_chance(seen))).tolist():
        yield Change("recoded", (at + numeric,), PLAIN * (new - usual)[at], new[at], usual[at])
