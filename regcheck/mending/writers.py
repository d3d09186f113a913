"""Batches → Parquet, Feather or delimited text."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regcheck.algebra import Mask
from regcheck.mending.patching import as_days, decoded, with_levels
from regcheck.mending.retyping import as_written, holds
from regcheck.readers.arrays import from_numpy, from_strings, to_numpy
from regcheck.readers.kinds.stored import is_string
from regcheck.readers.limits import MB

GROUP_BYTES = 32 * MB  # of a row group, decoded
GLANCE = 8192  # rows that show whether a column repeats itself


class Dialect(NamedTuple):
    delimiter: str = ","
    encoding: str | None = None
    mark: str = "."
    level_na: str = "NA"  # how the input's cells spell an NA that is a level, and so must stand in quotes


def write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    groups = _ahead(_row_groups(batches))
    group: list[pa.RecordBatch] = next(groups, [])
    coded = [name for at, name in enumerate(schema.names) if not (group and _are_measurements(group[0].column(at)))]
    with pq.ParquetWriter(file, schema, use_dictionary=coded) as writer:
        while group:
            writer.write_table(pa.Table.from_batches(group, schema))
            group = next(groups, [])


def write_feather(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """The format lets a dictionary grow from batch to batch, but not change."""
    known: dict[int, pa.Array] = {}
    options = pa.ipc.IpcWriteOptions(compression="lz4", emit_dictionary_deltas=True)
    with pa.ipc.new_file(file, schema, options=options) as writer:
        for batch in _ahead(iter(batches)):
            arrays = batch.columns
            for at, array in enumerate(arrays):
                if pa.types.is_dictionary(array.type) and known.setdefault(at, array.dictionary) != array.dictionary:
                    known[at], places = with_levels(known[at], array.dictionary)
                    indices = places.cast(array.type.index_type).take(array.indices)
                    arrays[at] = pa.DictionaryArray.from_arrays(indices, known[at], ordered=array.type.ordered)
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))


def write_text(file: IO[bytes], pieces: Iterable[bytes], encoding: str | None) -> None:
    """The pieces are UTF-8, and whole lines."""
    if encoding and not is_utf8(encoding):
        pieces = codecs.iterencode((piece.decode() for piece in pieces), encoding)
    for piece in pieces:
        file.write(piece)


def is_utf8(encoding: str | None) -> bool:
    return not encoding or codecs.lookup(encoding).name == "utf-8"


def lines(arrays: Iterable[pa.Array], dialect: Dialect) -> bytes:
    delimiter, end, nothing = from_strings([dialect.delimiter, "\n", ""])
    cells = [_cells(decoded(array), dialect) for array in arrays]
    rows = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
    return joined(pc.binary_join_element_wise(rows, nothing, end))


def quoted(cells: pa.Array, delimiter: str, anyway: Mask | None = None) -> pa.Array:
    """Those that need it."""
    if not holds(cells, delimiter, '"', "\r", "\n") and (anyway is None or not anyway.any()):
        return cells
    quote, nothing = from_strings(['"', ""])
    wrapped = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, nothing)
    needs = pc.match_substring_regex(cells, f'["\r\n\\x{ord(delimiter):02x}]')
    return pc.if_else(needs if anyway is None else pc.or_(needs, from_numpy(anyway)), wrapped, cells)


def joined(texts: pa.Array) -> bytes:
    if not len(texts):
        return b""
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
    return bytes(texts.buffers()[2][offsets[0] : offsets[-1]]) if offsets[-1] else b""


def _are_measurements(cells: pa.Array) -> bool:
    """Floats that hardly repeat. The writer would build a dictionary of them in each row group, only to give it up."""
    head = cells[:GLANCE]
    return bool(cells.type in (pa.float32(), pa.float64()) and len(head.unique()) > 0.95 * len(head))


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        group.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= GROUP_BYTES:
            yield group
            group, size = [], 0
    yield from filter(None, [group])


def _ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each is read on another thread while the one before it is written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _cells(array: pa.Array, dialect: Dialect) -> pa.Array:
    if not is_string(array.type):
        return quoted(_as_text(array, dialect.mark), dialect.delimiter)
    texts, is_level = array.cast(pa.string()), None
    if holds(texts, dialect.level_na):
        is_level = to_numpy(pc.is_in(texts, value_set=from_strings([dialect.level_na])))
    return quoted(as_written(texts), dialect.delimiter, is_level)


def _as_text(array: pa.Array, mark: str) -> pa.Array:
    if pa.types.is_duration(array.type) or pa.types.is_interval(array.type):  # ticks would not show their unit
        array = as_days(array)
    if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
        texts = (array.cast(pa.float32()) if array.type == pa.float16() else array).cast(pa.string())
        return texts if mark == "." else pc.replace_substring(texts, ".", mark)
    if pa.types.is_nested(array.type) or "binary" in str(array.type):
        return from_strings(list(_spelled_out(array)))
    return array.cast(pa.string())


def _spelled_out(array: pa.Array) -> Iterator[str]:
    """Bytes in hexadecimal, and lists, structs and maps as JSON."""
    import json

    def word(value: object) -> str:
        return value.hex() if isinstance(value, bytes) else str(value)

    for cell in array.to_pylist():
        is_bytes = isinstance(cell, bytes)
        yield "" if cell is None else word(cell) if is_bytes else json.dumps(cell, default=word, ensure_ascii=False)
