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
from regcheck.design.levels import MISSING, Coding
from regcheck.design.terms import Piece
from regcheck.readers.arrays import from_numpy, is_null, record_batch, to_numpy
from regcheck.readers.table import Batch

_ONE_BY_ONE = {pa.bool_().id, pa.float16().id, pa.list_(pa.float64(), 1).id}  # types that Arrow's tensors lack


class Cells:
    def __init__(self, design: Design, batch: Batch) -> None:
        self.design, roles, data = design, design.roles, batch.data
        self.rows = np.arange(len(data)) + batch.first_row
        self.codes = {name: coding.codes(data.column(name)) for name, coding in design.categories.items()}
        self.time = to_numpy(data.column(roles.time.name)).astype(float) if roles.time else None
        computed = {name: expression(data) for name, expression in roles.computed.items()}
        if design.target and design.target_coding:
            codes = design.target_coding.codes(data.column(design.target))
            computed[design.target] = np.where(codes < 0, np.nan, codes)
        self._copied, self._columns = design.copied
        read = {name: _as_numbers(data.column(name)) for name in roles.inputs if name not in self._copied}
        self._loose = read | computed  # what is not, or not only, in the matrix
        if computed:
            arrays = [from_numpy(computed[name]) if name in computed else data.column(name) for name in self._copied]
            self._matrix = _to_matrix(record_batch(arrays), len(data))
        else:
            self._matrix = _to_matrix(data.select(list(self._copied)), len(data))
        self.weights = self.numbers(roles.weights.name)[0] if roles.weights else None

        faulty = {name: self.codes[name] == MISSING for name in design.codings}
        suspect = design.sources_of(self._columns[~np.isfinite(self._matrix.dot(np.ones(len(data))))])
        for name in (name for name in (*suspect, *read) if name not in roles.computed):
            faulty[name] = ~np.isfinite(self.numbers(name)).all(axis=0)
        self.faulty = {name: mask for name, mask in faulty.items() if mask.any()}  # missing or infinite cells
        self.invalid = self._invalid()  # rows whose finite cells the model cannot take, by source and cause
        self.usable: Mask = np.ones(len(data), bool) if self.weights is None else self.weights > 0
        for mask in *self.faulty.values(), *self.invalid.values():
            self.usable &= ~mask

    def _invalid(self) -> dict[tuple[str, str], Mask]:
        design, found, blamed = self.design, {}, dict(self.faulty)
        for name, expression in design.roles.computed.items():
            undefined = ~np.isfinite(self._loose[name])
            for source in blamed.keys() & expression.sources:
                undefined &= ~blamed[source]
            if undefined.any():
                found[name, "undefined"] = undefined
                blamed |= {source: blamed.get(source, False) | undefined for source in expression.sources}
        if design.target and (family := design.roles.family):
            target = self.numbers(design.target)[0]
            if (outside := ((target < 0) | (target > family.highest)) & np.isfinite(target)).any():
                found[design.target, "outside-family"] = outside
        return found

    def numbers(self, name: str) -> Floats:
        """A column that is no category, or one that the formula computes, as a matrix: of one row, but for lists."""
        return self._loose[name][None] if name in self._loose else self._matrix[self._copied[name]]

    @lazy
    def used(self) -> Block:
        return self.block(self.usable)

    @lazy
    def incomplete(self) -> Block | None:
        """The rows that a missing or bad cell leaves out, with NaN for it. A weight of zero is meant."""
        chosen = ~self.usable if self.weights is None else ~self.usable & (self.weights != 0)
        if not chosen.any():
            return None
        block = self.block(chosen)
        values = np.where(np.isfinite(block.values), block.values, np.nan)
        for term in self.design.built:
            for name in self.faulty.keys() & term.sources:
                values[np.ix_(term.columns, self.faulty[name][chosen])] = np.nan
        return replace(block, values=values)

    def block(self, chosen: Mask) -> Block:
        design = self.design
        at: Integers | slice = slice(None) if chosen.all() else np.flatnonzero(chosen)
        rows, weights = self.rows[at], None if self.weights is None else self.weights[at]
        absorbed = design.numbered([self.codes[name][at] for name in design.effects]) if design.effects else None
        levels = np.array([codes[at] for codes in self.codes.values()], np.int32) if self.codes else None
        time = None if self.time is None else self.time[at]
        offset = self._loose[design.roles.offset][at] if design.roles.offset else None
        if isinstance(at, slice) and len(self._matrix) == len(design.labels):
            return Block(rows, self._matrix, weights, absorbed, levels, time, offset)
        values = np.empty((len(design.labels), len(rows)))
        for built, run in groupby(enumerate(self._columns.tolist()), key=lambda pair: pair[1] - pair[0]):
            start, *others = (row for row, _ in run)
            numbers = self._matrix[start : start + len(others) + 1]
            into = values[start + built : start + built + len(numbers)]
            if isinstance(at, slice):
                into[:] = numbers
            else:
                numbers.take(at, axis=1, out=into, mode="clip")  # the default mode would copy twice
        for term in design.built:
            into = values[term.columns.start : term.columns.stop]
            if term.coding:
                coded = np.arange(len(term.coding.levels) - len(into), len(term.coding.levels))
                np.equal(coded[:, None], self.codes[term.factors[0].name][at], out=into)
            else:
                np.concatenate([self._product(piece, at) for piece in term.pieces], out=into)
        return Block(rows, values, weights, absorbed, levels, time, offset)

    def _product(self, piece: Piece, at: Integers | slice) -> Floats:
        found = np.ones((1, len(self.rows[at])))
        for factor, whole in piece:
            if factor.is_category:
                levels = np.arange(int(not whole), len(self.design.codings[factor.name].levels))
                part = levels[:, None] == self.codes[factor.name][at]
            else:
                part = self.numbers(factor.name)[:, at]
                part = factor.polynomial(part[0]) if factor.polynomial else part
            found = (part[:, None] * found).reshape(len(part) * len(found), found.shape[1])
        return found


def _as_numbers(cells: pa.Array) -> Floats:
    """Of text, only whether it is there."""
    is_number = pa.types.is_primitive(cells.type)
    return to_numpy(cells).astype(float) if is_number else np.where(Coding(()).codes(cells) == MISSING, np.nan, 0)


def _to_matrix(numbers: pa.RecordBatch, rows: int) -> Floats:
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
    return np.concatenate([np.empty((0, rows)), *parts], out=np.empty((sum(map(len, parts)), rows)))


def _to_rows(array: pa.Array) -> Floats:
    if not pa.types.is_fixed_size_list(array.type):
        return to_numpy(array)[None]
    size = array.type.list_size
    vectors = to_numpy(array.values.slice(array.offset * size, len(array) * size)).reshape(-1, size).T
    return np.where(is_null(array), np.nan, vectors) if array.null_count else vectors
