"""Arrow streams and polars frames. A stream may be good for one pass only, so a long one is kept on the disk."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.limits import is_out_of_memory
from regcheck.readers.batches import coalesced
from regcheck.readers.files import File, detail
from regcheck.readers.limits import MB, batch_rows
from regcheck.readers.wide_integers import narrowed

IN_MEMORY = 64 * MB


def is_stream(data: Any) -> bool:
    """pandas has the interface too, and is read without it."""
    return (hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc")) or is_polars(data, "LazyFrame")


def held(data: Any) -> Any:
    """A stream as a table in memory, which can be read again. Anything else as it is."""
    if not is_stream(data):
        return data
    schema, *batches = _batches(data)
    return pa.Table.from_batches(batches, schema)


def drained(data: Any) -> pa.Table | File:
    """All of its rows: as a table if they are few or in memory already, and else as a file in the stream format."""
    is_held = isinstance(data, pa.Table | pa.RecordBatch) or is_polars(data, "DataFrame")
    batches = _batches(data)
    schema, head, size = next(batches), [], 0
    for batch in batches:
        head.append(batch)
        size += batch.get_total_buffer_size()
        if size > IN_MEMORY and not is_held:
            return File.holding(partial(_write, schema, chain(_emptied(head), batches)))
    return pa.Table.from_batches(head, schema)


def _batches(data: Any) -> Iterator[Any]:
    """The schema, and then the batches. What fails here is the caller's query, and no damaged file."""
    try:
        if is_polars(data, "DataFrame") or is_polars(data, "LazyFrame"):
            data = narrowed(data)
        reader = pa.RecordBatchReader.from_stream(data.collect_batches() if is_polars(data, "LazyFrame") else data)
        yield reader.schema
        yield from coalesced(reader, batch_rows(8 * len(reader.schema)))
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise RegcheckError(f"the {type(data).__name__} failed to give its rows ({detail(error)})") from error


def _write(schema: pa.Schema, batches: Iterable[pa.RecordBatch], target: IO[bytes]) -> None:
    with pa.ipc.new_stream(target, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _emptied(batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    while batches:
        yield batches.pop(0)


def is_polars(data: Any, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("polars"), kind, ()))
