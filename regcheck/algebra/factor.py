"""A small matrix F with FᵀF equal to the correlations, as accurate as a QR of all the rows.

Cross-products are the fast kernel, but they square the condition number. Their strong directions are
right, so only the weak ones are measured again on the rows, where nothing large is left to cancel.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record

WEAK = 1e-5  # of the largest eigenvalue; above it, cross-products keep eleven digits


@record
class Projections:
    """Weighted sums of the standardised rows' components along a few directions."""

    weight: float
    sums: Floats
    products: Floats  # directions × directions
    with_columns: Floats  # columns × directions

    @classmethod
    def of(cls, standard: Floats, weights: Floats | None, directions: Floats) -> Projections:
        along = directions.T @ standard
        weighted = along if weights is None else along * weights
        weight = float(standard.shape[1] if weights is None else weights.sum())
        return cls(weight, weighted.sum(axis=1), weighted.dot(along.T), standard.dot(weighted.T))

    def __add__(self, other: Projections) -> Projections:
        sums, products = self.sums + other.sums, self.products + other.products
        return Projections(self.weight + other.weight, sums, products, self.with_columns + other.with_columns)


def from_rows(standard: Floats, weights: Floats | None, centred: bool) -> Floats:
    """The QR factor of a table that is in memory, or its own rows if they are fewer."""
    if centred and standard.size:  # again, because the mean of an offset column is itself rounded
        standard = standard - np.average(standard, axis=1, weights=weights)[:, None]
    share = 1 / standard.shape[1] if weights is None else weights / weights.sum()
    rows = (standard * np.sqrt(share)).T
    return rows if len(rows) < len(standard) else np.asarray(np.linalg.qr(rows, mode="r"))


def decomposed(factor: Floats, most: int) -> tuple[Floats, Floats, Floats]:
    """The thin SVD of a matrix whose rank is at most `most`. A wide one goes by its rows' products if those suffice."""
    if not 0 < 2 * len(factor) <= factor.shape[1]:
        left, singular, right = np.linalg.svd(factor, full_matrices=False)
        return left, singular, right
    values, left = np.linalg.eigh(factor @ factor.T)
    values, left = values[::-1], left[:, ::-1]
    if (values[:most] > WEAK * values[0]).all():
        singular = np.sqrt(np.where(np.arange(len(values)) < most, values, 0))
        return left, singular, (left / np.where(singular > 0, singular, np.inf)).T @ factor
    right, singular, left = np.linalg.svd(factor.T, full_matrices=False)
    return left.T, singular, right.T


def from_weak_directions(
    correlation: Floats, values: Floats, vectors: Floats, measure: Callable[[Floats], Projections], centred: bool
) -> Floats:
    """`values` and `vectors` decompose the leading block, the features; the other columns are outcomes."""
    features = len(values)
    strong = np.flatnonzero(values > WEAK * values.max(initial=1))
    weak = np.setdiff1d(np.arange(len(correlation)), strong, assume_unique=True)
    explained = np.zeros((features, len(correlation) - features))
    explained[strong] = vectors[:, strong].T @ correlation[:features, features:] / values[strong, None]

    basis, inverse = np.eye(len(correlation)), np.eye(len(correlation))
    basis[:features] = np.hstack([vectors, -vectors @ explained])
    inverse[:features] = np.hstack([vectors.T, explained])

    measured = measure(basis[:, weak])
    mean = measured.sums / measured.weight * centred
    products = measured.products / measured.weight - np.outer(mean, mean)
    lengths = np.sqrt(values[strong])
    shared = basis[:, strong].T @ measured.with_columns / measured.weight / lengths[:, None]
    leading = lengths[:, None] * inverse[strong] + shared @ inverse[weak]
    return np.vstack([leading, square_root(products - shared.T @ shared) @ inverse[weak]])


def independent(vectors: Floats) -> list[int]:
    """As many rows of a tall matrix as it has columns, each the furthest from the span of those before it."""
    left, chosen, basis = np.einsum("ij,ij->i", vectors, vectors), [], np.zeros((vectors.shape[1],) * 2)
    for direction in basis:
        chosen.append(int(left.argmax()))
        new = vectors[chosen[-1]] - basis @ vectors[chosen[-1]] @ basis
        direction[:] = new / np.linalg.norm(new)
        left -= (vectors @ direction) ** 2
    return chosen


def square_root(products: Floats) -> Floats:
    """F with FᵀF = products, for a matrix that may be singular and badly scaled."""
    lengths = np.sqrt(np.diag(products).clip(0))
    shrink = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    values, vectors = np.linalg.eigh((products * np.outer(shrink, shrink)).clip(-1, 1))
    return np.asarray(np.sqrt(values.clip(0))[:, None] * vectors.T * lengths)
