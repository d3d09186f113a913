"""A Parquet file, or a folder of them with hive partitions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.threads import cores
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import File, reading
from regcheck.readers.formats import data_format
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.kinds.verdicts import MOST_GRADES, Tally, Verdict
from regcheck.readers.limits import MB, SMALL_TABLE, batch_rows
from regcheck.readers.source import Source
from regcheck.readers.table import Table

SUFFIXES = (".parquet", ".parq", ".pq", "")  # of the files in a folder; Hive gives them none
PART_BYTES = 256 * MB  # decoded, unless one row group is larger
BUFFER_BYTES = 2**16  # for each column; without it Arrow holds a whole row group
SLAB_COLUMNS = 50
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_file(path: Path, options: Options) -> Table:
    return TypedTable(Parquet(_folder(path) if path.is_dir() else [Piece.of(path, {})]), options)


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file."""

    file: File
    partition: dict[str, str]
    schema: pa.Schema
    groups: range
    group_rows: list[int]
    row_bytes: float
    metadata: pq.FileMetaData | None  # a wide file's footer is slow to parse

    @classmethod
    def of(cls, path: Path, partition: dict[str, str]) -> Piece:
        file = File(path)
        with reading(Parquet.what), pa.OSFile(str(file.path)) as stream:
            parquet = pq.ParquetFile(stream)
            schema, metadata = parquet.schema_arrow, parquet.metadata
            groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
            rows = [group.num_rows for group in groups]
            if sum(rows) != metadata.num_rows:
                raise ValueError("its footer gives two counts of rows")
            row_bytes = max(8 * len(schema), sum(group.total_byte_size for group in groups) / max(1, sum(rows)))
        return cls(file, partition, schema, range(len(groups)), rows, row_bytes, metadata)

    @property
    def rows(self) -> int:
        return sum(self.group_rows[at] for at in self.groups)

    def split(self) -> Iterator[Piece]:
        start, size = 0, 0.0
        for at, rows in enumerate(self.group_rows):
            size += rows * self.row_bytes
            if size >= PART_BYTES or at == len(self.group_rows) - 1:
                yield replace(self, groups=range(start, at + 1), metadata=None)
                start, size = at + 1, 0.0

    def batches(self, fields: list[pa.Field], repetitive: set[str]) -> Iterator[pa.RecordBatch]:
        held = set(self.schema.names) - set(self.partition)
        names = [field.name for field in fields if field.name in held]
        rows, types = 0, [field.type for field in fields]
        with pa.OSFile(str(self.file.path)) as stream:
            parquet = pq.ParquetFile(
                stream,
                metadata=self.metadata,
                read_dictionary=[name for name in names if name in repetitive],
                pre_buffer=False,
                buffer_size=BUFFER_BYTES,
                page_checksum_verification=True,
            )
            for raw in self._decoded(parquet, names):
                rows += len(raw)
                if raw.schema.names != names or raw.schema.types != types:
                    raw = pa.RecordBatch.from_arrays([self._column(raw, f) for f in fields], [f.name for f in fields])
                yield raw
        if rows != self.rows:
            raise ValueError(f"it holds {rows} rows where its footer says {self.rows}")

    def _decoded(self, parquet: pq.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
        # Arrow's threads cost more work in all, and the engine keeps two cores busy without them.
        use_threads = self.file.size > SMALL_TABLE and cores() > 2
        step = batch_rows(self.row_bytes)
        if len(names) <= 4 * SLAB_COLUMNS or max(self.group_rows) * self.row_bytes > 2 * PART_BYTES:
            yield from parquet.iter_batches(step, self.groups, names, use_threads)
            return
        # Each open column holds several pages, which in a wide file come to more than the whole row group.
        for group in self.groups:
            slabs = (names[start : start + SLAB_COLUMNS] for start in range(0, len(names), SLAB_COLUMNS))
            tables = [parquet.read_row_group(group, slab, use_threads=True) for slab in slabs]
            columns = [column for table in tables for column in table.columns]
            yield from pa.Table.from_arrays(
                columns, [name for table in tables for name in table.column_names]
            ).to_batches(step)

    def _column(self, raw: pa.RecordBatch, field: pa.Field) -> pa.Array:
        if field.name in self.partition:
            zeros = from_numpy(np.zeros(len(raw), np.int32))
            return pa.DictionaryArray.from_arrays(zeros, from_strings([self.partition[field.name]]))
        if (place := raw.schema.get_field_index(field.name)) < 0:
            return pa.nulls(len(raw), field.type)
        array = raw.column(place)
        is_usable = array.type == field.type or pa.types.is_dictionary(array.type)
        return array if is_usable else array.cast(field.type, safe=False)


class Parquet(Source):
    what = "Parquet"

    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces
        self._repetitive: set[str] = set()
        self.schema = _common_schema(pieces)
        size = sum(piece.rows * piece.row_bytes for piece in pieces)
        self.is_small = size < SMALL_TABLE
        # Floats that did not compress are decoded about as fast as they are copied, unless the table is wide.
        self.costly = sum(piece.file.size for piece in pieces) < 0.75 * size or len(self.schema) > 4 * SLAB_COLUMNS

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        fields = [self.schema.field(at) for at in positions]
        for piece in self._pieces:
            if piece.rows:
                yield from piece.batches(fields, self._repetitive)

    def learn(self, position: int, tally: Tally, verdict: Verdict) -> None:
        """A few levels are quickest as a dictionary, but one of varied strings would grow with its row group."""
        is_few = tally.words and len(tally.words) + len(tally.numbers) <= MOST_GRADES
        (self._repetitive.add if is_few else self._repetitive.discard)(self.schema.field(position).name)

    def check_unchanged(self) -> None:
        for piece in self._pieces:
            piece.file.check_unchanged()

    def parts(self) -> list[tuple[Source, int]]:
        parts: list[tuple[Source, int]] = []
        for piece in (piece for whole in self._pieces for piece in whole.split() if piece.rows):
            part = copy(self)
            part._pieces = [piece]
            parts.append((part, piece.rows))
        return parts


def _folder(root: Path) -> list[Piece]:
    if (root / "_delta_log").is_dir() or any(root.glob("metadata/*.metadata.json")):
        raise RegcheckError("this Delta or Iceberg table may hold files of deleted rows. Export it as Parquet.")
    paths = []
    with reading("a folder"):
        for folder, folders, names in os.walk(root, onerror=_fail, followlinks=True):
            folders[:] = [name for name in folders if "=" in name or not name.startswith(("_", "."))]
            shown = [Path(folder, name) for name in names if not name.startswith(("_", "."))]
            if not root.suffix and (other := next(filter(_is_other_data, shown), None)):
                raise RegcheckError(f"the folder holds {other.relative_to(root)}, so it is not one Parquet table.")
            paths += [path.relative_to(root) for path in shown if path.suffix.lower() in SUFFIXES]
    if not any(path.suffix or "=" in str(path) for path in paths):
        raise RegcheckError("the folder holds no Parquet files. Name the files to lint.")
    pieces = []
    for path in sorted(paths, key=_natural_order):
        pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
        partition = {unquote(key): "" if value == NULL_PARTITION else unquote(value) for key, value in pairs}
        try:
            piece = Piece.of(root / path, partition)
        except RegcheckError as error:
            raise RegcheckError(f"{path.as_posix()}: {error}") from error
        pieces.append(replace(piece, metadata=None) if len(paths) > 1 else piece)
    return pieces


def _is_other_data(path: Path) -> bool:
    return data_format(path.name) not in (None, "parquet")


def _fail(error: OSError) -> None:
    raise error


def _natural_order(path: Path) -> list[str | int]:
    """So that part.2 comes before part.10, as it was written."""
    return [int(text) if at % 2 else text for at, text in enumerate(re.split("([0-9]+)", path.as_posix()))]


def _common_schema(pieces: list[Piece]) -> pa.Schema:
    """Every column of every file, and then the partition keys."""
    schema = pieces[0].schema
    if any(piece.schema != schema for piece in pieces):
        try:
            schema = pa.unify_schemas(
                [_without_dictionaries(piece.schema) for piece in pieces], promote_options="permissive"
            )
        except pa.ArrowException as error:
            raise RegcheckError(f"the files of the folder do not make one table: {error}") from error
        categories = {f.name: f for piece in pieces for f in piece.schema if pa.types.is_dictionary(f.type)}
        schema = pa.schema([categories.get(field.name, field) for field in schema], schema.metadata)
    for key in dict.fromkeys(key for piece in pieces for key in piece.partition):
        field, place = pa.field(key, pa.string()), schema.get_field_index(key)
        schema = schema.append(field) if place < 0 else schema.set(place, field)
    return schema


def _without_dictionaries(schema: pa.Schema) -> pa.Schema:
    fields = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for field in schema
    ]
    return pa.schema(fields, schema.metadata)
