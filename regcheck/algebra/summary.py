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
    unit: Floats  # a power of two for each column; `mean`, `scatter` and `levels` count in it
    mean: Floats
    scatter: Floats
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
        return cls(values.shape[1], weight, low, high, unit, mean, centred.dot(centred.T), levels)

    def __add__(self, other: Summary) -> Summary:
        """Chan's pairwise update, which keeps its digits at any offset."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        unit = _unit(low, high)
        a, b = self._in(unit), other._in(unit)
        weight = a.weight + b.weight
        step = b.mean - a.mean
        mean = a.mean + step * (b.weight / weight)
        scatter = np.outer(step, step * (a.weight * (b.weight / weight)))
        scatter += a.scatter
        scatter += b.scatter
        levels = None
        if a.levels and b.levels:
            sums = np.column_stack([a.mean - mean, b.mean - mean]) @ np.array(
                [s.effects.weight for s in (a.levels, b.levels)]
            )
            sums += a.levels.sums
            sums += b.levels.sums
            levels = Levels(a.levels.effects + b.levels.effects, sums)
        return Summary(a.count + b.count, weight, low, high, unit, mean, scatter, levels)

    @property
    def centre(self) -> Floats:
        """The mean of each column, in the table's own units."""
        return np.clip(self.mean * self.unit, self.low, self.high)

    @property
    def spread(self) -> Floats:
        """The standard deviation of each column, in the table's own units."""
        return np.asarray(np.sqrt(np.diag(self.scatter) / self.weight) * self.unit)

    def _in(self, unit: Floats) -> Summary:
        if np.array_equal(unit, self.unit):
            return self
        ratio = np.where((self.low == 0) & (self.high == 0), 0, self.unit) / unit
        levels = self.levels and Levels(self.levels.effects, self.levels.sums * ratio[:, None])
        scatter = self.scatter * np.outer(ratio, ratio)
        return replace(self, unit=unit, mean=self.mean * ratio, scatter=scatter, levels=levels)


def _unit(low: Floats, high: Floats) -> Floats:
    exponent = np.frexp(np.maximum(-low, high))[1] - 1
    return np.asarray(np.ldexp(1.0, np.where(abs(exponent) > SAFE_EXPONENT, exponent, 0)))
