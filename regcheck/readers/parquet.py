"""One or many Parquet files as one table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.threads import cores
from regcheck.readers.batches import coalesced
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.stored import is_string
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.kinds.verdicts import MOST_GRADES, Tally, Verdict
from regcheck.readers.limits import LARGEST_KEPT, MB, SMALL_TABLE, batch_rows
from regcheck.readers.pieces import INTERVAL, SLAB_COLUMNS, Piece
from regcheck.readers.source import Source
from regcheck.readers.table import Table

PART_BYTES = 256 * MB  # decoded, unless one row group is larger
TINY_GROUP = 2000  # rows; below this, opening a column costs more than decoding it
HEAD_ROWS = 1000  # of a table in tiny pieces, by which its text is first typed


def open_file(file: File, options: Options) -> Table:
    return TypedTable(Parquet([Piece.of(file, {})]), options)


class Parquet(Source):
    what = "Parquet"

    def __init__(self, pieces: list[Piece], names: Mapping[str, str] | None = None) -> None:
        """`names` gives the table's columns by the names that the files have for them. By default, all as they are."""
        self._pieces = pieces
        self._few: set[str] = set()
        with reading(self.what):
            self.schema = self._stored = _with_durations(_common_schema(pieces), pieces)
        if names is not None:
            held = {field.name: field for field in self._stored}
            self._stored = pa.schema([held.get(name, pa.field(name, pa.null())) for name in names])
            self.schema = pa.schema([field.with_name(names[field.name]) for field in self._stored])
        rows = [piece.rows for piece in pieces]
        size = sum(count * piece.row_bytes for count, piece in zip(rows, pieces, strict=True))
        groups = sum(len(piece.groups) for piece in pieces)
        self.is_small = size < SMALL_TABLE
        self.is_text = groups > 10 and sum(rows) < TINY_GROUP * groups and not self.is_small  # as slow as text, that is
        # Floats that did not compress are decoded about as fast as they are copied, unless the table is wide.
        is_packed = sum(piece.file.size for piece in pieces) < 0.75 * size
        self.costly = self.is_text or (size < LARGEST_KEPT and (is_packed or len(self.schema) > 4 * SLAB_COLUMNS))

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        return coalesced(self._pieced(positions), batch_rows(8 * len(positions)))

    def head(self, positions: Sequence[int]) -> pa.RecordBatch | None:
        return next(coalesced(self._pieced(positions), HEAD_ROWS), None)

    def learn(self, position: int, tally: Tally, verdict: Verdict) -> None:
        is_few = tally.words and len(tally.words) + len(tally.numbers) <= MOST_GRADES
        (self._few.add if is_few else self._few.discard)(self._stored.field(position).name)

    def check_unchanged(self) -> None:
        for piece in self._pieces:
            piece.file.check_unchanged()

    def parts(self) -> list[tuple[Source, int]]:
        parts: list[tuple[Source, int]] = []
        for piece in (piece for whole in self._pieces for piece in whole.split(PART_BYTES) if piece.rows):
            part = copy(self)
            part._pieces = [piece]
            parts.append((part, piece.rows))
        return parts

    def _pieced(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        fields = [self._stored.field(at) for at in positions]
        wanted = pa.schema(fields)
        labels, strings = wanted.names, {field.name for field in fields if is_string(field.type)}
        # Arrow's threads cost more work in all, and the engine keeps two cores busy without them.
        has_idle_cores = cores() > 2
        usable = wanted  # the last schema that needed no change
        for piece in self._pieces:
            if not piece.rows:
                continue
            names = [name for name in labels if name not in piece.partition]
            texts = [name for name in names if name in strings]
            use_threads = has_idle_cores and piece.file.is_local and piece.file.size > SMALL_TABLE
            for raw in piece.decoded(names, texts, self._few, batch_rows(piece.row_bytes), use_threads):
                if raw.schema == usable:
                    yield raw
                    continue
                fitted = pa.RecordBatch.from_arrays([piece.column(raw, field) for field in fields], labels)
                if fitted.schema.names == raw.schema.names and fitted.schema.types == raw.schema.types:
                    usable, fitted = raw.schema, raw
                yield fitted


def _common_schema(pieces: list[Piece]) -> pa.Schema:
    """Every column of every file, and then the partition keys."""
    schema = pieces[0].schema if pieces else pa.schema([])
    if others := [piece.schema for piece in pieces if piece.schema != schema]:
        schemas = [schema, *others]
        try:
            schema = pa.unify_schemas([_plain(own) for own in schemas], promote_options="permissive")
        except pa.ArrowException as error:
            raise RegcheckError(f"the files of the folder do not make one table: {error}") from error
        categories = {field.name: field for own in schemas for field in own if pa.types.is_dictionary(field.type)}
        schema = pa.schema([categories.get(field.name, field) for field in schema], schema.metadata)
    for key in dict.fromkeys(key for piece in pieces for key in piece.partition):
        field, place = pa.field(key, pa.string()), schema.get_field_index(key)
        schema = schema.append(field) if place < 0 else schema.set(place, field)
    return schema


def _plain(schema: pa.Schema) -> pa.Schema:
    """Without the ways to store a column on which writers differ, and which Arrow will not unify."""
    types = (field.type.value_type if pa.types.is_dictionary(field.type) else field.type for field in schema)
    fields = [f.with_type(pa.large_string() if is_string(own) else own) for f, own in zip(schema, types, strict=True)]
    return pa.schema(fields, schema.metadata)


def _with_durations(schema: pa.Schema, pieces: list[Piece]) -> pa.Schema:
    """DuckDB's intervals reach Arrow as bytes, and fastparquet's durations as times of day."""
    for at, field in enumerate(schema):
        if field.type == INTERVAL:
            if field.name in next(piece for piece in pieces if field.name in piece.schema.names).intervals():
                schema = schema.set(at, field.with_type(pa.month_day_nano_interval()))
        elif pa.types.is_time64(field.type):
            columns = (schema.pandas_metadata or {}).get("columns", ())
            if any(own.get("name") == field.name and "timedelta" in str(own.get("numpy_type")) for own in columns):
                schema = schema.set(at, field.with_type(pa.duration(field.type.unit)))
    return schema
