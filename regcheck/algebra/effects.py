"""Absorbed categories: counts and group sums stand in for their dummy columns D.

The block of DᵀWD for the largest category is diagonal. The others meet it, and each other, in cross-tabulations, and
are solved for in its Schur complement. Levels are numbered through all of the categories, the largest first.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.core.classes import record

MOST_DENSE_CELLS = 2**24  # of the table of the largest category by the others; a larger one is sparse
MOST_UNSORTED = 2**21  # pairs of levels that a state holds before it adds up the equal ones
NULL_PIVOT = 1e-9  # of a level's weight; rounding leaves about 1e-16 · rows, and one linking row 1 / rows
MOST_WITHOUT_SCIPY = 2000  # levels; past this, LAPACK's own inverse repays the import
GATHERED = 2**21  # cells at a time, from a sparse table


@record
class Crossing:
    """The weight in each pair of levels of two categories: a table when it is small, and else a list of its cells."""

    size: int
    cells: tuple[tuple[Integers, Floats], ...] = ()
    table: Floats | None = None

    def __add__(self, other: Crossing) -> Crossing:
        tables = [table for table in (self.table, other.table) if table is not None]
        joined = Crossing(self.size, self.cells + other.cells, sum(tables[1:], tables[0]) if tables else None)
        count = sum(len(places) for places, _ in joined.cells)
        if tables or 2 * count > self.size:
            return Crossing(self.size, table=joined.dense())
        if count < 2 * len(joined.cells[0][0]) + MOST_UNSORTED:
            return joined
        places, weights = joined.sparse()
        places, where = np.unique(places, return_inverse=True)
        return Crossing(self.size, ((places, np.bincount(where, weights).astype(float, copy=False)),))

    def dense(self) -> Floats:
        if not self.cells and self.table is not None:
            return self.table
        places, weights = map(np.concatenate, zip(*self.cells, strict=True))
        counted = np.bincount(places, weights, self.size).astype(float, copy=False)
        return counted if self.table is None else counted + self.table

    def sparse(self) -> tuple[Integers, Floats]:
        """A cell may come more than once."""
        if self.table is not None:
            return (places := np.flatnonzero(self.table)), self.table[places]
        places, weights = map(np.concatenate, zip(*self.cells, strict=True))
        return places, weights


class Effects:
    """DᵀWD, as a state that merges and then as a solver."""

    def __init__(self, sizes: tuple[int, ...], weight: Floats, crossings: dict[tuple[int, int], Crossing]) -> None:
        self.sizes, self.weight, self._crossings = sizes, weight, crossings
        self.spans = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]

    @classmethod
    def of(cls, codes: Integers, weights: Floats | None, sizes: tuple[int, ...]) -> Effects:
        """`codes` is categories × rows."""
        weights = np.ones(codes.shape[1]) if weights is None else weights
        own = codes - (np.cumsum(sizes) - sizes)[:, None]
        crossings = {}
        for one, other in combinations(range(len(sizes)), 2):
            found = Crossing(sizes[one] * sizes[other], ((own[one] * sizes[other] + own[other], weights),))
            crossings[one, other] = (
                Crossing(found.size, table=found.dense()) if 2 * len(weights) > found.size else found
            )
        return cls(sizes, level_sums(weights[None], codes, sum(sizes))[0], crossings)

    def __add__(self, other: Effects) -> Effects:
        crossings = {pair: mine + other._crossings[pair] for pair, mine in self._crossings.items()}
        return Effects(self.sizes, self.weight + other.weight, crossings)

    def without(self, category: int) -> Effects:
        kept = [at for at in range(len(self.sizes)) if at != category]
        pairs = combinations(enumerate(kept), 2)
        crossings = {(one, other): self._crossings[first, second] for (one, first), (other, second) in pairs}
        return Effects(tuple(self.sizes[at] for at in kept), np.delete(self.weight, self.spans[category]), crossings)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.weight[self.spans[0]]) + np.count_nonzero(np.diag(self._inverse)))

    @property
    def is_confounded(self) -> bool:
        """Whether the categories share more than the constant, as when one lies within another."""
        return self.rank < int(np.count_nonzero(self.weight)) - len(self.sizes) + 1

    @property
    def inflation(self) -> Floats:
        """For each level but the largest category's, its variance over that of its own mean: 1 to 2 if unrelated."""
        return np.asarray(np.diag(self._inverse) * self.weight[self.sizes[0] :])

    @property
    def log_determinant(self) -> float:
        """Of DᵀWD without reference levels, where it is not confounded."""
        return float(np.log(self.weight[self.spans[0]]).sum() + self._factored[1])

    def solve(self, sums: Floats) -> Floats:
        """From the weighted sums of some columns in each level, their least-squares value for each level."""
        first = self.sizes[0]
        means = sums[:, :first] * self._reciprocal
        if len(self.sizes) == 1:
            return means
        table = self._table
        others = (sums[:, first:] - means @ table) @ self._inverse
        return np.hstack([means - (table @ others.T).T * self._reciprocal, others])

    def variance(self, codes: Integers) -> Floats:
        """dᵀ(DᵀWD)⁻d for each row's dummies d. It is infinite in a level that holds no row of the fit."""
        found = self.diagonal[codes].sum(axis=0)
        others, inverse = codes[1:] - self.sizes[0], self._inverse.ravel()
        for one, other in combinations(others, 2):
            found += 2 * inverse[one * len(self._inverse) + other]
        for one in others:
            found -= 2 * self._linked(codes[0], one)
        return np.asarray(found)

    @cached_property
    def diagonal(self) -> Floats:
        """Of (DᵀWD)⁻."""
        own, first = self._reciprocal, self.sizes[0]
        if len(self.sizes) > 1 and isinstance(self._links, np.ndarray):
            own = own + np.einsum("ij,ij->i", self._links, self._table) * own
        elif len(self.sizes) > 1:
            shares = self._links.tocoo()
            own = own + np.bincount(shares.row, shares.data * self._linked(shares.row, shares.col), first)
        vars(self).pop("_table", None)  # as large as the links, and quick to build again
        return np.where(self.weight > 0, np.append(own, np.diag(self._inverse)), np.inf)

    @cached_property
    def _reciprocal(self) -> Floats:
        weight = self.weight[self.spans[0]]
        return np.asarray((weight > 0) / np.where(weight > 0, weight, 1))

    @cached_property
    def _table(self) -> Any:
        """The largest category by the others."""
        first, parts = self.sizes[0], [self._crossings[0, other] for other in range(1, len(self.sizes))]
        if first * sum(self.sizes[1:]) <= MOST_DENSE_CELLS:
            tables = [part.dense().reshape(first, -1) for part in parts]
            return np.hstack(tables) if tables[1:] else tables[0]
        from scipy import sparse

        cells = [(*part.sparse(), size) for part, size in zip(parts, self.sizes[1:], strict=True)]
        return sparse.hstack(
            [sparse.csr_array((w, np.divmod(at, size)), (first, size)) for at, w, size in cells], "csr"
        )

    @cached_property
    def _links(self) -> Any:
        """Each first level's shares of the others: times the inverse where they are dense, and else as they are."""
        table = self._table
        if not isinstance(table, np.ndarray):
            return (table * self._reciprocal[:, None]).tocsr()
        links = table @ self._inverse
        links *= self._reciprocal[:, None]
        return links

    def _linked(self, first: Integers, other: Integers) -> Floats:
        """Some cells of the shares times the inverse."""
        if isinstance(links := self._links, np.ndarray):
            return np.asarray(links.ravel()[first * links.shape[1] + other])
        found, step = np.empty(len(first)), max(1, GATHERED // int(np.diff(links.indptr).max()))
        for at in (slice(start, start + step) for start in range(0, len(first), step)):
            shares = links[first[at].clip(0)].tocoo()
            products = shares.data * self._inverse[other[at][shares.row], shares.col]
            found[at] = np.bincount(shares.row, products, shares.shape[0])
        return found

    @property
    def _inverse(self) -> Floats:
        return self._factored[0]

    @cached_property
    def _factored(self) -> tuple[Floats, float]:
        """The inverse of the Schur complement, zero in the levels that add no rank, and its log-determinant."""
        if len(self.sizes) == 1:
            return np.zeros((0, 0)), 0.0
        first, weight = self.sizes[0], self.weight[self.sizes[0] :]
        spans = [slice(span.start - first, span.stop - first) for span in self.spans]
        table = self._table * np.sqrt(self._reciprocal)[:, None]
        shared = table.T @ table
        schur = np.diag(weight) - (shared if isinstance(shared, np.ndarray) else shared.toarray())
        for one, other in combinations(range(1, len(self.sizes)), 2):
            schur[spans[one], spans[other]] += self._crossings[one, other].dense().reshape(self.sizes[one], -1)
            schur[spans[other], spans[one]] = schur[spans[one], spans[other]].T
        references = [span.start + weight[span].argmax() for span in spans[1:]]  # the heaviest loses the fewest digits
        free = np.setdiff1d(np.flatnonzero(weight), references, assume_unique=True)
        roots = np.sqrt(weight[free])
        kept, pivots, inverse = _inverted(schur[np.ix_(free, free)] / roots / roots[:, None])
        schur[:] = 0
        schur[np.ix_(free[kept], free[kept])] = inverse / roots[kept] / roots[kept, None]
        return schur, float(2 * np.log(pivots * roots[kept]).sum())


def level_sums(values: Floats, codes: Integers, levels: int) -> Floats:
    """Columns × levels."""
    sums = np.zeros((len(values), levels))
    for total, column in zip(sums, values, strict=True):
        for own in codes:
            total += np.bincount(own, column, levels)
    return sums


def _inverted(matrix: Floats) -> tuple[Integers, Floats, Floats]:
    """Independent columns of a semi-definite matrix whose diagonal is at most 1, their pivots, and their inverse."""
    if len(matrix) <= MOST_WITHOUT_SCIPY:
        with suppress(np.linalg.LinAlgError):
            if ((pivots := np.diag(np.linalg.cholesky(matrix))) ** 2 > NULL_PIVOT).all():
                return np.arange(len(matrix)), pivots, np.linalg.inv(matrix)
    if not np.diag(matrix).max() > NULL_PIVOT:
        return np.zeros(0, int), np.zeros(0), np.zeros((0, 0))
    from scipy.linalg import lapack

    triangle, order, rank, _ = lapack.dpstrf(matrix, NULL_PIVOT)
    upper = np.triu(lapack.dpotri(triangle[:rank, :rank])[0])
    return order[:rank] - 1, np.diag(triangle)[:rank], upper + np.triu(upper, 1).T
