"""One chunk of delimited text → one batch. Plain numbers never leave Arrow's parser."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from regcheck.readers.arrays import is_null
from regcheck.readers.kinds.forms import FRACTIONS, MISSING_NUMBER, QUOTED_NA, Form, Sort
from regcheck.readers.kinds.verdicts import Tally, Verdict
from regcheck.readers.table import Kind, SkippedText
from regcheck.readers.text.aligned import Grid, squeezed
from regcheck.readers.text.breaks import Breaks
from regcheck.readers.text.layout import Layout
from regcheck.readers.text.records import CR, LF, SPACE, BadLine, Chunk, Parsed, quoted_cell
from regcheck.readers.text.rows import ALIGNED
from regcheck.readers.text.stacked import read_stacked

MOST_RETRIES = 3  # columns of a chunk that are demoted to text one by one, before all are
MANY_COLUMNS = 1000  # that are cheaper to parse as one
CACHE_BYTES = 2**17
LEAST_BLOCK, BLOCK_PER_COLUMN = 2**19, 2**14  # bytes; Arrow converts by column, so a block should fit the cache
ZERO, COMMA = b"0,"
TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()


class Ragged(NamedTuple):
    record: int
    fields: int


class Parser:
    """Gives each column as text, or as numbers where the tolerant reading would come to the same."""

    def __init__(self, layout: Layout) -> None:
        self._delimiter, self._width = layout.delimiter, len(layout.names)
        self.breaks, self._grid = Breaks(layout), Grid(layout) if layout.delimiter == ALIGNED else None
        self._names = [str(field) for field in range(self._width)]
        self._types = [TEXT] * self._width
        self._forms: list[set[Form]] = [set() for _ in layout.names]
        self._mark: str | None = None  # Arrow takes one for all columns
        self._has_points_only = layout.delimiter != ";"

    def learn(self, field: int, tally: Tally, verdict: Verdict) -> None:
        self._has_points_only &= verdict.mark == "."
        forms = self._forms[field]
        forms.update(form for form in tally.forms if form.sort is not Sort.MISSING)
        sorts = {form.sort for form in forms}
        stored = TEXT
        if verdict.kind is Kind.NUMBER and not verdict.doubt and all(verdict.mark in form.bare_with for form in forms):
            if sorts <= {Sort.WHOLE}:
                stored = WHOLE  # so that a later decimal mark is seen, and judged
            elif sorts & FRACTIONS:
                self._mark = self._mark or verdict.mark
                stored = REAL if verdict.mark == self._mark else TEXT
        self._types[field] = stored

    def parse(self, chunk: Chunk, fields: Sequence[int], as_text: bool = False) -> Parsed:
        chunk.check()
        types = {self._names[field]: TEXT if as_text else self._types[field] for field in fields}
        first_try = None if self.breaks.may_be_in(chunk) else self._read(chunk, chunk.data, types)
        if isinstance(first_try, pa.RecordBatch) and _is_line_for_row(chunk, first_try):
            return Parsed(first_try, len(first_try))
        kept, skipped = self.breaks.sift(chunk)
        offsets, line_count = chunk.records.lines[kept], chunk.records.line_count
        if not kept.any():
            return Parsed(None, line_count, skipped=skipped)
        raw = first_try if first_try is not None and kept.all() else self._read(chunk, chunk.only(kept), types)
        if isinstance(raw, Ragged) and self._grid:
            fitted, remarks = zip(
                *(self._grid.fitted(chunk.record(at)) for at in np.flatnonzero(kept).tolist()), strict=True
            )
            lines = zip(offsets.tolist(), remarks, strict=True)
            skipped += [SkippedText("remark", line, text=remark) for line, remark in lines if remark]
            raw = self._read(chunk, b"".join(fitted), types)
        if isinstance(raw, Ragged):
            fault = f"has {raw.fields} field{'s' * (raw.fields != 1)}, but the header has {self._width}."
            advice = "Quote cells that hold the delimiter" if raw.fields > self._width else "The row may be cut short"
            raise BadLine(offsets[raw.record], f"{fault} {advice}, or check --delimiter.")
        return Parsed(raw, line_count, offsets, skipped)

    def _read(self, chunk: Chunk, data: bytes, types: dict[str, pa.DataType]) -> pa.RecordBatch | Ragged:
        if self._grid:
            data = squeezed(data)
        elif chunk.quotes.padded:
            data = quoted_cell(chunk.delimiter).sub(rb'"\2\3', data)
        if len(chunk.quotes.opens) and b"N" in data and b'"NA"' in data:  # R writes a missing cell without quotes
            edge = re.escape(self._delimiter.encode()) + b"\r\n"
            data = re.sub(rb'"NA"(?<![^%s]"NA")(?![^%s])' % (edge, edge), f'"{QUOTED_NA}"'.encode(), data)
        if any(stored is WHOLE for stored in types.values()) and _has_leading_zero(data, chunk.delimiter):
            types = {name: TEXT if stored is WHOLE else stored for name, stored in types.items()}
        if len(types) >= MANY_COLUMNS and (raw := self._read_wide(chunk, data, types)) is not None:
            return raw
        ragged = []

        def note_ragged(row: csv.InvalidRow) -> str:
            ragged.append(Ragged(row.number - 1, row.actual_columns))
            return "error"

        retries = 0
        while True:
            try:
                return self._read_as(data, types, self._names, note_ragged if retries else None)
            except pa.ArrowInvalid as error:
                if ragged:
                    return ragged[0]
                retries += 1
                if retries > MOST_RETRIES + 1:
                    raise
                culprit = re.match(r"In CSV column #([0-9]+)", str(error))
                types = (
                    types | {culprit[1]: TEXT} if culprit and retries <= MOST_RETRIES else dict.fromkeys(types, TEXT)
                )

    def _read_wide(self, chunk: Chunk, data: bytes, types: dict[str, pa.DataType]) -> pa.RecordBatch | None:
        def read_column(cells: bytes, stored: pa.DataType) -> pa.Array:
            return self._read_as(cells, {"": stored}, [""]).column(0)

        if self._has_points_only:  # many columns of a sparse table start with a few zeros, and fractions follow
            types = {name: REAL if stored is WHOLE else stored for name, stored in types.items()}
        try:
            return read_stacked(data, chunk.delimiter, self._width, types, read_column)
        except pa.ArrowInvalid:
            return None

    def _read_as(
        self, data: bytes, types: dict[str, pa.DataType], names: list[str], on_ragged: object = None
    ) -> pa.RecordBatch:
        # A row that is longer than a block fails, and the second try, which notes ragged rows, has a single block.
        block = len(data) + 1 if on_ragged else max(LEAST_BLOCK, BLOCK_PER_COLUMN * len(names))
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
            csv.ParseOptions(
                delimiter=self._delimiter[0],
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=MISSING_NUMBER,
                decimal_point=self._mark or ".",
                check_utf8=False,
            ),
        )
        return table.combine_chunks().to_batches()[0]


def _is_line_for_row(chunk: Chunk, raw: pa.RecordBatch) -> bool:
    """Quickly rules out empty rows, and cells of several lines."""
    maybe_empty = np.ones(len(raw), bool)
    for place in range(raw.num_columns):
        maybe_empty &= _maybe_empty(raw.column(place))
        if not maybe_empty.any():
            break
    else:
        return False
    if not len(chunk.quotes.opens):
        return True
    if CR in chunk.data:
        return chunk.records.line_count == len(raw)
    return bool(np.count_nonzero(np.frombuffer(chunk.data, np.uint8)[:-1] == LF) + 1 == len(raw))


def _maybe_empty(cells: pa.Array) -> NDArray[np.bool_]:
    if cells.type != TEXT:
        return is_null(cells)
    offsets = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
    firsts = np.frombuffer(cells.buffers()[2] or b" ", np.uint8).take(offsets[:-1], mode="clip")
    empty: NDArray[np.bool_] = offsets[1:] == offsets[:-1]
    empty |= (firsts <= SPACE) | (firsts == ord('"'))
    return empty


def _has_leading_zero(data: bytes, delimiter: int) -> bool:
    """Whether a cell may be a code such as 007 or 0x1F, which Arrow would read as a number."""
    text = np.frombuffer(data, np.uint8)
    for start in range(0, len(text), CACHE_BYTES):
        part = text[start : start + CACHE_BYTES + 2]
        before, after = part[:-2], part[2:]
        found = part[1:-1] == ZERO
        found &= after >= ZERO
        if delimiter <= COMMA:  # as are quotes, spaces and line ends, but nothing that is part of a number
            found &= before <= COMMA
        else:
            found &= ((before < COMMA) | (before == delimiter)) & (after != delimiter)
        if found.any():
            return True
    return bool(re.match(rb"0[0-9xX]", data))
