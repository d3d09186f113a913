"""Centre, then scale: the coordinates in which every later step works."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.effects import Effects
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record

CONSTANT_WITHIN = 2  # steps of the float type; 0.1 + 0.2 and 0.3 are one value
SOLVING_STEPS = 10  # of rounding that a solve may leave, for each unit of a slope or of absorbed levels' inflation


@record
class Scaling:
    centre: Floats  # zero without an intercept
    scale: Floats  # root mean square about the centre; 1 where that is zero
    varies: Mask
    noise: Floats  # the rounding of each column's float type, in units of its scale
    level_weight: Floats  # of each absorbed level; an intercept is one level, and without it there is none
    level_means: Floats | None  # columns × absorbed levels, standardised; of several categories, fitted together
    summary: Summary
    shrink: Floats  # from the summary's units to standard ones

    @classmethod
    def of(cls, summary: Summary, epsilon: Floats, intercept: bool) -> Scaling:
        squares = summary.squares / summary.weight
        size = np.maximum(-summary.low, summary.high)
        if intercept:
            varies = summary.high / 2 - summary.low / 2 > CONSTANT_WITHIN * epsilon * size / 2
        else:
            varies = size > 0
            squares = squares + summary.mean**2
        varies &= squares > 0
        scale = np.sqrt(np.where(varies, squares, 1))
        shrink = varies / scale
        noise = epsilon * np.hypot(1, summary.mean * intercept * shrink)
        level_weight, level_means = np.array([summary.weight] if intercept else []), None
        if levels := summary.levels:
            level_weight, level_means = levels.effects.weight, levels.effects.solve(levels.sums * shrink[:, None])
            noise = noise + SOLVING_STEPS * EPSILON * levels.effects.inflation.sum()
        scale = np.where(varies, scale * summary.unit, 1)
        return cls(summary.centre * intercept, scale, varies, noise, level_weight, level_means, summary, shrink)

    @property
    def effects(self) -> Effects | None:
        return self.summary.levels.effects if self.summary.levels else None

    @property
    def constants(self) -> int:
        """The rank of the intercept, or of the absorbed levels."""
        return self.effects.rank if self.effects else len(self.level_weight)

    @property
    def sums(self) -> Floats | None:
        """Of the standardised columns, weighted, in each absorbed level."""
        return self.summary.levels.sums * self.shrink[:, None] if self.summary.levels else None

    @cached_property
    def total_correlation(self) -> Floats:
        """Mean cross-products of the standardised columns. A wide table is solved without them."""
        moments = self.summary.scatter / self.summary.weight
        if not len(self.level_weight):
            moments += np.outer(self.summary.mean, self.summary.mean)
        moments *= np.outer(self.shrink, self.shrink)
        return moments

    @cached_property
    def between(self) -> Floats | None:
        """What the absorbed levels take of them."""
        if self.level_means is None or (sums := self.sums) is None:
            return None
        between = self.level_means @ sums.T / self.summary.weight
        return np.asarray((between + between.T) / 2)

    @cached_property
    def correlation(self) -> Floats:
        """What they leave."""
        return self.total_correlation if self.between is None else self.total_correlation - self.between

    def standardise(self, values: Floats, codes: Integers | None = None) -> Floats:
        standard = values - self.centre[:, None]
        standard *= (self.varies / self.scale)[:, None]
        if self.level_means is not None and codes is not None:
            for column, means in zip(standard, self.level_means, strict=True):
                for own in codes:
                    column -= means.take(own, mode="clip")  # quicker than checking the bounds
        return standard
