"""A family's fit: Newton's steps, each of them least squares on a working target with working weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.family import Family, Likelihood
from regcheck.algebra.solution import Predictor, Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.design.block import Block
from regcheck.design.layout import Design
from regcheck.model.least_squares import Reduce, least_squares

MOST_STEPS = 60
SMALL_STEP = 0.1  # of any row's linear predictor; Newton's next is about half its square


@record
class Tolerance:
    step: float  # the most that any row's linear predictor moves
    gain: float  # the share of the deviance that a step removes; it ends a fit whose coefficients grow for ever


PRECISE, ROUGH = Tolerance(1e-8, 1e-10), Tolerance(SMALL_STEP, 1e-7)


@record
class Working:
    """Makes the blocks of one step."""

    design: Design
    family: Family
    average: float  # of the target
    predictor: Predictor | None  # None starts from the targets themselves

    def __call__(self, block: Block) -> tuple[Block, float, float]:
        """The working block, its deviance and Pearson's χ²."""
        family, target = self.family, block.values[self.design.target_at]
        offset = 0 if block.offset is None else block.offset
        if self.predictor:
            linear = self.predictor(block.values, block.codes) + offset
        else:
            linear = family.link(family.start(target, self.average))
        mean, variance = family.moments(linear)
        residual, weights = (target - mean) / variance, block.weighted(variance)
        values = block.values.copy()
        values[self.design.target_at] = linear - offset + residual
        deviance = float(block.weighted(family.deviance(target, linear)).sum())
        return replace(block, values=values, weights=weights), deviance, float(weights.dot(residual * residual))

    def summarise(self, block: Block) -> tuple[Summary, float, float]:
        working, deviance, pearson = self(block)
        return self.design.summary(working), deviance, pearson

    def then(self, function: Callable[[Block], Any], block: Block) -> Any:
        return function(self(block)[0])


@record
class Reweighting:
    design: Design
    family: Family
    summary: Summary  # of the rows as stored
    sample: Block
    reduce: Reduce | None  # None when the sample is all of the rows
    intercept: bool
    tolerance: Tolerance
    penalty: float = 0  # λ in deviance + λ‖β‖²
    shrink: Callable[[Solution], Floats] | None = None  # the slopes of a step under that penalty

    def solve(self) -> Solution:
        """A large table starts from the fit of its sample, unless that misleads."""
        if self.reduce and not self.design.absorbed and not self.penalty:
            first = replace(self, reduce=None, tolerance=ROUGH).solve()
            if first.likelihood and not first.likelihood.diverges and (found := self._steps(first.predictor)):
                return found
        found = self._steps(None)
        assert found
        return found

    def _steps(self, start: Predictor | None) -> Solution | None:
        """None when the steps from a given start do not shrink as they do near the optimum."""
        tried, taken, solution = start, None, None
        loss, deviance, step, nullity = math.inf, math.inf, math.inf, None
        for _ in range(MOST_STEPS):
            working = Working(self.design, self.family, self.summary.centre[self.design.target_at], tried)
            summary, measured, pearson, rows = self._measure(working)
            now = measured + float(self.penalty * tried.coefficients @ tried.coefficients) if tried else math.inf
            slack = self.tolerance.gain * (now + 0.1 * self.summary.weight / self.summary.count)
            if taken and tried and not now <= loss + slack:
                if start:
                    return None
                tried = taken.halfway_to(tried)
                continue
            solution = least_squares(self.design, summary, rows, self.intercept, nullity or 0)
            nullity = solution.features - len(solution.singular) if nullity is None else nullity
            proposed = solution.predicting(self.shrink(solution)) if self.shrink else solution.predictor
            last, step, deviance = step, self._distance(tried, proposed) if tried else math.inf, measured
            if step <= self.tolerance.step:
                left = solution.unexplained * solution.weight * solution.target_scale**2
                deviance -= float(np.clip(pearson - left, 0, step**2 * solution.weight))  # what this last step gains
                break
            if start and not step <= last / 2:
                return None
            if taken and loss - now <= slack:
                break
            taken, tried, loss = tried, proposed, now
        assert solution
        return replace(solution, likelihood=Likelihood(self.family, max(deviance, 0), step > SMALL_STEP))

    def _measure(self, working: Working) -> tuple[Summary, float, float, Block | Reduce]:
        if (reduce := self.reduce) is None:
            block, deviance, pearson = working(self.sample)
            return self.design.summary(block), deviance, pearson, block
        summary, deviance, pearson = reduce(working.summarise)
        return summary, deviance, pearson, lambda function: reduce(partial(working.then, function))

    def _distance(self, old: Predictor, new: Predictor) -> float:
        """How far a step moves a row: one of the sample, or one at the end of a column's range."""
        sample, reach = self.sample, (self.summary.high - self.summary.low)[: self.design.features]
        moved = abs(new(sample.values, sample.codes) - old(sample.values, sample.codes)).max(initial=0)
        return float((abs(new.coefficients - old.coefficients) * reach).max(initial=moved))


def null_deviance(family: Family, target_at: int, reduce: Reduce, intercept: bool) -> float:
    """Of the model with the offset and the intercept alone."""
    level = 0.0
    for _ in range(MOST_STEPS):
        deviance, observed, expected, information, weight = reduce(partial(_at_level, family, target_at, level))
        step = float(np.diff(family.link(np.array([expected, observed]) / weight))[0])  # exact without an offset
        if abs(step) < 1:
            step = (observed - expected) / information
        if not (intercept and 1e-7 < abs(step) < math.inf):
            break
        level += step
    return float(deviance)


def _at_level(family: Family, target_at: int, level: float, block: Block) -> Floats:
    target, ones = block.values[target_at], np.ones(len(block))
    linear = level * ones if block.offset is None else level + block.offset
    parts = np.array([family.deviance(target, linear), target, *family.moments(linear), ones])
    return np.asarray(parts.dot(block.weighted(ones)))
