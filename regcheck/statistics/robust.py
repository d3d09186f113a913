"""The passes of Huber's fit. A large table's start from the fit of its sample, so that they are few."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers
from regcheck.algebra.huber import MAD_PER_SIGMA, MOST_STEPS, Estimate, Step, iterate
from regcheck.core.errors import RegcheckError
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows

ROWS_PER_COLUMN = 20  # with fewer, the sample's fit is a worse start than least squares
IN_MEMORY, STREAMED = 1e-8, 1e-5  # of the scale, the step at which to stop; a pass is dear, and noise is far larger
COLLAPSED = (
    "Huber's scale collapses to zero, because more than half of the rows lie exactly on one plane; "
    "there is no robust fit to give, so leave out --huber"
)


@dataclass(frozen=True)
class Huber:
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
    start, sample = Estimate(np.zeros(size), MAD_PER_SIGMA), fit.sample_rows
    if not fit.sample_is_whole and len(sample) >= ROWS_PER_COLUMN * size:
        basis = _basis(sample, np.arange(len(sample)))
        if found := iterate(start, basis @ basis.T, lambda estimate: _step(estimate, sample), floor, 1e-3):
            start = replace(found, damping=1 if found.median == floor else 0.04)
    tolerance = IN_MEMORY if fit.sample_is_whole else STREAMED
    products = solution.count * np.eye(size)
    estimate = iterate(start, products, lambda estimate: fit.scan(partial(_step, estimate)), floor, tolerance)
    if estimate is None:
        raise RegcheckError(f"Huber's fit did not settle in {MOST_STEPS:,} steps, as when its scale collapses to zero")
    if estimate.median <= floor:
        raise RegcheckError(COLLAPSED)
    scale = estimate.median / MAD_PER_SIGMA * sigma * math.sqrt(solution.weight / solution.count)
    slopes = solution.slopes + sigma * estimate.change[:-1] @ solution.whitener
    return Huber(slopes, sigma * estimate.change[-1], scale * solution.target_scale)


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
