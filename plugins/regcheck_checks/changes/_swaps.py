"""Two columns that have changed places, and one that has been written over with another."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from regcheck import Comparison, Floats, distance
from regcheck_checks.changes._change import COMPANY, MANY_VALUES, NEARLY_ALL, PLAIN, Change, by_chance, noise

MOSTLY = 0.5  # of the cells hold one value, in a flag; two flags that trade places are a change of group
MOST_SWAPPED = 8  # the oddest columns, among which a pair is looked for
CORRELATION_NOISE = 0.08  # by which the ties of a healthy table wander, however many its rows
SWAPPED_BACK = 0.45  # the share of a distance that undoing a swap may leave
FURTHER_OFF = 1  # a distance that it may add, beyond doubling; a column with a wild past is no partner for any fault


def copied(seen: Comparison) -> Iterator[Change]:
    ties, cells, size = seen.ties, seen.rows.cells, len(seen.ties.places)
    for pair in np.argwhere(np.triu(seen.correlation > NEARLY_ALL, 1)[:size, :size]):
        kept, lost = sorted(ties.columns[pair].tolist(), key=seen.distances.__getitem__)
        was_apart = ties.correlation[*pair] < NEARLY_ALL or distance(*seen.before.bands[[kept, lost]]) > COMPANY
        if (
            was_apart
            and len(np.unique(cells[kept])) >= MANY_VALUES
            and np.mean(cells[kept] == cells[lost]) >= NEARLY_ALL * (1 - seen.after.missing[kept])
        ):
            yield Change("swapped", (lost, kept), PLAIN, is_copy=True)


def swapped(seen: Comparison) -> list[Change]:
    """Exchanging two columns restores their values, their correlations, or both."""
    limit, places = noise(seen)[: seen.rows.numeric], seen.ties.places
    oddness = seen.distances[: len(limit)] / limit
    oddness[list(places)] += abs(_slips(seen, seen.correlation)).max(axis=1, initial=0)[: len(places)]
    odd = [column for column in np.argsort(-oddness).tolist() if seen.before.commonest[column] < MOSTLY]
    pairs = np.array([*combinations(odd[:MOST_SWAPPED], 2)], int).reshape(-1, 2)
    broken, mended = seen.distances[pairs], distance(seen.before.bands[pairs], seen.after.bands[pairs[:, ::-1]])
    allowed = np.maximum(limit[pairs], SWAPPED_BACK * broken.min(axis=1, keepdims=True))
    allowed = np.minimum(allowed, 2 * broken + FURTHER_OFF)
    found = []
    for at in np.flatnonzero((mended <= allowed).all(axis=1)).tolist():
        pair = sorted(pairs[at].tolist())
        values = np.array([np.sum((own[at] / limit[pairs[at]]) ** 2) for own in (broken, mended)])
        ties = _costs_of_ties(seen, pair)
        # Ties that the world has moved stay moved, and must not drown values that speak for themselves.
        force = max(_force(values + ties), _force(values) if ties[1] <= ties[0] else 0)
        found.append(Change("swapped", tuple(pair), force))
    return sorted(found, key=lambda change: -change.force)


def _slips(seen: Comparison, correlation: Floats) -> Floats:
    """From the old correlations, in what they wander by themselves."""
    return (correlation - seen.ties.correlation) / max(CORRELATION_NOISE, by_chance(seen) / 1.5)


def _costs_of_ties(seen: Comparison, pair: list[int]) -> Floats:
    """How far the pair's correlations are from the old: as they stand, and exchanged."""
    now, places = seen.correlation, seen.ties.places
    if not places.keys() >= set(pair):
        return np.zeros(2)
    own, order = [places[column] for column in pair], np.arange(len(now))
    order[own] = own[::-1]
    return np.array([np.sum(_slips(seen, matrix)[own] ** 2) / 2 for matrix in (now, now[np.ix_(order, order)])])


def _force(costs: Floats) -> float:
    return float(np.sqrt(costs[0] / (1 + 2 * costs[1])))
