"""A proposal that some rows stand apart, and the ways to say which."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.tails import Gap
from regcheck.core.classes import record
from regcheck.design.layout import Block

DOUBTFUL = 0.02  # the chance below which a gap is worth a closer look


class Sign(StrEnum):
    """How the rows showed themselves."""

    CODE = "code"  # a column holds a value such as -999
    VALUE = "value"  # far out in one column
    TINY = "tiny"  # far too near zero, in a positive column
    STRUCTURE = "structure"  # far from what the other features imply
    DISTANCE = "distance"  # somewhat far out in several features at once
    RESIDUAL = "residual"  # far from the fit
    CLUSTER = "cluster"  # far out together, in some direction
    TRIMMED = "trimmed"  # far from a fit of the best three quarters of the rows


@record
class Suspects:
    sign: Sign
    column: int | None
    key: str  # the probe that found them
    excess: Callable[[Block], Floats]  # above zero for a suspect, and larger for a worse one
    gap: Gap | None = None
    significant: bool = False  # the gap is beyond chance, given how many probes were tried

    def __call__(self, block: Block) -> Mask:
        return self.excess(block) > 0


@record
class Outside:
    column: int
    low: float = -np.inf
    high: float = np.inf

    def __call__(self, block: Block) -> Floats:
        return np.asarray(np.maximum(self.low - block.values[self.column], block.values[self.column] - self.high))


@record
class Between:
    column: int
    low: float
    high: float

    def __call__(self, block: Block) -> Floats:
        values = block.values[self.column]
        return np.asarray((values >= self.low) & (values <= self.high), float)


@record
class Beyond:
    """Far along a direction of the standardised columns."""

    scaling: Scaling
    direction: Floats
    cut: float
    offset: float = 0
    either_side: bool = False
    mean_weight: float | None = None  # for a residual, which grows with the root of its weight

    def __call__(self, block: Block) -> Floats:
        along = self.direction @ self.scaling.standardise(block.values, block.codes) - self.offset
        if self.mean_weight and block.weights is not None:
            along *= np.sqrt(block.weights / self.mean_weight)
        return np.asarray((abs(along) if self.either_side else along) - self.cut)


@record
class Listed:
    rows: Integers  # the worst first

    def __call__(self, block: Block) -> Floats:
        at = np.searchsorted(block.numbers, self.rows).clip(max=len(block) - 1)
        here = block.numbers[at] == self.rows
        excess = np.zeros(len(block))
        excess[at[here]] = np.arange(len(self.rows), 0, -1)[here]
        return excess


@record
class Either:
    first: Callable[[Block], Floats]
    second: Callable[[Block], Floats]

    def __call__(self, block: Block) -> Floats:
        return np.maximum(self.first(block), self.second(block))


def choose_gap(gaps: list[Gap], level: float) -> tuple[Gap, bool] | None:
    """The starkest gap that is significant at this level, or else the least likely if it is doubtful."""
    if significant := [gap for gap in gaps if gap.chance < level]:
        return max(significant, key=lambda gap: gap.count * np.log(gap.outer / max(gap.inner, 1))), True
    best = min(gaps, key=lambda gap: gap.chance, default=None)
    return (best, False) if best and best.chance < DOUBTFUL else None
