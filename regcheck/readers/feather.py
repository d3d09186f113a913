"""Feather, and Arrow's file and stream formats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from regcheck.core.options import Options
from regcheck.readers.batches import coalesced
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import LARGEST_KEPT, SMALL_TABLE, batch_rows
from regcheck.readers.source import Source
from regcheck.readers.table import Table
from regcheck.readers.wide_integers import is_too_wide, narrowed_file


def open_file(file: File, options: Options) -> Table:
    return TypedTable(Feather(file), options)


class Feather(Source):
    what = "Feather or Arrow"

    def __init__(self, file: File) -> None:
        self._file = file
        with reading(self.what):
            try:
                self.schema = self._schema()
            except pa.ArrowNotImplementedError as error:
                if not is_too_wide(error):
                    raise
                self._file = narrowed_file(file, "ipc" if file.start.startswith(b"ARROW1") else "ipc_stream")
                self.schema = self._schema()
        self.is_small = file.size < SMALL_TABLE // 8  # it may be well compressed
        self.costly = not self.is_small and file.size < LARGEST_KEPT

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        for raw in coalesced(self._stored(positions), batch_rows(8 * len(positions))):
            step = batch_rows(raw.get_total_buffer_size() / max(1, len(raw)))
            yield from (raw.slice(start, step) for start in range(0, len(raw), step))

    def check_unchanged(self) -> None:
        self._file.check_unchanged()

    def _schema(self) -> pa.Schema:
        with self._file.for_arrow() as stream:
            return self._open(stream, [])[0]

    def _stored(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        included = {at: place for place, at in enumerate(sorted(positions))}
        with self._file.for_arrow() as stream:
            for stored in self._open(stream, list(included))[1]:
                stored.validate(full=True)  # nothing else checks offsets and indices
                yield stored.select([included[at] for at in positions])

    def _open(self, stream: pa.NativeFile, included: list[int]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        if self._file.start.startswith(b"FEA1"):
            from pyarrow.feather import read_table

            table = read_table(stream, included or None)
            return table.schema, iter(table.to_batches())
        options = pa.ipc.IpcReadOptions(included_fields=included, use_threads=self._file.is_local)
        if self._file.start.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(stream, options=options)
            return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        reader = pa.ipc.open_stream(stream, options=options)
        return reader.schema, iter(reader)
