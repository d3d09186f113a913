"""JSON Lines: one object on each line. Arrow parses the chunks that fit the keys and types seen so far."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.json import ParseOptions, ReadOptions, read_json

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.forms import spelled
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import LARGEST_KEPT, MB, SMALL_TABLE, check_columns
from regcheck.readers.source import Result
from regcheck.readers.table import Table
from regcheck.readers.text import records
from regcheck.readers.text.base import TextSource
from regcheck.readers.text.records import SPACE, BadLine, Chunk, Parsed

CHUNK_BYTES = 4 * MB
SAMPLE_BYTES = 8192
MOST_CELLS = 16_000_000  # of one chunk, where rows that share no keys would make a vast empty table
NULL, BOOLEAN, NUMBER, TEXT = pa.null(), pa.bool_(), pa.float64(), pa.string()
VECTOR, NESTED = pa.list_(NUMBER), pa.struct([])
_TYPES = {type(None): NULL, bool: BOOLEAN, float: NUMBER, str: TEXT, dict: NESTED}


def open_file(file: File, options: Options) -> Table:
    return TypedTable(JsonLines(file, options), options)


class JsonLines(TextSource):
    what = "JSON Lines"

    def __init__(self, file: File, options: Options) -> None:
        self.file, self._encoding, self._mark = file, options.encoding, options.decimal or "."
        self.is_small = not file.is_packed and file.size < SMALL_TABLE
        self.schema = pa.schema([])
        with reading(self.what):
            self._survey(islice(self.chunks(SAMPLE_BYTES), 1))  # which lets Arrow take the first chunk too
            self._kept = self._survey(self.chunks(CHUNK_BYTES))
        if not self.schema.names:
            raise RegcheckError("the file has no rows with keys.")

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        return self.scan(positions, lambda raw: raw)

    def scan(self, positions: Sequence[int], work: Callable[[pa.RecordBatch], Result]) -> Iterator[Result]:
        if self._kept:
            return (work(raw.select(list(positions))) for raw in self._kept)
        parse = partial(self._parse, wanted=pa.schema([self.schema.field(at) for at in positions]))
        return self.parsed(self.chunks(CHUNK_BYTES), parse, work)

    def chunks(self, size: int) -> Iterator[Chunk]:
        return records.chunks(records.utf8_blocks(self.file, self._encoding, size), SPACE, quoting=False)

    def _survey(self, chunks: Iterator[Chunk]) -> list[pa.RecordBatch]:
        """Any line may bring a key, or a word among numbers. Gives the rows, if none did and they are not too many."""
        kept, size, first = list[pa.RecordBatch](), 0, self.schema
        for raw in self.parsed(chunks, self._parse, lambda raw: raw):
            self._widen(raw.schema)
            size += raw.nbytes
            kept = [*kept, raw] if size <= LARGEST_KEPT else []
        return kept if self.schema == first and all(raw.schema == first for raw in kept) else []

    def _widen(self, schema: pa.Schema) -> None:
        if schema != self.schema:
            types = dict(zip(self.schema.names, self.schema.types, strict=True))
            types |= {field.name: _common({field.type, types.get(field.name, NULL)}) for field in schema}
            check_columns(len(types))
            self.schema = pa.schema(types)

    def _parse(self, chunk: Chunk, wanted: pa.Schema | None = None) -> Parsed:
        """Without `wanted`, every key."""
        chunk.check()
        kept = ~chunk.blank_records()
        offsets, line_count = chunk.records.lines[kept], chunk.records.line_count
        if not kept.any():
            return Parsed(None, line_count)
        _check_cells(len(offsets) * len(self.schema))
        are_objects = (np.frombuffer(chunk.data, np.uint8)[chunk.records.starts[kept]] == ord("{")).all()
        raw = self._by_arrow(chunk.data, wanted) if are_objects and self.schema.names else None
        if raw is None or len(raw) != len(offsets):
            lines = chunk.data.splitlines()
            raw = self._by_python([_object(lines[offset], offset) for offset in offsets.tolist()], wanted)
        return Parsed(raw, line_count, offsets)

    def _by_arrow(self, data: bytes, wanted: pa.Schema | None) -> pa.RecordBatch | None:
        parsing = ParseOptions(wanted or self.schema, unexpected_field_behavior="ignore" if wanted else "error")
        try:
            table = read_json(pa.BufferReader(data), ReadOptions(use_threads=False, block_size=len(data) + 1), parsing)
        except pa.ArrowInvalid:
            return None
        return next(iter(table.combine_chunks().to_batches()), None)

    def _by_python(self, objects: list[dict[str, Any]], wanted: pa.Schema | None) -> pa.RecordBatch:
        if not wanted:
            keys = dict.fromkeys(chain.from_iterable(objects))
            if not keys:
                return pa.RecordBatch.from_struct_array(pa.nulls(len(objects), NESTED))
            _check_cells(len(objects) * len(keys))
            wanted = pa.schema({key: _common({_type(each.get(key)) for each in objects}) for key in keys})
        arrays = [self._array([each.get(field.name) for each in objects], field.type) for field in wanted]
        return pa.RecordBatch.from_arrays(arrays, names=wanted.names)

    def _array(self, values: list[Any], stored: pa.DataType) -> pa.Array:
        if stored == TEXT:
            texts = (spelled(value, self._mark) if isinstance(value, float) else value for value in values)
            return from_strings(["" if text is None else str(text) for text in texts])
        if stored == VECTOR:
            return pa.array(values, stored)
        if stored in (BOOLEAN, NUMBER):
            return from_numpy(np.array(values, np.float64), np.array([value is not None for value in values]))
        return pa.nulls(len(values), stored)


def _check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise BadLine(0, "starts rows that share too few keys to make a table.")


def _object(line: bytes, offset: int) -> dict[str, Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise BadLine(offset, f"repeats the key {Counter(key for key, _ in pairs).most_common(1)[0][0]}.")
        return found

    advice = "JSON Lines has one object on each line."
    if line.lstrip().startswith(b"["):
        raise BadLine(offset, f"starts an array. {advice}")
    try:
        value = json.loads(line.decode(), parse_int=float, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise BadLine(offset, f"is not valid JSON at character {error.colno}. {advice}") from None
    except RecursionError:
        raise BadLine(offset, "is nested too deeply.") from None
    if not isinstance(value, dict):
        raise BadLine(offset, f"is not an object. {advice}")
    return value


def _type(value: object) -> pa.DataType:
    if isinstance(value, list):
        return VECTOR if all(item is None or isinstance(item, float) for item in value) else NESTED
    return _TYPES[type(value)]


def _common(types: set[pa.DataType]) -> pa.DataType:
    """Numbers mixed with strings are text, and are then typed like any text."""
    types = types - {NULL}
    if len(types) <= 1:
        return next(iter(types), NULL)
    if types & {VECTOR, NESTED}:
        return NESTED
    return TEXT if TEXT in types else NUMBER
