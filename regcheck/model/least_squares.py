"""From the summary of some rows to their solution, with another look at them where cross-products are too rough."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from regcheck.algebra import Floats, factor
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.design.block import Block
from regcheck.design.layout import Design

QR_WORK = 10**6  # rows × columns² up to which a QR costs no more than cross-products do
Reduce = Callable[[Callable[[Block], Any]], Any]  # one pass


def least_squares(
    design: Design, summary: Summary, rows: Block | Reduce, intercept: bool, nullity: int = 0
) -> Solution:
    """`nullity` counts the directions that are known to be null, which need no pass to prove it."""
    scaling, columns = Scaling.of(summary, design.epsilon, intercept), len(design.labels)
    if isinstance(rows, Block):

        def by_qr(*_: Floats) -> Floats:
            return factor.from_rows(scaling.standardise(rows.values, rows.codes), rows.weights, intercept)

        if len(rows) * columns**2 <= QR_WORK or len(rows) <= columns:
            return Solution.from_factor(summary, scaling, design.features, by_qr())
        return Solution.from_summary(summary, scaling, design.features, by_qr)

    def measure(directions: Floats) -> factor.Projections:
        found: factor.Projections = rows(partial(_project, scaling, directions))
        return found

    by_pass = partial(factor.from_weak_directions, scaling.correlation, measure=measure, centred=intercept)
    return Solution.from_summary(summary, scaling, design.features, by_pass, nullity)


def _project(scaling: Scaling, directions: Floats, block: Block) -> factor.Projections:
    return factor.Projections.of(scaling.standardise(block.values, block.codes), block.weights, directions)
