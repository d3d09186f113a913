"""The used rows of a table, as blocks that can be reduced any number of times."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regcheck.algebra import Mask
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.design.cells import Cells
from regcheck.design.layout import Block, Design
from regcheck.executors import Executor
from regcheck.readers.table import Batch

Chooser = Callable[[Block], Mask]


@record
class Blocks:
    executor: Executor
    design: Design
    size: int  # rows in a block
    whole: Block | None = None  # all of the rows, when they are few
    aside: tuple[Chooser, ...] = ()

    def reduce(self, function: Callable[[Block], Any]) -> Any:
        """One pass. For a cluster, `function` and its states must pickle."""
        if self.whole is not None:
            return function(self.whole)
        return self.executor.reduce(self.design.names, partial(_on_block, self.design, self.aside, function), self.size)

    def stream(self, function: Callable[[Block], Any]) -> Iterator[Any]:
        """One pass, with the result for each block in row order."""
        each = partial(_on_block, self.design, self.aside, function)
        return (result for result in self.executor.stream(self.design.names, each, self.size) if result is not None)

    def without(self, choosers: Sequence[Chooser]) -> Blocks:
        whole = None if self.whole is None else remaining(self.whole, choosers)
        return replace(self, whole=whole, aside=(*self.aside, *choosers))


def block_size(design: Design) -> int:
    """Small enough for the processor's cache, and large beside the state that each block must merge."""
    cells = 2**22 if design.absorbed else 2**20
    return int(np.clip(cells // max(1, len(design.labels)), 2560, 65536))


def remaining(block: Block, choosers: Sequence[Chooser]) -> Block:
    chosen = np.logical_or.reduce([choose(block) for choose in choosers])
    return block[~chosen] if chosen.any() else block


def summarise(design: Design, block: Block) -> Summary | None:
    levels = len(design.codings[design.absorbed].levels) if design.absorbed else 0
    return Summary.of(block.values, block.weights, block.codes, levels) if len(block) else None


def _on_block(design: Design, aside: Sequence[Chooser], function: Callable[[Block], Any], batch: Batch) -> Any:
    block = remaining(Cells(design, batch).used, aside)
    return function(block) if len(block) else None
