"""Any of a table's columns as hashes, whether or not the model uses them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from regcheck.algebra import Integers
from regcheck.design.sample import mixed
from regcheck.model.regression import Regression
from regcheck.readers.arrays import from_strings, is_null, to_numpy
from regcheck.readers.table import Batch, Kind

BATCH_ROWS = 2**15


def row_keys(fit: Regression, names: Sequence[str]) -> Integers:
    """One pass. For each row of the table, used or not, a hash of these cells; 0 where all of them are missing.

    Equal cells hash alike in any table and format. The table's row 1 comes first.
    """
    pieces = fit.blocks.executor.reduce(names, _keys, BATCH_ROWS)
    keys = np.zeros(fit.rows, np.uint64)
    for first_row, hashes in pieces:
        keys[first_row - 1 : first_row - 1 + len(hashes)] = hashes
    return keys


def telling_columns(fit: Regression, always: Sequence[str]) -> list[str]:
    """One pass. `always`, and every other column but the ids: texts or whole numbers that never come twice."""
    table, known = fit.blocks.executor.table, set(always)
    others = [c.name for c in table.columns if c.kind in (Kind.NUMBER, Kind.TEXT, Kind.DATE) and c.name not in known]
    telling = fit.blocks.executor.reduce(others, partial(_telling, others), BATCH_ROWS) if others else []
    return [*always, *(name for name, tells in zip(others, telling, strict=True) if tells)]


def _keys(batch: Batch) -> list[tuple[int, Integers]]:
    keys, factors = np.zeros(len(batch.data), np.uint64), mixed(np.arange(batch.data.num_columns, dtype=np.uint64))
    for name, factor in zip(batch.data.schema.names, factors | np.uint64(1), strict=True):
        hashes = _hashes(batch.data.column(name))
        if words := batch.strays.get(name):
            hashes[list(words)] = _hashes(from_strings(list(words.values())))
        keys += hashes * factor
    return [(batch.first_row, keys)]


def _telling(names: Sequence[str], batch: Batch) -> Integers:
    def tells(cells: pa.Array) -> bool:
        hashes = np.sort(_hashes(cells))
        is_fractional = pa.types.is_floating(cells.type) and (to_numpy(cells) % 1 > 0).any()
        return bool(is_fractional or (hashes[1:] == hashes[:-1]).any())

    return np.array([tells(batch.data.column(name)) for name in names], int)


def _hashes(cells: pa.Array) -> Integers:
    """0 for a missing cell."""
    if pa.types.is_dictionary(cells.type):
        return np.append(_hashes(cells.dictionary), np.uint64(0)).take(to_numpy(cells.indices, -1))
    if pa.types.is_fixed_size_list(cells.type):
        size = cells.type.list_size
        parts = _hashes(cells.values.slice(cells.offset * size, len(cells) * size)).reshape(-1, size)
        return np.where(is_null(cells), 0, mixed(parts + np.arange(size, dtype=np.uint64)).sum(axis=1))
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return np.where(is_null(cells), 0, _of_texts(cells))
    stored = to_numpy(cells, 0)
    numbers = stored.astype(float) + 0.0  # -0.0 is 0.0
    bits = numbers.view(np.uint64)
    if stored.dtype.kind in "iu":  # long ids, which floats would run together
        bits = np.where(abs(numbers) < 2**53, bits, stored.astype(np.uint64))
    return np.where(is_null(cells) | np.isnan(numbers), 0, mixed(bits))


def _of_texts(cells: pa.Array) -> Integers:
    width = np.dtype(np.int64 if pa.types.is_large_string(cells.type) else np.int32)
    offsets = np.frombuffer(cells.buffers()[1], width, len(cells) + 1, cells.offset * width.itemsize).astype(np.int64)
    text, lengths = np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]], np.diff(offsets)
    places = np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], lengths)
    sums = np.append(np.uint64(0), mixed((places * 256 + text).view(np.uint64)).cumsum())
    return mixed(np.diff(sums[offsets - offsets[0]]))
