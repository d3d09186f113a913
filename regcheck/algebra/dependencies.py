"""Exact dependencies: the null space of the design, as its smallest sets of columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record

MOST_TRADES = 2000  # tried in all; the dependencies that are left are still each minimal, but may not be the shortest
SOUND_PIVOT = 1e-6  # of the largest weight; dividing by less would cost too many digits
TIED = 0.999  # of the largest weight; names decide between such columns, so that rounding does not


@record
class Dependency:
    """Σ weights · standardised columns = 0, or = a value for each absorbed level."""

    columns: Integers
    weights: Floats
    redundant: int  # the one of `columns` to drop; dropping that of each dependency gives full rank
    with_levels: bool


def dependencies(solution: Solution, sources: Sequence[str]) -> list[Dependency]:
    """`sources` names the table's column behind each feature. The sets found do not depend on their order."""
    columns, projector = _null_projector(solution, sources)
    if not len(columns):
        return []
    names, counts = np.array(sources)[columns], Counter(sources)
    widths = np.array([counts[name] for name in names.tolist()])
    pivots = _pivots(projector, widths)
    vectors = np.linalg.solve(projector[np.ix_(pivots, pivots)], projector[pivots])
    floor = solution.null_tolerance[columns]
    vectors = _cleaned(vectors, floor)
    _shorten(vectors, projector, floor, np.unique(names, return_inverse=True)[1])
    found = []
    for vector, redundant in zip(vectors, columns[_choose_redundant(vectors, columns, widths)].tolist(), strict=True):
        order = np.flatnonzero(vector)[np.argsort(columns[vector != 0])]
        means = solution.scaling.level_means
        with_levels = means is not None and bool(abs(vector @ means[columns]).max() > 1e-6 * abs(vector).max())
        found.append(Dependency(columns[order], vector[order], redundant, with_levels))
    return found


def best_basis(solution: Solution, sources: Sequence[str]) -> Integers:
    """Independent features that span the design, as far from collinear as such a choice can be."""
    columns, projector = _null_projector(solution, sources)
    varying = np.flatnonzero(solution.scaling.varies[: solution.features])
    if not len(columns):
        return varying
    return np.setdiff1d(varying, columns[_pivots(projector, np.ones(len(columns), int))], assume_unique=True)


def _null_projector(solution: Solution, sources: Sequence[str]) -> tuple[Integers, Floats]:
    """The features in some dependency, narrow terms first and then by name, and the projector onto their null space."""
    involved = np.flatnonzero(solution.scaling.varies[: solution.features] & ~solution.identified).tolist()
    widths = Counter(sources)
    columns = np.array(sorted(involved, key=lambda at: (widths[sources[at]], sources[at], at)), int)
    return columns, np.eye(len(columns)) - solution.vectors[columns] @ solution.vectors[columns].T


def _pivots(projector: Floats, widths: Integers) -> list[int]:
    """Cholesky's pivots: of the narrowest terms left, the column of most weight, which is a total before its parts."""
    left, pivots = np.diag(projector).copy(), []
    rows = np.zeros((round(left.sum()), len(left)))
    for step in range(len(rows)):
        weights = left * (widths == widths[left >= SOUND_PIVOT * left.max()].min())
        pivots.append(pivot := int(np.argmax(weights >= TIED * weights.max())))
        rows[step] = (projector[pivot] - rows[:step, pivot] @ rows[:step]) / np.sqrt(left[pivot])
        left -= rows[step] ** 2
    return pivots


def _cleaned(vectors: Floats, floor: Floats) -> Floats:
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(abs(vectors) > np.maximum(floor, 1e-11), vectors, 0)


def _shorten(vectors: Floats, projector: Floats, floor: Floats, owners: Integers) -> None:
    """Trade each dependency for one that names fewer of the table's columns, while any can be."""
    order = np.argsort(owners, kind="stable")
    starts = np.flatnonzero(np.diff(owners[order], prepend=-1))

    def named(vectors: Floats) -> Floats:
        return np.logical_or.reduceat((vectors != 0)[:, order], starts, axis=1).astype(np.float32)

    tried, improved = 0, True
    while improved:
        improved, names = False, named(vectors)
        sizes, common = names.sum(axis=1), names @ names.T
        # A trade brings in the other's own columns, so it can pay only if most of the other's are shared.
        promising = (2 * common > sizes) & (sizes[:, None] > np.minimum(sizes, 2)) & ~np.eye(len(sizes), dtype=bool)
        for mine, other in np.argwhere(promising)[: MOST_TRADES - tried]:
            tried, shared = tried + 1, np.flatnonzero(vectors[mine] * vectors[other])
            ratios = vectors[mine, shared] / vectors[other, shared]
            ratios = ratios[np.unique(ratios.astype(np.float32), return_index=True)[1]]
            trades = _cleaned(vectors[mine] - np.outer(ratios, vectors[other]), floor)
            lengths = named(trades).sum(axis=1)
            if lengths.min(initial=np.inf) < sizes[mine] and _is_minimal(best := trades[lengths.argmin()], projector):
                vectors[mine], sizes[mine], improved = best, lengths.min(), True


def _is_minimal(vector: Floats, projector: Floats) -> bool:
    """Each dependency within a set of columns gives their part of the projector an eigenvalue of 1."""
    values = np.linalg.eigvalsh(projector[np.ix_(vector != 0, vector != 0)])
    return bool(np.count_nonzero(values > 1 - SOUND_PIVOT**2) <= 1)


def _choose_redundant(vectors: Floats, columns: Integers, widths: Integers) -> Integers:
    """Prefer a narrow term, then a total (alone on its side of the equation), then the last column."""
    reduced, chosen = vectors.copy(), np.zeros(len(vectors), int)
    for step, vector in enumerate(vectors):
        alone = np.where(vector > 0, np.count_nonzero(vector > 0), np.count_nonzero(vector < 0)) == 1
        usable = abs(reduced[step]) > SOUND_PIVOT * abs(reduced[step]).max()
        chosen[step] = pivot = np.lexsort((columns, alone, -widths, vector != 0, usable))[-1]
        later = step + 1 + np.flatnonzero(reduced[step + 1 :, pivot])
        reduced[later] -= np.outer(reduced[later, pivot] / reduced[step, pivot], reduced[step])
    return chosen if np.diag(vectors[:, chosen]).all() else chosen[_matched(vectors[:, chosen])]


def _matched(square: Floats) -> list[int]:
    """For each row of a regular matrix a column of its own in which it is not zero, by Laplace's expansion."""
    inverse, matched = np.linalg.inv(square), []
    for row, entries in enumerate(square):
        matched.append(column := int(abs(entries * inverse[:, row]).argmax()))
        inverse -= np.outer(inverse[:, row], inverse[column] / inverse[column, row])  # of the matrix without both
    return matched
