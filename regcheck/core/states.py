"""Bounded states that merge, so that a scan can be split over threads and machines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.core.classes import record
from regcheck.core.finding import LISTED_ROWS
from regcheck.design.layout import Block


def merge(earlier: Any, later: Any) -> Any:
    """Join the states of two runs of rows: None is nothing, tuples and dicts merge by part, the rest with `+`."""
    if earlier is None or later is None:
        return later if earlier is None else earlier
    if isinstance(earlier, tuple):
        return tuple(merge(*pair) for pair in zip(earlier, later, strict=True))
    if isinstance(earlier, dict):
        return {key: merge(earlier.get(key), later.get(key)) for key in earlier | later}
    return earlier + later


def merged(states: Iterable[Any]) -> Any:
    """The state of many runs of rows, given in their order."""
    return reduce(merge, states, None)


def both(first: Callable[[Any], Any], second: Callable[[Any], Any] | None, rows: Any) -> tuple[Any, Any]:
    """The states of two scans that share a pass."""
    return first(rows), second(rows) if second else None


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
