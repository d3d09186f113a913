"""Feather, and Arrow's file and stream formats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from regcheck.core.options import Options
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import SMALL_TABLE, batch_rows
from regcheck.readers.source import Source
from regcheck.readers.table import Table


def open_file(path: Path, options: Options) -> Table:
    return TypedTable(Feather(File.at(path)), options)


class Feather(Source):
    what = "Feather or Arrow"

    def __init__(self, file: File) -> None:
        self._file = file
        with reading(self.what), pa.OSFile(str(file.path)) as stream:
            self.schema = self._open(stream, [])[0]
        self.is_small = file.size < SMALL_TABLE // 8  # it may be well compressed
        self.costly = not self.is_small

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        included = {at: place for place, at in enumerate(sorted(positions))}
        # Not a memory map, which would crash the process if the file were cut meanwhile.
        with pa.OSFile(str(self._file.path)) as stream:
            for stored in self._open(stream, list(included))[1]:
                stored.validate(full=True)  # nothing else checks offsets and indices
                raw = stored.select([included[at] for at in positions])
                step = batch_rows(raw.get_total_buffer_size() / max(1, len(raw)))
                yield from (raw.slice(start, step) for start in range(0, len(raw), step))

    def check_unchanged(self) -> None:
        self._file.check_unchanged()

    def _open(self, stream: pa.NativeFile, included: list[int]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        if self._file.start.startswith(b"FEA1"):
            from pyarrow.feather import read_table

            table = read_table(stream, included or None)
            return table.schema, iter(table.to_batches())
        options = pa.ipc.IpcReadOptions(included_fields=included)
        if self._file.start.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(stream, options=options)
            return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        reader = pa.ipc.open_stream(stream, options=options)
        return reader.schema, iter(reader)
