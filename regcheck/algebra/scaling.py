"""Centre, then scale: the coordinates in which every later step works."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record

CONSTANT_WITHIN = 2  # steps of the float type; 0.1 + 0.2 and 0.3 are one value


@record
class Scaling:
    centre: Floats  # zero without an intercept
    scale: Floats  # root mean square about the centre; 1 where that is zero
    varies: Mask
    noise: Floats  # the rounding of each column's float type, in units of its scale
    correlation: Floats  # mean cross-products of the standardised columns, the absorbed levels taken out
    level_weight: Floats  # of each absorbed level; an intercept is one level, and without it there is none
    level_means: Floats | None  # columns × absorbed levels, standardised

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
        level_weight, level_means = np.array([summary.weight] if intercept else []), None
        if summary.levels:
            level_weight = summary.levels.weight
            level_means = summary.levels.sums * shrink[:, None] / np.where(level_weight > 0, level_weight, 1)
            between = level_means * np.sqrt(level_weight / summary.weight)
            correlation -= between @ between.T
        centre = summary.centre * intercept
        noise = epsilon * np.hypot(1, summary.mean * intercept * shrink)
        scale = np.where(varies, scale * summary.unit, 1)
        return cls(centre, scale, varies, noise, correlation, level_weight, level_means)

    @property
    def total_correlation(self) -> Floats:
        """With the differences between absorbed levels put back."""
        if self.level_means is None:
            return self.correlation
        between = self.level_means * np.sqrt(self.level_weight / self.level_weight.sum())
        return np.asarray(self.correlation + between @ between.T)

    def standardise(self, values: Floats, codes: Integers | None = None) -> Floats:
        standard = values - self.centre[:, None]
        standard *= (self.varies / self.scale)[:, None]
        if self.level_means is not None and codes is not None:
            for column, means in zip(standard, self.level_means, strict=True):
                column -= means.take(codes, mode="clip")  # quicker than checking the bounds
        return standard
