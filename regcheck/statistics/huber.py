"""The passes of Huber's fit. A large table's start from the fit of its sample, so that they are few."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers
from regcheck.algebra.huber import CUT, MAD_PER_SIGMA, MOST_STEPS, Estimate, Sizes, Step, iterate
from regcheck.algebra.solution import Predictor, Solution
from regcheck.algebra.summary import Summary
from regcheck.core.errors import RegcheckError
from regcheck.design.block import Block
from regcheck.design.layout import Design
from regcheck.model.least_squares import least_squares
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows

ROWS_PER_COLUMN = 20  # with fewer, the sample's fit is a worse start than least squares
IN_MEMORY, STREAMED = 1e-8, 1e-5  # of the scale, the step at which to stop; a pass is dear, and noise is far larger
UNSETTLED = f"Huber's fit did not settle in {MOST_STEPS:,} steps, as when its scale collapses to zero"
COLLAPSED = (
    "Huber's scale collapses to zero, because more than half of the rows lie exactly on one plane; "
    "there is no robust fit to give, so leave out --huber"
)


@dataclass(frozen=True)
class Huber:
    solution: Solution  # whose scaling the slopes are in
    slopes: Floats  # standardised, like `Solution.slopes`
    level: float  # of the standardised target at the features' centre
    scale: float  # in the target's units, for a row of weight 1


def huber_fit(fit: Regression) -> Huber:
    solution = fit.solution
    if not solution.residual_df or solution.is_exact:
        raise RegcheckError(COLLAPSED)
    sigma, size = math.sqrt(solution.noise_variance), len(solution.singular) + 1
    noise = solution.scaling.noise
    floor = (noise[: solution.features] @ abs(solution.slopes) + noise[solution.features] + 100 * EPSILON) / sigma
    if fit.design.absorbed:
        return _by_reweighting(fit, floor)
    start, sample = Estimate(np.zeros(size), MAD_PER_SIGMA), fit.sample_rows
    if not fit.sample_is_whole and len(sample) >= ROWS_PER_COLUMN * size:
        basis = _basis(sample, np.arange(len(sample)))
        if found := iterate(start, basis @ basis.T, lambda estimate: _step(estimate, sample), floor, 1e-3):
            start = replace(found, damping=1 if found.median == floor else 0.04)
    tolerance = IN_MEMORY if fit.sample_is_whole else STREAMED
    products = solution.count * np.eye(size)
    estimate = iterate(start, products, lambda estimate: fit.scan(partial(_step, estimate)), floor, tolerance)
    if estimate is None:
        raise RegcheckError(UNSETTLED)
    if estimate.median <= floor:
        raise RegcheckError(COLLAPSED)
    scale = estimate.median / MAD_PER_SIGMA * sigma * math.sqrt(solution.weight / solution.count)
    slopes = solution.slopes + sigma * estimate.change[:-1] @ solution.whitener
    return Huber(solution, slopes, sigma * estimate.change[-1], scale * solution.target_scale)


def _by_reweighting(fit: Regression, floor: float) -> Huber:
    """Newton's steps would need a column for each absorbed level, so these are `rlm`'s own, which are more."""
    design, solution, sample = fit.design, fit.solution, fit.sample
    sigma, nullity = math.sqrt(solution.dispersion), design.features - len(solution.singular)
    median, tolerance = MAD_PER_SIGMA * sigma, IN_MEMORY if fit.sample_is_whole else STREAMED
    for _ in range(MOST_STEPS):
        weigh = _Weigher(design, solution.predictor, median)
        summary, sizes = fit.blocks.reduce(weigh.summarise)
        rows = weigh(sample)[0] if fit.sample_is_whole else partial(weigh.reduce, fit.blocks.reduce)
        solution, median = least_squares(design, summary, rows, True, nullity), sizes.median()
        if not median > floor * sigma:
            raise RegcheckError(COLLAPSED)
        moved = solution.predictor(sample.values, sample.codes) - weigh.predictor(sample.values, sample.codes)
        if max(math.sqrt(sample.weighted(moved**2).mean()), abs(median - weigh.median)) <= tolerance * median:
            return Huber(solution, solution.slopes, 0, median / MAD_PER_SIGMA)
    raise RegcheckError(UNSETTLED)


@dataclass(frozen=True)
class _Weigher:
    design: Design
    predictor: Predictor
    median: float

    def __call__(self, block: Block) -> tuple[Block, Floats]:
        """With Huber's weights, and the sizes of its weighted residuals."""
        residual = block.values[self.design.target_at] - self.predictor(block.values, block.codes)
        size = abs(residual) * np.sqrt(block.weighted(np.ones(len(block))))
        return replace(block, weights=block.weighted((CUT * self.median / size).clip(max=1))), size

    def summarise(self, block: Block) -> tuple[Summary, Sizes]:
        weighted, size = self(block)
        return self.design.summary(weighted), Sizes.of(size, self.median)

    def reduce(self, reduce: Callable[..., Any], function: Callable[[Block], Any]) -> Any:
        return reduce(partial(self._then, function))

    def _then(self, function: Callable[[Block], Any], block: Block) -> Any:
        return function(self(block)[0])


def _step(estimate: Estimate, rows: Rows) -> Step:
    whitener, root = rows.solution.whitener, np.sqrt(rows.weights)
    features = rows.standard[: rows.design.features]
    moved = (estimate.change[:-1] @ whitener) @ features + estimate.change[-1]

    def sum_of(numbers: Floats) -> Floats:
        return np.append(whitener @ (features @ (root * numbers)), rows.design.intercept * root @ numbers)

    return Step.of(estimate, rows.scaled_residual - root * moved, partial(_basis, rows), sum_of)


def _basis(rows: Rows, chosen: Integers) -> Floats:
    """The weighted design in coordinates that are orthonormal over the whole table; the last is the intercept."""
    whitened = rows.solution.whitener @ rows.standard[: rows.design.features].take(chosen, axis=1)
    constant = np.full(len(chosen), float(rows.design.intercept))
    return np.asarray(np.vstack([whitened, constant]) * np.sqrt(rows.weights[chosen]))
