"""Rows in the order of time, in the table's own columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.core.classes import record
from regcheck.design.block import Block
from regcheck.design.layout import Design
from regcheck.design.levels import MISSING

MARKS = 1024  # a level is known by one of these; so few that a mark names no level, and enough to show a new one


@record
class Series:
    names: list[str]  # the number columns, then the categories
    numeric: int  # how many hold numbers
    cells: Floats  # a column in each row: numbers, or the marks of levels; NaN where missing
    numbers: Integers  # data rows of the table
    time: Floats  # the row numbers where there is no time; a row without one comes first

    @classmethod
    def of(cls, design: Design, block: Block, by_rows: bool = False) -> Series:
        """`by_rows` keeps the order of the table, whatever the time."""
        numbers, categories, time = _plain_columns(design), sorted(design.codings), times(block)
        order = np.argsort(block.numbers) if by_rows or block.time is None else np.lexsort((block.numbers, time))
        cells = np.empty((len(numbers) + len(categories), len(order)))
        block.values[numbers].take(order, axis=1, out=cells[: len(numbers)], mode="clip")
        for into, name in zip(cells[len(numbers) :], categories, strict=True):
            used, codes = np.unique(design.levels(block, name)[order], return_inverse=True)
            labels = [*design.codings[name].labels, ""]  # the last is for levels that have no complete row
            into[:] = np.array([np.nan if code == MISSING else _mark(name, labels[code]) for code in used])[codes]
        names = [*(design.labels[column] for column in numbers), *categories]
        return cls(names, len(numbers), cells, block.numbers[order], time[order])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Mask | Integers) -> Series:
        return replace(self, cells=self.cells[:, rows], numbers=self.numbers[rows], time=self.time[rows])

    def __add__(self, later: Series) -> Series:
        cells, numbers = np.hstack([self.cells, later.cells]), np.append(self.numbers, later.numbers)
        return replace(self, cells=cells, numbers=numbers, time=np.append(self.time, later.time))

    def place(self, name: str | None) -> int | None:
        return self.names.index(name) if name in self.names else None

    def only(self, columns: Sequence[int]) -> Series:
        """These columns, given in their order."""
        names, numeric = [self.names[at] for at in columns], sum(at < self.numeric for at in columns)
        return replace(self, names=names, numeric=numeric, cells=self.cells[list(columns)])


def times(block: Block) -> Floats:
    return block.numbers.astype(float) if block.time is None else np.nan_to_num(block.time, nan=-np.inf, neginf=-np.inf)


def _plain_columns(design: Design) -> list[int]:
    """One design column for each of the table's numbers. A formula's squares and products would only move with it."""
    if design.is_stored[design.by_name[0]].all():
        return design.by_name[0]
    plain: dict[str, int] = {}
    for column in sorted(design.by_name[0], key=lambda column: not design.is_stored[column]):
        if len(behind := design.table_columns([design.sources[column]])) == 1:
            plain.setdefault(behind[0], column)
    return sorted(plain.values(), key=design.labels.__getitem__)


def _mark(column: str, level: str) -> int:
    return crc32(f"{column}={level}".encode(errors="replace")) % MARKS
