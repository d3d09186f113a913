"""The type in which Parquet or Feather holds a column of text: the narrowest that loses nothing of any cell."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from regcheck.mending.stored import Stored
from regcheck.readers.arrays import from_numpy, from_strings, is_null, record_batch
from regcheck.readers.kinds.forms import MISSING_NUMBER, MISSING_TEXT, QUOTED_NA
from regcheck.readers.table import Kind

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
CODE = r"^(0[0-9xX]|[-+]?[0-9]{16,}$)"  # 007, or more digits than a float keeps
_MISSING_NUMBER, _MISSING_TEXT = from_strings(MISSING_NUMBER), from_strings(MISSING_TEXT)


def choices(stored: Stored, at: int) -> list[pa.DataType]:
    """Numbers that wear a unit or a flag stay text, since no number holds those."""
    column, verdict = stored.table.columns[at], stored.kinds.verdicts.get(at)
    if verdict is None:  # an index, or a column without a name
        return [WHOLE, TEXT]
    if column.kind is Kind.DATE:
        return [pa.date32(), pa.timestamp("us"), TEXT]
    if column.kind is Kind.NUMBER and not (verdict.doubt or verdict.unit or column.unit or column.flags):
        return [pa.bool_(), TEXT] if verdict.booleans else [WHOLE, REAL, TEXT]
    return [TEXT]


def retyped(stored: Stored, at: int, cells: pa.Array, types: Sequence[pa.DataType], is_used: bool) -> pa.Array:
    """In the first of the types that holds them all."""
    if len(types) > 1:
        values = _without(pc.ascii_trim_whitespace(cells), _MISSING_NUMBER)
        for wanted in types[:-1]:
            with suppress(pa.ArrowInvalid):
                if (array := _cast(stored, at, values, wanted)) is not None:
                    return array
            if wanted == WHOLE and pc.any(pc.match_substring_regex(values, CODE)).as_py():
                break
    if is_used and stored.table.columns[at].kind is Kind.TEXT:  # spaces around a level would make it another
        return stored.kinds.convert([at], record_batch([cells])).arrays[0].cast(TEXT)
    return as_written(_without(cells, _MISSING_TEXT))


def as_written(cells: pa.Array) -> pa.Array:
    return pc.replace_substring(cells, QUOTED_NA, "NA") if holds(cells, QUOTED_NA) else cells


def holds(cells: pa.Array, *parts: str) -> bool:
    """Whether any cell may hold one of these. It takes a tenth of the time that Arrow does."""
    data = bytes(cells.buffers()[2] or b"")
    return any(part.encode() in data for part in parts)


def _cast(stored: Stored, at: int, values: pa.Array, wanted: pa.DataType) -> pa.Array | None:
    if wanted == WHOLE:
        numbers = values.cast(WHOLE)
        return numbers if numbers.cast(TEXT).equals(values) else None
    if wanted != REAL:
        return values.cast(wanted)
    if stored.kinds.verdicts[at].mark == ".":
        with suppress(pa.ArrowInvalid):
            return values.cast(REAL)
    read = stored.kinds.convert([at], record_batch([values]))
    return None if read.strays else read.arrays[0].cast(REAL)


def _without(cells: pa.Array, words: pa.Array) -> pa.Array:
    places = pc.index_in(cells, value_set=words)
    if places.null_count == len(cells):
        return cells
    return pc.if_else(from_numpy(is_null(places)), cells, pa.nulls(len(cells), cells.type))
