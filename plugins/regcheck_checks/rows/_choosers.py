"""Ways to say which rows are suspects. Each gives an excess: above zero for a suspect, and larger for a worse one."""

from collections.abc import Callable

import numpy as np

from regcheck import Block, Floats, Integers, Scaling, record


@record
class Outside:
    column: int
    low: float = -np.inf
    high: float = np.inf

    def __call__(self, block: Block) -> Floats:
        return np.asarray(np.maximum(self.low - block.values[self.column], block.values[self.column] - self.high))


@record
class Beyond:
    """Far along a direction of the standardised columns, either way."""

    scaling: Scaling
    direction: Floats
    cut: float
    offset: float = 0
    mean_weight: float | None = None  # for a residual, which grows with the root of its weight

    def __call__(self, block: Block) -> Floats:
        along = self.direction @ self.scaling.standardise(block.values, block.codes) - self.offset
        if self.mean_weight and block.weights is not None:
            along *= np.sqrt(block.weights / self.mean_weight)
        if block.codes is not None:
            along[(block.codes < 0).any(axis=0)] = np.nan
        return np.asarray(abs(along) - self.cut)


@record
class Listed:
    rows: Integers  # the worst first

    def __call__(self, block: Block) -> Floats:
        _, mine, listed = np.intersect1d(block.numbers, self.rows, assume_unique=True, return_indices=True)
        excess = np.zeros(len(block))
        excess[mine] = len(self.rows) - listed
        return excess


@record
class Either:
    first: Callable[[Block], Floats]
    second: Callable[[Block], Floats]

    def __call__(self, block: Block) -> Floats:
        return np.fmax(self.first(block), self.second(block))
