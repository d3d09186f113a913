"""Tells a broken pipeline from a changed world.

The world moves columns together and gradually, and keeps their relations. A pipeline moves one or two at a stroke, and
a simple repair undoes it. So a change counts when it is beyond the table's own history, is of a kind that pipelines
cause, and has no company among the other columns.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from regcheck import Comparison, Floats, distance
from regcheck_checks.changes._change import GROSS, OVERWHELMING, Change, by_chance, is_measure, noise
from regcheck_checks.changes._rescaled import rescaled
from regcheck_checks.changes._untied import flipped, misaligned

SEARCHED = 1.5  # the force that a change needs in the run that differs most of all
WIDE = 30  # columns; of ten times as many, the oddest is by chance up to twice as odd
COMPANY, COMPANY_OF_LEVELS = 0.4, 0.3  # distances at which another column has moved too
REGROUPED = 0.6  # of the rows have another level: the table is sorted by that category
CROWD = 0.25  # of the columns; when more move at once, the rows are another population
LEADS = 2.5  # a rescaled column has moved this many times as far as any other
LOST, STUCK, NEARLY_ALL, NEW_LEVELS = 0.3, 0.4, 0.95, 0.15  # shares of the cells, beyond those in the history
RARER = 20  # times; a level this much rarer on one side is there only by a stray row
PLAIN = 10  # the force of a change that needs no statistics, were it in all of the cells
MOSTLY = 0.5  # of the cells hold one value, in a flag; two flags that trade places are a change of group
MANY_VALUES = 15  # two counts or codes of fewer agree for long stretches by their nature
LONG = 100  # rows; a run so long is no one customer's or school's
MOST_SWAPPED = 8  # the oddest columns, among which a pair is looked for
CORRELATION_NOISE = 0.08  # by which the ties of a healthy table wander, however many its rows
SWAPPED_BACK, FARTHEST_SWAPPED_BACK = 0.45, 1.5  # what a swap may leave of a distance: as a share, and at most


def diagnose(seen: Comparison, searched: bool = False) -> list[Change]:
    """The faults that explain the rows. `searched` rows were picked for being different, so they need more."""
    found: list[Change] = []
    least = (SEARCHED if searched else 1) * (1 + max(0, np.log10(len(seen.distances) / WIDE)))
    for test in (
        _missing,
        _frozen,
        _recoded,
        _copied,
        _swapped,
        partial(rescaled, searched=searched),
        flipped,
        misaligned,
    ):
        keep_ties = all(own.conversion and own.conversion.scale > 0 for own in found)
        for change in test(seen) if test is not misaligned or keep_ties else ():
            is_new = not any(set(change.columns) & set(other.columns) for other in found)
            if is_new and change.force >= least:
                found.append(change)
    return [change for change in found if _is_alone(seen, change, found, searched)]


def moves(seen: Comparison) -> Floats:
    """By column, its distance if that is beyond its usual step, and else 0."""
    least = np.where(np.arange(len(seen.distances)) < seen.rows.numeric, COMPANY, COMPANY_OF_LEVELS)
    return np.where(seen.distances >= np.maximum(least, noise(seen)), seen.distances, 0)


def _is_alone(seen: Comparison, change: Change, found: list[Change], searched: bool) -> bool:
    """Among searched rows, a flag or a category that changes too is what the table is sorted by."""
    others, measures = moves(seen), is_measure(seen)
    blamed = [
        column for own in found for column in own.columns if measures[column] or own.cause == "missing" or not searched
    ]
    others[[*blamed, *change.columns]] = 0
    is_population = others[~measures].max(initial=0) >= REGROUPED or np.count_nonzero(others) > max(
        1, CROWD * len(others)
    )
    if (is_population or len(found) > max(2, len(others) / 2)) and (searched or change.force < GROSS):
        return False
    furthest = others[measures].max(initial=0)
    if change.cause == "rescaled":
        has_twin = sum(own.cause == "rescaled" for own in found) > 1
        leads = seen.distances[change.columns[0]] >= LEADS * furthest
        return change.force >= OVERWHELMING or (leads and (not has_twin or (change.force >= GROSS and not searched)))
    # One customer's block booking fixes several columns for a while.
    return not (
        searched
        and change.cause == "frozen"
        and ((furthest >= GROSS and seen.after.rows < LONG) or others[~measures].any())
    )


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
        yield Change("frozen", (column,), PLAIN * (now - usual)[column], now[column], seen.before.commonest[column])


def _recoded(seen: Comparison) -> Iterator[Change]:
    """New levels have come, and old ones have gone. Levels too small to be in a profile are not new."""
    before, after, numeric = seen.whole.shares, seen.after.shares, seen.rows.numeric
    new, gone = (after * (after > RARER * before)).sum(axis=1), (before * (before > RARER * after)).sum(axis=1)
    usual = np.maximum(seen.history.novelty[numeric:], 1 - before.sum(axis=1))
    for at in np.flatnonzero((np.minimum(new - 2 * usual, gone) >= NEW_LEVELS) & (gone >= by_chance(seen))).tolist():
        yield Change("recoded", (at + numeric,), PLAIN * (new - usual)[at], new[at], usual[at])


def _copied(seen: Comparison) -> Iterator[Change]:
    """Half of a swap: one column has been written over with another."""
    ties, cells, size = seen.ties, seen.rows.cells, len(seen.ties.places)
    for pair in np.argwhere(np.triu(seen.correlation > NEARLY_ALL, 1)[:size, :size]):
        kept, lost = sorted(ties.columns[pair].tolist(), key=seen.distances.__getitem__)
        was_apart = ties.correlation[*pair] < NEARLY_ALL or distance(*seen.whole.bands[[kept, lost]]) > COMPANY
        if (
            was_apart
            and len(np.unique(cells[kept])) >= MANY_VALUES
            and np.mean(cells[kept] == cells[lost]) >= NEARLY_ALL * (1 - seen.after.missing[kept])
        ):
            yield Change("swapped", (lost, kept), PLAIN, is_copy=True)


def _swapped(seen: Comparison) -> list[Change]:
    """Exchanging two columns restores their values, their correlations, or both."""
    old, now, places = seen.ties.correlation, seen.correlation, seen.ties.places
    before, after, limit = seen.before.bands, seen.after.bands, noise(seen)[: seen.rows.numeric]
    error = max(CORRELATION_NOISE, by_chance(seen) / 1.5)
    oddness = seen.distances[: len(limit)] / limit
    oddness[list(places)] += abs(now - old).max(axis=1, initial=0)[: len(places)] / error
    odd = [column for column in np.argsort(-oddness).tolist() if seen.before.commonest[column] < MOSTLY]
    pairs = np.array([*combinations(odd[:MOST_SWAPPED], 2)], int).reshape(-1, 2)
    broken, mended = seen.distances[pairs], distance(before[pairs], after[pairs[:, ::-1]])
    allowed = np.maximum(
        limit[pairs], (SWAPPED_BACK * broken.min(axis=1, keepdims=True)).clip(max=FARTHEST_SWAPPED_BACK)
    )
    found = []
    for at in np.flatnonzero((mended <= allowed).all(axis=1)).tolist():
        pair = pairs[at].tolist()
        costs = np.array([np.sum((own[at] / limit[pair]) ** 2) for own in (broken, mended)])
        if places.keys() >= set(pair):
            own, order = [places[column] for column in pair], np.arange(len(now))
            order[own] = own[::-1]
            costs += [np.sum((matrix - old)[own] ** 2) / error**2 / 2 for matrix in (now, now[np.ix_(order, order)])]
        found.append(Change("swapped", tuple(sorted(pair)), np.sqrt(costs[0] / (1 + 2 * costs[1]))))
    return sorted(found, key=lambda change: -change.force)
