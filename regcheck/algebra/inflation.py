"""Variance inflation: how nearly each term is made of the others, and of which."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record

MOST_NAMED = 12  # terms in a relation that still reads as an equation
UNRESOLVED = 1e-10  # a share of variance too small for cross-products to show


@record
class Relation:
    """A column or a blend of columns, and the few terms that nearly give it."""

    terms: list[int]
    columns: Integers
    slopes: Floats  # standardised
    unexplained: float

    @property
    def is_short(self) -> bool:
        return len(self.columns) <= MOST_NAMED


class Inflation:
    """For terms, each a list of features, of which only those in `basis` count."""

    def __init__(self, solution: Solution, terms: Sequence[Sequence[int]], basis: Integers) -> None:
        self.solution = solution
        kept = set(basis.tolist())
        self.terms = [[column for column in term if column in kept] for term in terms]
        self.whitener, self.inverse, self.correlation = (
            solution.whitener,
            solution.inverse,
            solution.scaling.correlation,
        )
        left_out = solution.scaling.varies[: solution.features].copy()
        left_out[basis] = False
        if left_out.any():  # move each solution along the null space until it is zero in these columns
            null = np.eye(solution.features)[left_out] - solution.vectors[left_out] @ solution.vectors.T
            whitener = solution.whitener - solution.whitener[:, left_out] @ np.linalg.solve(null[:, left_out], null)
            whitener[:, left_out] = 0
            self.whitener, self.inverse = whitener, whitener.T @ whitener

    @cached_property
    def total(self) -> Floats:
        """The correlations with the differences between absorbed levels put back."""
        return self.solution.scaling.total_correlation

    def centred(self, lower: Mapping[int, Sequence[int]]) -> Inflation:
        """Of the same fit with each of these columns orthogonal to its lower orders, as the best centring would."""
        if not lower:
            return self
        factor, size = self.solution.factor, self.solution.features
        change = np.eye(size)
        for column, others in lower.items():
            change[others, column] = -np.linalg.lstsq(factor[:, others], factor[:, column], rcond=None)[0]
        within = (factor @ change).T @ (factor @ change)  # from the factor, since cross-products would cancel
        total = within + change.T @ (self.total - self.correlation)[:size, :size] @ change
        lengths = np.sqrt(np.where(np.diag(total) > 0, np.diag(total), 1))
        other = copy(self)
        other.correlation, other.total = within / np.outer(lengths, lengths), total / np.outer(lengths, lengths)
        other.whitener = np.linalg.solve(change, self.whitener.T).T * lengths
        other.inverse = other.whitener.T @ other.whitener
        return other

    def vif(self, term: int, whitener: Floats | None = None) -> float:
        """The VIF, or GVIF^(1/df) for a term of several columns; in a smaller model, by its columns of a `whitener`."""
        if not (columns := self.terms[term]):
            return np.nan
        own = self.whitener[:, columns] if whitener is None else whitener
        if len(columns) == 1:
            return float(np.sum(own**2))
        total = self.total[np.ix_(columns, columns)]
        return float(np.exp(log_gvif(total, own.T @ own, range(len(columns))) / len(columns)))

    def relation(self, term: int) -> Relation:
        """The fewest other terms that leave at most twice what all of them leave of this one."""
        columns, correlation = self.terms[term], self.correlation
        own = np.ix_(columns, columns)
        values, vectors = np.linalg.eig(self.total[own] @ self.inverse[own])
        weights = self.inverse[:, columns] @ vectors[:, values.real.argmax()].real
        blend = weights[columns] / np.sqrt(weights[columns] @ self.total[own] @ weights[columns])
        blend *= np.sign(blend[0]) or 1
        shared, variance = correlation[:, columns] @ blend, blend @ correlation[own] @ blend

        def regress(others: Integers) -> tuple[Floats, float]:
            slopes = np.linalg.lstsq(correlation[np.ix_(others, others)], shared[others], rcond=None)[0]
            return slopes, float(variance - slopes @ shared[others])

        overfit = self.solution.count / (self.solution.residual_df + 1)  # many columns explain some of anything
        return self._fewest(weights, regress, max(2 * overfit / values.real.max(), UNRESOLVED), but=term)

    def of_target(self, goal: float) -> Relation:
        """The fewest terms that leave at most `goal` of the standardised target's variance."""
        solution, target = self.solution, self.solution.along[:, 0]

        def regress(columns: Integers) -> tuple[Floats, float]:
            slopes = np.linalg.lstsq(solution.factor[:, columns], target, rcond=None)[0]
            return slopes, solution.unexplained + float(np.sum((target - solution.factor[:, columns] @ slopes) ** 2))

        return self._fewest(self.inverse @ (solution.factor.T @ target), regress, goal)

    def _fewest(
        self, weights: Floats, regress: Callable[[Integers], tuple[Floats, float]], goal: float, but: int | None = None
    ) -> Relation:
        """Add terms in the order of their Wald statistics until `goal` is met, then drop each that is not needed."""
        wald = np.nan_to_num(weights**2 / np.diag(self.inverse), posinf=0)
        scores = np.bincount(self._owners, wald[self._owned], len(self.terms))
        ranked = [term for term in np.argsort(-scores).tolist() if term != but and self.terms[term]]

        def relation(terms: list[int]) -> Relation:
            columns = np.array(sorted(column for term in terms for column in self.terms[term]), int)
            return Relation(sorted(terms), columns, *regress(columns))

        for size in range(min(MOST_NAMED, len(ranked)) + 1):
            if (found := relation(ranked[:size])).unexplained <= goal:
                for term in reversed(ranked[: max(0, size - 1)]):
                    if (shorter := relation([other for other in found.terms if other != term])).unexplained <= goal:
                        found = shorter
                return found
        covered = np.cumsum(scores[ranked])
        return relation(ranked[: max(MOST_NAMED, np.searchsorted(covered, 0.99 * covered[-1]) + 1)] if ranked else [])

    @cached_property
    def _owners(self) -> Integers:
        return np.array([index for index, term in enumerate(self.terms) for _ in term], int)

    @cached_property
    def _owned(self) -> Integers:
        return np.array([column for term in self.terms for column in term], int)


def log_gvif(correlation: Floats, inverse: Floats, columns: Sequence[int]) -> float:
    """Fox and Monette's generalised VIF, which does not depend on a category's reference level."""
    own = np.ix_(columns, columns)
    return float(np.linalg.slogdet(correlation[own])[1] + np.linalg.slogdet(inverse[own])[1])
