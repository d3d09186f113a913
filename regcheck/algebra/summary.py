"""The first pass: means and centred cross-products, which merge across blocks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.effects import Effects, level_sums
from regcheck.core.classes import record

SAFE_EXPONENT = 300  # squares of numbers within 2^±300 can be summed without overflow or underflow


@record
class Levels:
    """Sums within the levels of the absorbed categories, which stand in for their dummy columns."""

    effects: Effects
    sums: Floats  # columns × levels, of deviations from the summary's mean


@record
class Summary:
    count: int
    weight: float
    low: Floats
    high: Floats
    unit: Floats  # a power of two for each column; `mean`, `products` and `levels` count in it
    mean: Floats
    products: Floats  # the scatter; or, while that is narrower, a matrix F of fewer columns with FFᵀ equal to it
    levels: Levels | None = None

    @classmethod
    def of(
        cls, values: Floats, weights: Floats | None = None, codes: Integers | None = None, sizes: tuple[int, ...] = ()
    ) -> Summary:
        """Summarise at least one row. `codes` places each row in a level of each absorbed category."""
        low, high = values.min(axis=1), values.max(axis=1)
        unit = _unit(low, high)
        if (unit != 1).any():
            values = values / unit[:, None]
        weight = float(values.shape[1] if weights is None else weights.sum())
        mean = values.mean(axis=1) if weights is None else values.dot(weights) / weight
        centred = values - mean[:, None]
        levels = None
        if codes is not None:
            sums = level_sums(centred if weights is None else centred * weights, codes, sum(sizes))
            levels = Levels(Effects.of(codes, weights, sizes), sums)
        if weights is not None:
            centred *= np.sqrt(weights)
        return cls(values.shape[1], weight, low, high, unit, mean, _compact(centred), levels)

    def __add__(self, other: Summary) -> Summary:
        """Chan's pairwise update, which keeps its digits at any offset."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        unit = _unit(low, high)
        a, b = self._in(unit), other._in(unit)
        weight = a.weight + b.weight
        step = b.mean - a.mean
        mean = a.mean + step * (b.weight / weight)
        if a.is_wide and b.is_wide:
            between = step[:, None] * np.sqrt(a.weight * (b.weight / weight))
            products = _compact(np.hstack([a.products, b.products, between]))
        else:
            products = np.outer(step, step * (a.weight * (b.weight / weight)))
            products += a.scatter
            products += b.scatter
        levels = None
        if a.levels and b.levels:
            sums = np.column_stack([a.mean - mean, b.mean - mean]) @ np.array(
                [s.effects.weight for s in (a.levels, b.levels)]
            )
            sums += a.levels.sums
            sums += b.levels.sums
            levels = Levels(a.levels.effects + b.levels.effects, sums)
        return Summary(a.count + b.count, weight, low, high, unit, mean, products, levels)

    @property
    def is_wide(self) -> bool:
        return len(self.products.T) < len(self.products)

    @property
    def scatter(self) -> Floats:
        """The weighted cross-products about the mean."""
        return self.products.dot(self.products.T) if self.is_wide else self.products

    def products_with(self, column: int) -> Floats:
        """One row of `scatter`."""
        return np.asarray(self.products @ self.products[column] if self.is_wide else self.products[column])

    @property
    def squares(self) -> Floats:
        """The diagonal of `scatter`."""
        return np.asarray(
            np.einsum("ij,ij->i", self.products, self.products) if self.is_wide else np.diag(self.products)
        )

    @property
    def centre(self) -> Floats:
        """The mean of each column, in the table's own units."""
        return np.clip(self.mean * self.unit, self.low, self.high)

    @property
    def spread(self) -> Floats:
        """The standard deviation of each column, in the table's own units."""
        return np.asarray(np.sqrt(self.squares / self.weight) * self.unit)

    def _in(self, unit: Floats) -> Summary:
        if np.array_equal(unit, self.unit):
            return self
        ratio = np.where((self.low == 0) & (self.high == 0), 0, self.unit) / unit
        levels = self.levels and Levels(self.levels.effects, self.levels.sums * ratio[:, None])
        products = self.products * (ratio[:, None] if self.is_wide else np.outer(ratio, ratio))
        return replace(self, unit=unit, mean=self.mean * ratio, products=products, levels=levels)


def _compact(deviations: Floats) -> Floats:
    return deviations if deviations.shape[1] < len(deviations) else deviations.dot(deviations.T)


def _unit(low: Floats, high: Floats) -> Floats:
    exponent = np.frexp(np.maximum(-low, high))[1] - 1
    return np.asarray(np.ldexp(1.0, np.where(abs(exponent) > SAFE_EXPONENT, exponent, 0)))
