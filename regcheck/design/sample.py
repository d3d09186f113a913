"""A sample that depends on what the rows hold, not on where they stand. It proposes; counts come from all rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from regcheck.algebra import Integers
from regcheck.core.classes import record
from regcheck.design.block import Block, numbered
from regcheck.design.layout import Design

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 8192, 1024, 2**20
HASHED_COLUMNS = 16  # tell the rows of nearly any table apart, at a cost that does not grow with its width
BUCKET_BITS = 12
LUMPY = 2.5  # copies of the average row; copies hash alike, so past this the lowest hashes stand for too few rows
MOST_SORTED = 10_000_000  # rows, at 24 bytes each; of more, only a share can be chosen from
MOST_KEPT_CELLS = 2**22  # 32 MB
NO_BAR = 2**64 - 1


@record
class Sample:
    """The rows whose cells hash lowest."""

    size: int
    pieces: tuple[tuple[Block, Integers], ...]  # each with its hashes
    buckets: Integers  # how many of all the rows hash into each
    bar: int = NO_BAR  # the sample is the rows that hash below it

    @classmethod
    def of(cls, design: Design, block: Block | None) -> Sample | None:
        if not block:
            return None
        hashes = _hashes(design, block, HASHED_COLUMNS)
        buckets = np.bincount((hashes >> np.uint64(64 - BUCKET_BITS)).view(np.int64), minlength=2**BUCKET_BITS)
        return cls(
            min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // max(1, len(block.values)))), ((block, hashes),), buckets
        )

    def __add__(self, other: Sample) -> Sample:
        bar = min(self.bar, other.bar)
        joined = Sample(self.size, self.pieces + other._below(bar), self.buckets + other.buckets, bar)
        return joined if sum(len(block) for block, _ in joined.pieces) < 2 * self.size else joined._trimmed()

    @property
    def count(self) -> int:
        """Of all the rows that it was drawn from."""
        return int(self.buckets.sum())

    def drawn(self, design: Design, reduce: Callable[[Callable[[Block], Any]], Any]) -> Block:
        """In row order. A large table of much repeated rows takes two passes, for evenly spaced rows in hash order."""
        if self.count <= self.size or self.buckets.var() <= LUMPY * self.buckets.mean():
            return self._trimmed().pieces[0][0]
        pieces = reduce(partial(_numbered_hashes, design, -(-self.count // MOST_SORTED)))
        hashes, numbers = map(np.concatenate, zip(*pieces, strict=True))
        places = (np.arange(self.size) * 2 + 1) * len(hashes) // (2 * self.size)
        return Block.joined(reduce(partial(numbered, numbers[np.argsort(hashes)[places]])))

    def _trimmed(self) -> Sample:
        hashes, bar = np.concatenate([own for _, own in self.pieces]), self.bar
        if len(hashes) > self.size:
            bar = min(bar, int(np.partition(hashes, self.size)[self.size]))
        blocks, kept = zip(*self._below(bar), strict=True)
        return Sample(self.size, ((Block.joined(blocks), np.concatenate(kept)),), self.buckets, bar)

    def _below(self, bar: int) -> tuple[tuple[Block, Integers], ...]:
        if bar == NO_BAR:
            return self.pieces
        kept = ((block, hashes, np.flatnonzero(hashes < bar)) for block, hashes in self.pieces)
        return tuple((block[at], hashes[at]) for block, hashes, at in kept)


@record
class Few:
    """All of some rows, unless they are many. Keeping them spares later passes."""

    blocks: tuple[Block, ...]
    cells: int

    @classmethod
    def of(cls, block: Block | None) -> Few | None:
        return cls((block,), block.values.size + len(block)) if block else None

    def __add__(self, other: Few) -> Few:
        cells = self.cells + other.cells
        return Few(self.blocks + other.blocks if cells <= MOST_KEPT_CELLS else (), cells)

    @property
    def whole(self) -> Block | None:
        return Block.joined(self.blocks) if self.blocks else None


def shuffled(design: Design, block: Block) -> Block:
    """In an order that the cells decide, so that any run of the rows is as fair a sample as all of them."""
    hashes = _hashes(design, block)
    order = np.argsort(hashes)
    copies = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    return block[order[np.argsort(mixed(hashes[order] + copies.astype(np.uint64)))]]


def _numbered_hashes(design: Design, step: int, block: Block) -> list[tuple[Integers, Integers]]:
    block = block if step == 1 else block[block.numbers % step == 0]
    return [(_hashes(design, block), block.numbers)]


def _hashes(design: Design, block: Block, most: int | None = None) -> Integers:
    """Of the columns in the order of their names, and in single precision, so that a file's format does not count."""
    numbers, categories = design.by_name
    cells = block.values[numbers[:most]].astype(np.float32)
    if block.levels is not None:
        cells = np.vstack([cells, block.levels[categories]], dtype=np.float32)
    cells += 0  # -0.0 is 0.0
    factors = mixed(np.arange(1, len(cells) + 1, dtype=np.uint64)) | np.uint64(1)
    return mixed(np.einsum("i,ij->j", factors, cells.view(np.uint32)))


def mixed(numbers: Integers) -> Integers:
    """SplitMix64's finaliser."""
    bits = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return np.asarray(bits)
