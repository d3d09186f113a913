"""A batch as numbers: which of its rows are usable, and the block of the design that they make."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from regcheck.algebra import Floats, Integers, Mask
from regcheck.core.classes import lazy
from regcheck.design.block import Block
from regcheck.design.layout import Design
from regcheck.design.levels import MISSING
from regcheck.readers.arrays import from_numpy, is_null, to_numpy
from regcheck.readers.table import Batch

_ONE_BY_ONE = {pa.bool_().id, pa.float16().id, pa.list_(pa.float64(), 1).id}  # types that Arrow's tensors lack


class Cells:
    def __init__(self, design: Design, batch: Batch) -> None:
        self.design, data = design, batch.data
        self.rows = np.arange(len(data)) + batch.first_row
        self.codes = {name: coding.codes(data.column(name)) for name, coding in design.categories.items()}
        self.time = to_numpy(data.column(design.roles.time.name)).astype(float) if design.roles.time else None
        self.weights = to_numpy(data.column(design.roles.weights.name)).astype(float) if design.roles.weights else None
        if design.target and design.target_coding:
            codes, at = design.target_coding.codes(data.column(design.target)), data.schema.names.index(design.target)
            data = data.set_column(at, design.target, from_numpy(codes.astype(float), codes >= 0))
        self._matrix = _to_matrix(data.select([name for name in design.spans if name not in design.codings]))
        self._columns = np.flatnonzero(~design.is_dummy)  # of the design, for each row of the matrix

        faulty = {name: self.codes[name] == MISSING for name in design.codings}
        suspect = design.sources_of(self._columns[~np.isfinite(self._matrix.dot(np.ones(len(data))))])
        for name in suspect + ([design.roles.weights.name] if design.roles.weights else []):
            faulty[name] = ~np.isfinite(self.numbers(name)).all(axis=0)
        self.faulty = {name: mask for name, mask in faulty.items() if mask.any()}  # missing or infinite cells
        self.usable: Mask = np.ones(len(data), bool) if self.weights is None else self.weights > 0
        self.invalid: dict[tuple[str, str], Mask] = {}  # finite cells that the model cannot take, by name and cause
        if design.target and (family := design.roles.family):
            target = self.numbers(design.target)[0]
            if (outside := ((target < 0) | (target > family.highest)) & np.isfinite(target)).any():
                self.invalid[design.target, "outside-family"] = outside
        for mask in *self.faulty.values(), *self.invalid.values():
            self.usable &= ~mask

    def numbers(self, name: str) -> Floats:
        """A column that is no category, as a matrix: of one row, unless it holds lists."""
        if (span := self.design.spans.get(name)) is None:
            return np.array([self.weights])
        start = np.searchsorted(self._columns, span.start)
        return self._matrix[start : start + len(span)]

    @lazy
    def used(self) -> Block:
        return self.block(self.usable)

    @lazy
    def incomplete(self) -> Block | None:
        """The rows that a missing or infinite cell leaves out, with NaN for it. A weight of zero is meant."""
        chosen = ~self.usable if self.weights is None else ~self.usable & (self.weights != 0)
        if not chosen.any():
            return None
        block = self.block(chosen)
        values = np.where(np.isfinite(block.values), block.values, np.nan)
        for name in self.faulty.keys() & self.design.codings.keys() & self.design.spans.keys():
            values[np.ix_(self.design.spans[name], self.faulty[name][chosen])] = np.nan
        return replace(block, values=values)

    def block(self, chosen: Mask) -> Block:
        design = self.design
        at: Integers | slice = slice(None) if chosen.all() else np.flatnonzero(chosen)
        rows, weights = self.rows[at], None if self.weights is None else self.weights[at]
        absorbed = self.codes[design.absorbed][at] if design.absorbed else None
        levels = np.array([codes[at] for codes in self.codes.values()], np.int32) if self.codes else None
        time = None if self.time is None else self.time[at]
        if isinstance(at, slice) and not design.is_dummy.any():
            return Block(rows, self._matrix, weights, absorbed, levels, time)
        values = np.empty((len(design.labels), len(rows)))
        for dummies, run in groupby(enumerate(self._columns.tolist()), key=lambda pair: pair[1] - pair[0]):
            start, *others = (row for row, _ in run)
            numbers = self._matrix[start : start + len(others) + 1]
            into = values[start + dummies : start + dummies + len(numbers)]
            if isinstance(at, slice):
                into[:] = numbers
            else:
                numbers.take(at, axis=1, out=into, mode="clip")  # the default mode would copy twice
        for name, coding in design.codings.items():
            span = design.spans.get(name, range(0))
            coded = np.arange(len(coding.levels) - len(span), len(coding.levels))
            np.equal(coded[:, None], self.codes[name][at], out=values[span.start : span.stop])
        return Block(rows, values, weights, absorbed, levels, time)


def _to_matrix(numbers: pa.RecordBatch) -> Floats:
    """With NaN for null. One call for many columns leaves the interpreter free for the other threads."""
    parts: list[Floats] = []
    for one_by_one, run in groupby(enumerate(numbers.schema.types), key=lambda pair: pair[1].id in _ONE_BY_ONE):
        columns = numbers.select([place for place, _ in run])
        if one_by_one:
            parts += map(_to_rows, columns.columns)
        else:
            parts.append(columns.to_tensor(null_to_nan=True, row_major=False).to_numpy().T)
    if len(parts) == 1:
        return np.ascontiguousarray(parts[0], float)
    return np.concatenate([np.empty((0, len(numbers))), *parts], out=np.empty((sum(map(len, parts)), len(numbers))))


def _to_rows(array: pa.Array) -> Floats:
    if not pa.types.is_fixed_size_list(array.type):
        return to_numpy(array)[None]
    size = array.type.list_size
    vectors = to_numpy(array.values.slice(array.offset * size, len(array) * size)).reshape(-1, size).T
    return np.where(is_null(array), np.nan, vectors) if array.null_count else vectors
