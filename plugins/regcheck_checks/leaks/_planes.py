"""Whether some direction d has a·d ≥ 0 for every row a, and more for some: then a likelihood has no maximum.

A matrix holds one row of the table in each column. Those of `sides` are negated for one outcome, and `level` are
the rows that must lie on the plane, as the positive counts of a Poisson model must.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcheck import Floats, Mask

MOST_STEPS = 15  # Newton's method proves overlap in about five, unless the rows are all but separated
ROUNDING = 1e-7  # standard deviations; the solver's own tolerance, within which a row is on the plane
LARGEST = 1e6  # coefficient per unit of margin, so that rounding cannot pass for a margin


def overlap(sides: Floats, level: Floats) -> bool:
    """A cheap proof that there is no such direction: positive weights under which the rows sum to zero (Stiemke)."""
    if level.size:
        sides = spanning(level)[1] @ sides
    sides = spanning(sides)[0] @ sides
    margins = np.zeros(sides.shape[1])
    for _ in range(MOST_STEPS * bool(sides.size)):
        wrong = 1 / (1 + np.exp(margins))
        curvature = (sides * (wrong * (1 - wrong))) @ sides.T
        if not np.isfinite(curvature).all():
            return False
        step, _, rank, _ = np.linalg.lstsq(curvature, sides @ wrong, rcond=None)
        step = step @ sides
        if rank == len(sides) and ((1 - wrong) * step < 0.5).all():  # wrong · (1 − that) are such weights
            return True
        margins += step
    return not sides.size


def spanning(rows: Floats) -> tuple[Floats, Floats]:
    """Orthonormal directions in which the rows vary, and those in which they do not."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    varies = values > 1e-11 * max(1, values.max(initial=0))
    return vectors[:, varies].T, vectors[:, ~varies].T


def separable(sides: Floats, level: Floats) -> Mask:
    """The most rows that one direction takes off the plane (Konis 2007)."""
    found = np.zeros(sides.shape[1], bool)
    while not found.all():  # a large multiple of one direction keeps its rows off, whatever the next does
        rest = sides[:, ~found]
        direction = _solve(-rest.sum(axis=1), rest, np.zeros(rest.shape[1]), level, (-1, 1))
        if direction is None or not (off := direction @ rest > 100 * ROUNDING).any():
            break
        found[~found] = off
    return found


def plainest(sides: Floats, level: Floats, off: Mask, terms: Sequence[Sequence[int]], most: int) -> Floats | None:
    """A direction for these rows in few terms: the shortest in sum, and then without each term that it can spare.

    The last coordinate is the constant.
    """

    def shortest(kept: Sequence[Sequence[int]]) -> Floats | None:
        columns = [*(column for term in kept for column in term), len(sides) - 1]
        costs = np.tile(np.append(np.ones(len(columns) - 1), 0), 2)
        both = [np.vstack([rows[columns], -rows[columns]]) for rows in (sides, level)]
        if (halves := _solve(costs, both[0], off * 1.0, both[1], (0, LARGEST))) is None:
            return None
        direction = np.zeros(len(sides))
        direction[columns] = np.subtract(*halves.reshape(2, -1))
        return np.where(abs(direction) > ROUNDING * abs(direction).max(), direction, 0)

    if (direction := shortest(terms)) is None:
        return None
    sizes = [float(abs(direction[list(term)]).sum()) for term in terms]
    ranked = [terms[at] for at in np.argsort(sizes)[::-1] if sizes[at]]
    attempts = (shortest(ranked[:count]) for count in range(1, min(len(ranked), most + 1)))
    return next((found for found in attempts if found is not None), direction)


def _solve(costs: Floats, rows: Floats, least: Floats, level: Floats, bounds: tuple[float, float]) -> Floats | None:
    from scipy.optimize import linprog  # slow to import, and few tables come this far

    equal = spanning(level)[0]
    solved = linprog(costs, -rows.T, -least, equal, np.zeros(len(equal)), bounds)
    return np.asarray(solved.x) if solved.success else None
