"""How a rule says that some rows may stand apart, and what it makes of them once they are measured."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from regcheck.algebra import Floats, Mask
from regcheck.core.classes import record
from regcheck.design.block import Block
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows


@record
class Gap:
    """Between the scores of some rows and those of the rest, in robust standard deviations."""

    count: float  # rows above it
    outer: float  # the lowest score above it
    inner: float  # the highest score beneath it
    chance: float  # of so wide a gap in a healthy table

    @property
    def cut(self) -> float:
        return float(np.sqrt(self.outer) * np.sqrt(self.inner)) if self.inner > 0 else self.outer / 2


@record
class Suspects:
    sign: str  # how they showed themselves; a rule knows its own suspects by it
    excess: Callable[
        [Block], Floats
    ]  # above zero for a suspect, and larger for a worse one; it must pickle, and bear NaN
    column: int | None = None  # of the design
    probe: str = ""  # tells apart the proposals of one sign
    gap: Gap | None = None  # None for rows that are known by what they hold, which may be in several groups
    significant: bool = True  # the gap is beyond chance, given how many probes were tried

    def __call__(self, block: Block) -> Mask:
        return self.excess(block) > 0


@record
class Verdict:
    """Suspects are a fault, or may be one."""

    reason: str  # it becomes `data.reason` of the finding
    clear: bool = True  # or else doubtful, and still a part of the fit that the rules see
    gross: bool = False  # so plain that even training data is judged without these rows
    identity: str = ""  # what the fault is, where that is known: a code, a factor


class Search:
    """One way to look for suspects in one fit."""

    stage: ClassVar[int] = 50  # the lowest goes first, because a gross fault distorts what the others measure
    by_column: ClassVar[bool] = False  # its scanner reads only `rows.block`, so it is given the incomplete rows too

    def __init__(self, fit: Regression) -> None:
        self.fit = fit

    def scanner(self) -> Callable[[Rows], Any] | None:
        """What it needs of every row, as a part of the shared scan."""
        return None

    def suspects(self, state: Any, natural: Mapping[tuple[str, str], float]) -> Iterable[Suspects]:
        """`natural` has, by sign and probe, the size of each group that proved natural. Only a smaller one is tried."""
        raise NotImplementedError
