"""Streaming writers leave tiny files and row groups, and each batch costs the engine as much as thousands of rows."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from regcheck.readers.limits import MB

MOST_BYTES = 32 * MB


def coalesced(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Small neighbours joined into batches of up to `rows` rows. A large batch is not copied."""
    run: list[pa.RecordBatch] = []
    count = size = 0
    for batch in batches:
        is_large = 4 * len(batch) > rows
        if run and (is_large or count + len(batch) > rows or size > MOST_BYTES or batch.schema != run[0].schema):
            yield from _joined(run)
            run, count, size = [], 0, 0
        if is_large:
            yield batch
        elif len(batch):
            run.append(batch)
            count += len(batch)
            size += batch.get_total_buffer_size()
    yield from _joined(run)


def _joined(run: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    try:
        return pa.Table.from_batches(run).combine_chunks().to_batches() if len(run) > 1 else run
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # as when dictionaries outgrow the type of their indices
        return run
