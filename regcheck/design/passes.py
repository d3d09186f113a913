"""The used rows of a table, as blocks that can be reduced any number of times."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regcheck.core.classes import record
from regcheck.core.states import merge
from regcheck.design.block import Block, Chooser, remaining
from regcheck.design.cells import Cells
from regcheck.design.layout import Design
from regcheck.executors import Executor
from regcheck.readers.table import Batch


@record
class Blocks:
    executor: Executor
    design: Design
    size: int  # rows in a block
    whole: Block | None = None  # all of the rows, when they are few
    aside: tuple[Chooser, ...] = ()
    whole_incomplete: Block | None = None  # all of the incomplete rows, when they are few

    def reduce(self, function: Callable[[Block], Any], on_incomplete: Callable[[Block], Any] | None = None) -> Any:
        """One pass, whose states merge with those of the incomplete rows. For a cluster, all of it must pickle."""
        if on_incomplete and self.whole_incomplete is None:
            each = partial(_on_both, self.design, self.aside, function, on_incomplete)
            return self.executor.reduce(self.design.names, each, self.size)
        if on_incomplete:
            return merge(self.reduce(function), self.reduce_incomplete(on_incomplete))
        if self.whole is not None:
            return function(self.whole)
        return self.executor.reduce(self.design.names, partial(_on_block, self.design, self.aside, function), self.size)

    def reduce_incomplete(self, function: Callable[[Block], Any]) -> Any:
        """One pass over the rows that a missing cell leaves out. Such a cell is NaN."""
        if self.whole_incomplete is not None:
            return function(self.whole_incomplete) if self.whole_incomplete else None
        each = partial(_on_both, self.design, self.aside, None, function)
        return self.executor.reduce(self.design.names, each, self.size)

    def reduce_raw(self, function: Callable[[Block], Any]) -> Any:
        """One pass over the used and the incomplete rows, in separate blocks and so not in row order."""
        each = partial(_on_both, self.design, self.aside, function, function)
        return self.executor.reduce(self.design.names, each, self.size)

    def stream(self, function: Callable[[Block], Any]) -> Iterator[Any]:
        """One pass, with the result for each block in row order."""
        each = partial(_on_block, self.design, self.aside, function)
        return (result for result in self.executor.stream(self.design.names, each, self.size) if result is not None)

    def without(self, choosers: Sequence[Chooser]) -> Blocks:
        whole, others = (block and remaining(block, choosers) for block in (self.whole, self.whole_incomplete))
        return replace(self, whole=whole, whole_incomplete=others, aside=(*self.aside, *choosers))


def block_size(design: Design) -> int:
    """Small enough for the processor's cache, and large beside the state that each block must merge."""
    cells = 2**22 if design.absorbed else 2**20
    return int(np.clip(cells // max(1, len(design.labels)), 2560, 65536))


def _on_block(design: Design, aside: Sequence[Chooser], function: Callable[[Block], Any], batch: Batch) -> Any:
    block = remaining(Cells(design, batch).used, aside)
    return function(block) if len(block) else None


def _on_both(
    design: Design,
    aside: Sequence[Chooser],
    on_used: Callable[[Block], Any] | None,
    on_incomplete: Callable[[Block], Any],
    batch: Batch,
) -> Any:
    cells = Cells(design, batch)
    used = on_used(block) if on_used and len(block := remaining(cells.used, aside)) else None
    incomplete = cells.incomplete and remaining(cells.incomplete, aside)
    return merge(used, on_incomplete(incomplete) if incomplete else None)
