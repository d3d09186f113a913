"""Some row groups of one Parquet file, and how to decode them in bounded memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from regcheck.core.classes import record
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import File, reading
from regcheck.readers.limits import MB, batch_rows
from regcheck.readers.wide_integers import is_too_wide, narrowed_file

BUFFER_BYTES = 2**16  # for each column; without it Arrow holds a whole row group
SLAB_COLUMNS = 50
SLAB_BATCHES = 16  # the most that a row group may hold to be decoded whole
LONG_TEXT = 1024  # bytes; a full batch of these is as large as any batch should be
LARGEST_DICTIONARY = 32 * MB
INTERVAL = pa.binary(12)  # how Arrow leaves Parquet's months, days and milliseconds


@record
class Piece:
    file: File
    partition: dict[str, str]
    schema: pa.Schema
    groups: range
    group_rows: list[int]
    row_bytes: float
    metadata: pq.FileMetaData | None  # a footer is slow to parse, and large to keep
    deleted: NDArray[np.intp] | None = None  # rows of the file that are none of the table's, in order

    @classmethod
    def of(cls, file: File, partition: dict[str, str]) -> Piece:
        with reading("Parquet"), file.for_arrow() as stream:
            try:
                parquet = _opened(stream)
            except pa.ArrowNotImplementedError as error:
                if not is_too_wide(error):
                    raise
                return cls.of(narrowed_file(file, "parquet"), partition)
            schema, metadata = parquet.schema_arrow, parquet.metadata
            groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
            rows = [group.num_rows for group in groups]
            if sum(rows) != metadata.num_rows:
                raise ValueError("its footer gives two counts of rows")
            row_bytes = max(8 * len(schema), sum(group.total_byte_size for group in groups) / max(1, sum(rows)))
        return cls(file, partition, schema, range(len(groups)), rows, row_bytes, metadata)

    @property
    def rows(self) -> int:
        start, stop = self._span
        return stop - start - len(self._deleted(start, stop))

    def split(self, most_bytes: int) -> Iterator[Piece]:
        start, size = 0, 0.0
        for at, rows in enumerate(self.group_rows):
            size += rows * self.row_bytes
            if size >= most_bytes or at == len(self.group_rows) - 1:
                yield replace(self, groups=range(start, at + 1), metadata=None)
                start, size = at + 1, 0.0

    def intervals(self) -> set[str]:
        """The columns that hold them. Arrow's schema calls them bytes."""
        with self.file.for_arrow() as stream:
            return {leaf.path for leaf in _opened(stream, self.metadata).schema if leaf.converted_type == "INTERVAL"}

    def decoded(
        self, names: list[str], texts: list[str], few: Collection[str], step: int, use_threads: bool
    ) -> Iterator[pa.RecordBatch]:
        """Those of the named columns that the file holds. `texts` are strings, and `few` have few levels."""
        row, stop = self._span
        with self.file.for_arrow() as stream:
            metadata, coded = self.metadata, list[str]()
            if texts:
                metadata = metadata or _opened(stream).metadata
                coded, step = self._plan_text(stream, metadata, texts, few, step)
            for raw in self._read(_opened(stream, metadata, coded), names, step, use_threads):
                deleted, row = self._deleted(row, row + len(raw)), row + len(raw)
                yield _without(raw, deleted) if len(deleted) else raw
        if row != stop:
            raise ValueError("it holds more or fewer rows than its footer says")

    def column(self, raw: pa.RecordBatch, field: pa.Field) -> pa.Array:
        """As the whole table has it."""
        if field.name in self.partition:
            zeros = from_numpy(np.zeros(len(raw), np.int32))
            return pa.DictionaryArray.from_arrays(zeros, from_strings([self.partition[field.name]]), safe=False)
        if (place := raw.schema.get_field_index(field.name)) < 0:
            return pa.nulls(len(raw), field.type)
        array = raw.column(place)
        if array.type == field.type or pa.types.is_dictionary(array.type):
            return array
        if pa.types.is_interval(field.type) and array.type == INTERVAL:
            return _as_intervals(array)
        if pa.types.is_duration(field.type) and pa.types.is_time64(array.type):
            return array.view(field.type)
        return array.cast(field.type, safe=False)

    @property
    def _span(self) -> tuple[int, int]:
        return sum(self.group_rows[: self.groups.start]), sum(self.group_rows[: self.groups.stop])

    def _deleted(self, start: int, stop: int) -> Collection[int]:
        """By their positions in this span of the file's rows."""
        if self.deleted is None:
            return ()
        return self.deleted[slice(*np.searchsorted(self.deleted, [start, stop]))] - start

    def _read(self, parquet: pq.ParquetFile, names: list[str], step: int, threads: bool) -> Iterator[pa.RecordBatch]:
        if len(names) <= 4 * SLAB_COLUMNS or max(self.group_rows) > SLAB_BATCHES * step:
            yield from parquet.iter_batches(step, self.groups, names, threads)
            return
        # Each open column holds several pages, which in a wide file come to more than the whole row group.
        for group in self.groups:
            slabs = (names[start : start + SLAB_COLUMNS] for start in range(0, len(names), SLAB_COLUMNS))
            tables = [parquet.read_row_group(group, slab, use_threads=self.file.is_local) for slab in slabs]
            columns = [column for table in tables for column in table.columns]
            labels = [name for table in tables for name in table.column_names]
            yield from pa.Table.from_arrays(columns, labels).to_batches(step)

    def _plan_text(
        self, stream: pa.NativeFile, metadata: pq.FileMetaData, texts: list[str], few: Collection[str], step: int
    ) -> tuple[list[str], int]:
        """The columns to read as dictionaries, and the rows in a batch.

        A file stores a repeated text once, and a batch of strings would hold every copy. But each batch of a
        dictionary holds all the texts of its row group so far, which is slow where they vary.
        """
        is_flat = metadata.num_columns == len(self.schema)
        leaves = self.schema.names if is_flat else [leaf.path for leaf in metadata.schema]
        coded, longest_in_all = [], 0
        for name in filter(leaves.__contains__, texts):
            chunks = {group: metadata.row_group(group).column(leaves.index(name)) for group in self.groups}
            encodings = {group: " ".join(chunk.encodings) for group, chunk in chunks.items()}
            # Arrow cannot read the delta encodings as a dictionary.
            codable = [group for group, used in encodings.items() if "DICTIONARY" in used and "DELTA" not in used]
            can_code = codable and not any("DELTA" in used for used in encodings.values())
            if can_code and (name in few or max(self.group_rows) <= step):
                coded.append(name)
                continue
            sizes = {group: chunk.total_uncompressed_size for group, chunk in chunks.items()}
            parquet = _opened(stream, metadata, [name])
            longest = max((_longest(parquet, group, name) for group in codable if sizes[group] > LONG_TEXT), default=0)
            if longest > LONG_TEXT and can_code and max(sizes.values()) <= LARGEST_DICTIONARY:
                coded.append(name)
            else:
                longest_in_all += longest
        return coded, min(step, batch_rows(longest_in_all))


def _opened(stream: pa.NativeFile, metadata: pq.FileMetaData = None, coded: list[str] | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(
        stream,
        metadata=metadata,
        read_dictionary=coded or None,
        pre_buffer=False,
        buffer_size=BUFFER_BYTES,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # nanoseconds would wrap in silence outside the years 1677 to 2262
    )


def _longest(parquet: pq.ParquetFile, group: int, name: str) -> int:
    """The bytes of the longest text in a row group's dictionary, all of which comes with the first row."""
    for first in parquet.iter_batches(1, [group], [name], use_threads=False):
        from pyarrow.compute import binary_length, max

        return int(max(binary_length(first.column(0).dictionary.cast(pa.large_string()))).as_py() or 0)
    return 0


def _without(raw: pa.RecordBatch, positions: Collection[int]) -> pa.RecordBatch:
    kept = np.ones(len(raw), bool)
    kept[np.asarray(positions)] = False
    return raw.filter(from_numpy(kept)) if raw.num_columns else raw.slice(len(positions))


def _as_intervals(array: pa.Array) -> pa.Array:
    stored = np.frombuffer(array.buffers()[1], "<u4", 3 * (array.offset + len(array))).reshape(-1, 3)
    parts = np.rec.fromarrays([stored[:, 0], stored[:, 1], stored[:, 2] * np.int64(10**6)], formats="i4,i4,i8")
    buffers = [array.buffers()[0], pa.py_buffer(parts.tobytes())]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(array), buffers, offset=array.offset)
