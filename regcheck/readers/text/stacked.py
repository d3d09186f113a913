"""Rows of thousands of columns, parsed as one long column for each type. Arrow's parser takes 16 kB a column."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regcheck.readers.arrays import from_numpy, to_numpy
from regcheck.readers.text.records import LF, find_quotes

Fields = NDArray[np.intp]


def read_stacked(
    data: bytes,
    delimiter: int,
    width: int,
    types: Mapping[str, pa.DataType],
    read_column: Callable[[bytes, pa.DataType], pa.Array],
) -> pa.RecordBatch | None:
    """`types` is by the numbers of the fields. None unless each line has `width` fields, and ends with LF or CRLF."""
    if data.count(b"\r") != data.count(b"\r\n"):
        return None
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8).copy()
    ends = np.flatnonzero((text == delimiter) | (text == LF))
    if len((quotes := find_quotes(data, delimiter)).opens):
        ends = ends[~quotes.cover(ends)]
    rows = len(ends) // width
    if len(ends) % width or not np.array_equal(np.flatnonzero(text[ends] == LF), np.arange(1, rows + 1) * width - 1):
        return None
    text[ends] = LF

    def stacked(fields: Fields, stored: pa.DataType) -> pa.Array:
        is_chosen = np.tile(np.bincount(fields, minlength=width) > 0, rows)
        return read_column(text[np.repeat(is_chosen, np.diff(ends, prepend=-1))].tobytes(), stored)

    def columns(fields: Fields, stored: pa.DataType) -> dict[str, pa.Array]:
        if not len(fields):
            return {}
        order = np.arange(rows * len(fields), dtype=np.int32).reshape(rows, -1).T.ravel()
        cells = stacked(fields, stored).take(from_numpy(order))
        return {str(field): cells.slice(at * rows, rows) for at, field in enumerate(fields.tolist())}

    arrays: dict[str, pa.Array] = {}
    for stored in set(types.values()):
        fields = np.sort([int(name) for name, other in types.items() if other is stored])
        try:
            arrays |= columns(fields, stored)
        except pa.ArrowInvalid:  # the few columns with a word among their numbers are text
            is_plain = _are_plain(stacked(fields, pa.string()), stored).reshape(rows, -1).all(axis=0)
            arrays |= columns(fields[is_plain], stored) | columns(fields[~is_plain], pa.string())
    return pa.RecordBatch.from_arrays([arrays[name] for name in types], names=list(types))


def _are_plain(cells: pa.Array, stored: pa.DataType) -> NDArray[np.bool_]:
    from pyarrow.compute import match_substring_regex

    number = "[0-9]{1,18}" if pa.types.is_integer(stored) else "[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?"
    return to_numpy(match_substring_regex(cells, f"^(-?{number}|NA|NaN|nan|)$"))
