"""Exact dependencies: the null space of the design, as its smallest sets of columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record

MOST_SIMPLIFIED = 60  # dependencies; more are still each minimal, but not traded for shorter ones


@record
class Dependency:
    """Σ weights · standardised columns = 0, or = a value for each absorbed level."""

    columns: Integers
    weights: Floats
    redundant: int  # the column to drop; dropping that of each dependency gives full rank
    with_levels: bool


def dependencies(solution: Solution, sources: Sequence[str]) -> list[Dependency]:
    """`sources` names the table's column behind each feature. The sets found do not depend on their order."""
    columns, projector = _null_projector(solution, sources)
    if not len(columns):
        return []
    pivots = _pivots(projector, share=1e-6)
    vectors = np.linalg.solve(projector[np.ix_(pivots, pivots)], projector[pivots])
    floor = solution.null_tolerance[columns]
    vectors = _cleaned(vectors, floor)
    if len(vectors) <= MOST_SIMPLIFIED:
        names = np.array(sources)[columns]
        _shorten(vectors, floor, names[:, None] == np.unique(names))
    found = []
    for vector, redundant in zip(vectors, _choose_redundant(vectors, columns, sources), strict=True):
        order = np.flatnonzero(vector)[np.argsort(columns[vector != 0])]
        means = solution.scaling.level_means
        with_levels = means is not None and bool(abs(vector @ means[columns]).max() > 1e-6 * abs(vector).max())
        found.append(Dependency(columns[order], vector[order], redundant, with_levels))
    return found


def best_basis(solution: Solution, sources: Sequence[str]) -> Integers:
    """Independent features that span the design, as far from collinear as such a choice can be."""
    columns, projector = _null_projector(solution, sources)
    varying = np.flatnonzero(solution.scaling.varies[: solution.features])
    return (
        np.setdiff1d(varying, columns[_pivots(projector, share=0.999)], assume_unique=True) if len(columns) else varying
    )


def _null_projector(solution: Solution, sources: Sequence[str]) -> tuple[Integers, Floats]:
    """The features in some dependency, narrow terms first and then by name, and the projector onto their null space."""
    involved = np.flatnonzero(solution.scaling.varies[: solution.features] & ~solution.identified).tolist()
    columns = np.array(sorted(involved, key=lambda at: (sources.count(sources[at]), sources[at], at)), int)
    return columns, np.eye(len(columns)) - solution.vectors[columns] @ solution.vectors[columns].T


def _pivots(projector: Floats, share: float) -> list[int]:
    """Cholesky's pivots, each the first column with this share of the largest weight left."""
    left, pivots = np.diag(projector).copy(), []
    rows = np.zeros((round(left.sum()), len(left)))
    for step in range(len(rows)):
        pivots.append(pivot := int(np.argmax(left >= share * left.max())))
        rows[step] = (projector[pivot] - rows[:step, pivot] @ rows[:step]) / np.sqrt(left[pivot])
        left -= rows[step] ** 2
    return pivots


def _cleaned(vectors: Floats, floor: Floats) -> Floats:
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(abs(vectors) > np.maximum(floor, 1e-11), vectors, 0)


def _shorten(vectors: Floats, floor: Floats, owners: np.ndarray) -> None:
    """Trade each dependency for one that names fewer of the table's columns, while any can be."""
    improved = True
    while improved:
        improved = False
        for mine, other in np.argwhere((vectors != 0) @ (vectors != 0).T & ~np.eye(len(vectors), dtype=bool)):
            shared = np.flatnonzero(vectors[mine] * vectors[other])
            trades = _cleaned(
                vectors[mine] - np.outer(vectors[mine, shared] / vectors[other, shared], vectors[other]), floor
            )
            sizes = ((trades != 0) @ owners).sum(axis=1)
            if len(sizes) and sizes.min() < ((vectors[mine] != 0) @ owners).sum():
                vectors[mine], improved = trades[sizes.argmin()], True


def _choose_redundant(vectors: Floats, columns: Integers, sources: Sequence[str]) -> list[int]:
    """Prefer a narrow term, then a total (alone on its side of the equation), then the last column."""
    reduced, chosen = vectors.copy(), []
    widths = np.array([sources.count(sources[column]) for column in columns])
    for step, vector in enumerate(vectors):
        alone = np.where(vector > 0, np.count_nonzero(vector > 0), np.count_nonzero(vector < 0)) == 1
        usable = abs(reduced[step]) > 1e-6 * abs(reduced[step]).max()
        pivot = np.lexsort((columns, alone, -widths, vector != 0, usable))[-1]
        later = step + 1 + np.flatnonzero(reduced[step + 1 :, pivot])
        reduced[later] -= np.outer(reduced[later, pivot] / reduced[step, pivot], reduced[step])
        chosen.append(int(columns[pivot]))
    return chosen
