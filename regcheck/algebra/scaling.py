"""Centre, then scale: the coordinates in which every later step works."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.effects import Effects
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record

CONSTANT_WITHIN = 2  # steps of the float type; 0.1 + 0.2 and 0.3 are one value
SOLVING_STEPS = 10  # of rounding, for each unit of the absorbed levels' inflation, that solving for them may leave


@record
class Scaling:
    centre: Floats  # zero without an intercept
    scale: Floats  # root mean square about the centre; 1 where that is zero
    varies: Mask
    noise: Floats  # the rounding of each column's float type, in units of its scale
    correlation: Floats  # mean cross-products of the standardised columns, the absorbed levels taken out
    level_weight: Floats  # of each absorbed level; an intercept is one level, and without it there is none
    level_means: Floats | None  # columns × absorbed levels, standardised; of several categories, fitted together
    sums: Floats | None  # of the standardised columns, weighted, in each absorbed level
    between: Floats | None  # what the absorbed levels take of the correlation
    effects: Effects | None

    @classmethod
    def of(cls, summary: Summary, epsilon: Floats, intercept: bool) -> Scaling:
        moments = summary.scatter / summary.weight
        size = np.maximum(-summary.low, summary.high)
        if intercept:
            varies = summary.high / 2 - summary.low / 2 > CONSTANT_WITHIN * epsilon * size / 2
        else:
            varies = size > 0
            moments = moments + np.outer(summary.mean, summary.mean)
        varies &= np.diag(moments) > 0
        scale = np.sqrt(np.where(varies, np.diag(moments), 1))
        shrink = varies / scale
        correlation = moments * np.outer(shrink, shrink)
        centre = summary.centre * intercept
        noise = epsilon * np.hypot(1, summary.mean * intercept * shrink)
        level_weight = np.array([summary.weight] if intercept else [])
        level_means = sums = between = effects = None
        if summary.levels:
            effects, sums = summary.levels.effects, summary.levels.sums * shrink[:, None]
            level_weight, level_means = effects.weight, effects.solve(sums)
            between = level_means @ sums.T / summary.weight
            correlation -= (between := (between + between.T) / 2)
            noise = noise + SOLVING_STEPS * EPSILON * effects.inflation.sum()
        scale = np.where(varies, scale * summary.unit, 1)
        return cls(centre, scale, varies, noise, correlation, level_weight, level_means, sums, between, effects)

    @property
    def constants(self) -> int:
        """The rank of the intercept, or of the absorbed levels."""
        return self.effects.rank if self.effects else len(self.level_weight)

    @property
    def total_correlation(self) -> Floats:
        """With the differences between absorbed levels put back."""
        return self.correlation if self.between is None else self.correlation + self.between

    def standardise(self, values: Floats, codes: Integers | None = None) -> Floats:
        standard = values - self.centre[:, None]
        standard *= (self.varies / self.scale)[:, None]
        if self.level_means is not None and codes is not None:
            for column, means in zip(standard, self.level_means, strict=True):
                for own in codes:
                    column -= means.take(own, mode="clip")  # quicker than checking the bounds
        return standard
