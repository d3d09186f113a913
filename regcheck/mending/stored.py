"""A table's cells as they are stored, with every column and every row, beside the reading that the rules had."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.readers.arrays import from_numpy, to_numpy
from regcheck.readers.feather import Feather
from regcheck.readers.files import reading
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.parquet import Parquet
from regcheck.readers.table import Batch, Kind, Table
from regcheck.readers.text.delimited import Delimited
from regcheck.readers.text.jsonl import CHUNK_BYTES, NESTED, NUMBER, TEXT, JsonLines


def stored_cells(table: Table) -> Stored:
    if not isinstance(table, TypedTable):
        return Given(table)
    return JsonValues(table) if isinstance(table.source, JsonLines) else Stored(table)


class Stored:
    def __init__(self, table: TypedTable) -> None:
        self.table, self.source, self.kinds = table, table.source, table.kinds
        self.schema: pa.Schema = self.source.schema
        self.places = {column.name: at for at, column in enumerate(table.columns)}
        self.text = self.source if isinstance(self.source, Delimited) else None
        self.delimiter = self.text.layout.delimiter if self.text else None

    @property
    def keeps_types(self) -> bool:
        """Whether Parquet or Feather would hold all that the source says of its cells."""
        return type(self) is Stored and isinstance(self.source, Parquet | Feather)

    def batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each with the number of its first row."""
        row = 1
        with reading(self.source.what):
            for raw in self.source.batches(range(len(self.source.schema))):
                yield row, raw
                row += len(raw)
        self.source.check_unchanged()

    def typed(self, names: Sequence[str], raw: pa.RecordBatch, first_row: int) -> Batch:
        """`raw` holds just these columns, unless there are none."""
        if not names:
            return Batch(raw.select([]), first_row)
        done = self.kinds.convert([self.places[name] for name in names], raw)
        strays = {self.table.columns[at].name: words for at, words in done.strays.items()}
        return Batch(pa.RecordBatch.from_arrays(done.arrays, names=list(names)), first_row, strays)

    def mark(self, name: str) -> str:
        verdict = self.kinds.verdicts.get(self.places[name])
        return verdict.mark if verdict else "."


class Indexed(Stored):
    """pandas saves an index such as 101, 102, … as a note of its range, which is lost with a row or with the note."""

    def __init__(self, table: TypedTable, noted: dict[str, Any]) -> None:
        super().__init__(table)
        self._range = noted["index_columns"][0]
        label = self._range["name"]
        name = str(label) if label is not None and str(label) not in self.places else "__index_level_0__"
        column = {"name": label, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        noted = noted | {"index_columns": [name], "columns": [*noted["columns"], column]}
        metadata = self.schema.metadata | {b"pandas": json.dumps(noted).encode()}
        self.schema = self.schema.append(pa.field(name, pa.int64())).with_metadata(metadata)

    def batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        for row, raw in super().batches():
            labels = self._range["start"] + self._range["step"] * np.arange(row - 1, row - 1 + len(raw))
            yield row, raw.append_column(self.schema.names[-1], from_numpy(labels))


def with_index(stored: Stored, rows: int) -> Stored:
    """With such an index as a column, unless it only counts the rows from 0."""
    match noted := stored.schema.pandas_metadata:
        case {"index_columns": [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]} if (
            (name, start, step) != (None, 0, 1) and len(range(start, stop, step)) == rows and type(stored) is Stored
        ):
            return Indexed(stored.table, noted)
    return stored


class JsonValues(Stored):
    """The reader takes every number for a float, and leaves objects unread. A copy keeps integers and objects."""

    def __init__(self, table: TypedTable) -> None:
        super().__init__(table)
        whole = {at: 0.0 for at, stored in enumerate(self.schema.types) if stored == NUMBER}  # with the largest
        for _, raw in super().batches():
            for at in list(whole):
                sizes = abs(to_numpy(raw.column(at), 0))
                whole[at] = max(whole[at], sizes.max(initial=0))
                if not np.isfinite(whole[at]) or (sizes % 1).any():
                    del whole[at]
        types = {at: pa.int64() if largest < 2.0**63 else TEXT for at, largest in whole.items()}
        types |= {at: TEXT for at, stored in enumerate(self.schema.types) if stored == NESTED}
        self._by_line = [at for at in types if whole.get(at, np.inf) >= 2.0**53]
        self.schema = pa.schema(field.with_type(types.get(at, field.type)) for at, field in enumerate(self.schema))

    def batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        assert isinstance(self.source, JsonLines)
        chunks = self.source.chunks(CHUNK_BYTES)
        lines = (chunk.record(at) for chunk in chunks for at in np.flatnonzero(~chunk.blank_records()).tolist())
        for row, raw in super().batches():
            arrays = raw.columns
            objects = [json.loads(line) for line in islice(lines, len(raw))] if self._by_line else []
            for at in self._by_line:
                field = self.schema.field(at)
                spell = partial(json.dumps, ensure_ascii=False) if field.type == TEXT else int
                values = (each.get(field.name) for each in objects)
                arrays[at] = pa.array([None if value is None else spell(value) for value in values], field.type)
            yield row, pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    def typed(self, names: Sequence[str], raw: pa.RecordBatch, first_row: int) -> Batch:
        as_read = pa.schema(self.source.schema.field(self.places[name]) for name in names)
        arrays = [cells.cast(field.type, safe=False) for cells, field in zip(raw.columns, as_read, strict=True)]
        return super().typed(names, pa.RecordBatch.from_arrays(arrays, schema=as_read) if names else raw, first_row)


class Given(Stored):
    """A plugin's own table, whose typed batches are all that there is."""

    def __init__(self, table: Table) -> None:
        if hidden := [column.name for column in table.columns if column.kind in (Kind.INDEX, Kind.OTHER)]:
            raise RegcheckError(f"its reader does not give the column {hidden[0]}, so a copy would lose it.")
        self._table, self.text, self.delimiter = table, None, None
        self.places = {column.name: at for at, column in enumerate(table.columns)}
        self.schema = next(self.batches())[1].schema

    def batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        return ((batch.first_row, batch.data) for batch in self._table.batches(list(self.places)))

    def typed(self, names: Sequence[str], raw: pa.RecordBatch, first_row: int) -> Batch:
        return Batch(raw if names else raw.select([]), first_row)

    def mark(self, name: str) -> str:
        return "."
