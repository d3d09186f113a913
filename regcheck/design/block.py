"""Some rows of the design, and the worst rows of a scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.core.classes import record
from regcheck.core.finding import LISTED_ROWS


@record
class Block:
    """The last axis of each array runs over the rows."""

    numbers: Integers  # data rows of the table, from 1
    values: Floats  # the features, the target, the predictions; one column of the design in each row
    weights: Floats | None = None
    codes: Integers | None = None  # one row for each of `design.effects`, its levels numbered on from the last one's
    levels: Integers | None = None  # one row for each of `design.categories`; below zero where it is missing
    time: Floats | None = None
    offset: Floats | None = None  # of a family's linear predictor

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, chosen: Mask | Integers) -> Block:
        at = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Block(*(None if part is None else part.take(at, axis=-1) for part in vars(self).values()))  # type: ignore[arg-type]

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    @staticmethod
    def joined(blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        parts = zip(*(vars(block).values() for block in blocks), strict=True)
        return Block(*(None if part[0] is None else np.concatenate(part, axis=-1) for part in parts))  # type: ignore[arg-type]


Chooser = Callable[[Block], Mask]


def remaining(block: Block, choosers: Sequence[Chooser]) -> Block:
    chosen = np.logical_or.reduce([choose(block) for choose in choosers])
    return block[~chosen] if chosen.any() else block


def numbered(numbers: Integers, block: Block) -> list[Block] | None:
    """The state of a pass that fetches the rows with these numbers."""
    chosen = np.isin(block.numbers, numbers)
    return [block[chosen]] if chosen.any() else None


@record
class Top:
    """How many rows scored above a limit, and the worst of them first."""

    count: int
    scores: Floats
    block: Block

    @classmethod
    def of(cls, block: Block, scores: Floats, above: float) -> Top:
        chosen = np.flatnonzero(scores > above)
        worst = chosen[np.argsort(-scores[chosen], kind="stable")[:LISTED_ROWS]]
        return cls(len(chosen), scores[worst], block[worst])

    def __add__(self, other: Top) -> Top:
        if not (self and other):
            return self or other
        joined = Top.of(Block.joined([self.block, other.block]), np.append(self.scores, other.scores), -np.inf)
        return Top(self.count + other.count, joined.scores, joined.block)

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def rows(self) -> Integers:
        return self.block.numbers
