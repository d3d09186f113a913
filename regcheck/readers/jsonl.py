"""JSON Lines: one object on each line. Arrow parses the chunks that fit the keys and types seen so far."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from regcheck.errors import RegcheckError
from regcheck.options import Options
from regcheck.readers import records
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import File, reading
from regcheck.readers.forms import spelled
from regcheck.readers.limits import MB, SMALL_TABLE, check_columns
from regcheck.readers.records import SPACE, BadLine, Chunk, Parsed
from regcheck.readers.source import Result
from regcheck.readers.table import Table
from regcheck.readers.text import TextSource
from regcheck.readers.typed import TypedTable

CHUNK_BYTES = 4 * MB
SAMPLE_BYTES = 16_384
MOST_CELLS = 16_000_000  # of one chunk, where rows that share no keys would make a vast empty table
NULL, BOOLEAN, NUMBER, TEXT, VECTOR, NESTED = (
    pa.null(),
    pa.bool_(),
    pa.float64(),
    pa.string(),
    pa.list_(pa.float64()),
    pa.struct([]),
)
_TYPES = {type(None): NULL, bool: BOOLEAN, float: NUMBER, str: TEXT, dict: NESTED}


def open_file(path: Path, options: Options) -> Table:
    return TypedTable(JsonLines(File.at(path), options), options)


class JsonLines(TextSource):
    what = "JSON Lines"

    def __init__(self, file: File, options: Options) -> None:
        self.file, self._encoding, self._mark = file, options.encoding, options.decimal or "."
        self.is_small = not file.is_packed and file.size < SMALL_TABLE
        self.schema = pa.schema([])
        with reading(self.what):
            with suppress(RegcheckError):  # a fault is reported in its turn, with its line
                self._widen(next(self.parsed(self._chunks(SAMPLE_BYTES, 1), self._parse, lambda raw: raw.schema), None))
            # Any line may bring a new key, or a word among numbers.
            for schema in self.parsed(self._chunks(CHUNK_BYTES), self._parse, lambda raw: raw.schema):
                self._widen(schema)
        if not self.schema.names:
            raise RegcheckError("the file has no rows with keys.")

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        return self.scan(positions, lambda raw: raw)

    def scan(self, positions: Sequence[int], work: Callable[[pa.RecordBatch], Result]) -> Iterator[Result]:
        parse = partial(self._parse, wanted=pa.schema([self.schema.field(at) for at in positions]))
        return self.parsed(self._chunks(CHUNK_BYTES), parse, work)

    def _chunks(self, size: int, most: int | None = None) -> Iterator[Chunk]:
        return islice(records.chunks(records.utf8_blocks(self.file, self._encoding, size), SPACE, quoting=False), most)

    def _widen(self, schema: pa.Schema | None) -> None:
        if schema is not None and schema != self.schema:
            types = dict(zip(self.schema.names, self.schema.types, strict=True))
            types |= {field.name: _common({field.type, types.get(field.name, NULL)}) for field in schema}
            check_columns(len(types))
            self.schema = pa.schema(types)

    def _parse(self, chunk: Chunk, wanted: pa.Schema | None = None) -> Parsed:
        """Without `wanted`, the columns are those that the chunk has."""
        chunk.check()
        kept = ~chunk.blank_records()
        offsets, line_count = chunk.records.lines[kept], chunk.records.line_count
        if len(offsets) * len(self.schema) > MOST_CELLS:
            raise BadLine(0, "starts rows that share too few keys to make a table.")
        if not kept.any():
            return Parsed(None, line_count)
        with suppress(pa.ArrowInvalid):
            table = (
                pyarrow.json.read_json(
                    pa.BufferReader(chunk.data),
                    pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1),
                    pyarrow.json.ParseOptions(
                        wanted or self.schema, unexpected_field_behavior="ignore" if wanted else "error"
                    ),
                )
                if self.schema.names and _all_start_objects(chunk, kept)
                else ()
            )
            if len(table) == len(offsets):
                return Parsed(table.combine_chunks().to_batches()[0], line_count, offsets)
        lines = chunk.data.splitlines()
        objects = [_object(lines[offset], offset) for offset in offsets.tolist()]
        keys = wanted.names if wanted else list(dict.fromkeys(chain.from_iterable(objects)))
        if len(keys) * len(objects) > MOST_CELLS:
            raise BadLine(0, "starts rows that share too few keys to make a table.")
        arrays = []
        for key in keys:
            values = [each.get(key) for each in objects]
            stored = wanted.field(key).type if wanted else _common({_type(value) for value in values})
            arrays.append(self._array(values, stored) if wanted else pa.nulls(len(values), stored))
        raw = (
            pa.RecordBatch.from_arrays(arrays, names=keys)
            if keys
            else pa.RecordBatch.from_arrays([pa.nulls(len(objects))], names=[""]).select([])
        )
        return Parsed(raw, line_count, offsets)

    def _array(self, values: list[Any], stored: pa.DataType) -> pa.Array:
        if stored == TEXT:
            texts = (spelled(value, self._mark) if isinstance(value, float) else value for value in values)
            return from_strings(["" if text is None else str(text) for text in texts])
        if stored == VECTOR:
            return pa.array([value if isinstance(value, list) else None for value in values], stored)
        if stored in (BOOLEAN, NUMBER):
            return from_numpy(np.array(values, np.float64), np.array([value is not None for value in values]))
        return pa.nulls(len(values), stored)


def _all_start_objects(chunk: Chunk, kept: Any) -> bool:
    return bool((np.frombuffer(chunk.data, np.uint8)[chunk.records.starts[kept]] == ord("{")).all())


def _object(line: bytes, offset: int) -> dict[str, Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            keys = [key for key, _ in pairs]
            repeated = next(key for key, first in zip(keys, [*found, None], strict=False) if key != first)
            raise BadLine(offset, f"has the key {repeated} twice.")
        return found

    try:
        value = json.loads(line.decode(), parse_int=float, object_pairs_hook=unique)
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadLine(offset, f"is not valid JSON: {getattr(error, 'msg', 'it is nested too deeply')}.") from None
    if not isinstance(value, dict):
        raise BadLine(offset, "is not a JSON object. JSON Lines has one object on each line.")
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
