"""Rows of thousands of columns, parsed as one long column for each type. Arrow's parser takes 16 kB a column."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from regcheck.readers.arrays import from_numpy
from regcheck.readers.text.records import LF, find_quotes


def read_stacked(
    data: bytes,
    delimiter: int,
    width: int,
    types: Mapping[str, pa.DataType],
    read_column: Callable[[bytes, pa.DataType], pa.Array],
) -> pa.RecordBatch | None:
    """`types` is by the numbers of the fields. None unless each line has `width` fields."""
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8).copy()
    ends = np.flatnonzero((text == delimiter) | (text == LF))
    if len((quotes := find_quotes(data, delimiter)).opens):
        ends = ends[~quotes.cover(ends)]
    rows = len(ends) // width
    if len(ends) % width or not np.array_equal(np.flatnonzero(text[ends] == LF), np.arange(1, rows + 1) * width - 1):
        return None
    text[ends] = LF
    arrays: dict[str, pa.Array] = {}
    for stored in set(types.values()):
        fields = sorted(int(name) for name, other in types.items() if other is stored)
        is_chosen = np.tile(np.bincount(fields, minlength=width) > 0, rows)
        cells = read_column(text[np.repeat(is_chosen, np.diff(ends, prepend=-1))].tobytes(), stored)
        if len(cells) != rows * len(fields):
            return None
        cells = cells.take(from_numpy(np.arange(len(cells), dtype=np.int32).reshape(rows, -1).T.ravel()))
        arrays |= {str(field): cells.slice(at * rows, rows) for at, field in enumerate(fields)}
    return pa.RecordBatch.from_arrays([arrays[name] for name in types], names=list(types))
