"""A fixed sample of the rows. It proposes suspects and draws pictures; counts come from all the rows."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regcheck.algebra import Integers
from regcheck.core.classes import record
from regcheck.design.layout import Block

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 8192, 1024, 2**20


@record
class Sample:
    """The rows whose numbers hash lowest, so that the choice depends on neither batches nor values."""

    pieces: tuple[Block, ...]
    bar: int = 2**64 - 1  # no row that hashes above it can be in the sample

    def __add__(self, other: Sample) -> Sample:
        bar = min(self.bar, other.bar)
        joined = Sample(self.pieces + tuple(piece[_hash(piece.numbers) <= bar] for piece in other.pieces), bar)
        if sum(map(len, joined.pieces)) < 2 * self._size:
            return joined
        return Sample((joined.block,), int(_hash(joined.block.numbers).max()))

    @cached_property
    def block(self) -> Block:
        pieces = self.pieces
        if sum(map(len, pieces)) > self._size:
            hashes = [_hash(piece.numbers) for piece in pieces]
            bar = np.partition(np.concatenate(hashes), self._size - 1)[self._size - 1]
            pieces = tuple(piece[hashed <= bar] for piece, hashed in zip(pieces, hashes, strict=True))
        return Block.joined(pieces)

    @property
    def _size(self) -> int:
        return min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // max(1, len(self.pieces[0].values))))


def _hash(numbers: Integers) -> Integers:
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93))
