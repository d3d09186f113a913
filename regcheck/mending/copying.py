"""One pass from the stored cells of any table to a file of another layout."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from regcheck.algebra import Integers
from regcheck.core.errors import RegcheckError
from regcheck.core.threads import ordered_map
from regcheck.mending import writers
from regcheck.mending.patching import as_type, patched, value_type
from regcheck.mending.plan import Done, Plan
from regcheck.mending.retyping import choices, retyped
from regcheck.mending.rounds import Rejected
from regcheck.mending.stored import Stored
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import detail

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
Columns = dict[int, pa.Array]  # by position in the input


class Widened(Exception):
    """Some cells need other types than the file was begun with, so begin it again."""


class Copy:
    def __init__(self, stored: Stored, format: str, dialect: writers.Dialect, used: Collection[str] = ()) -> None:
        """`used` are the columns of the fit."""
        self._stored, self._format, self._dialect = stored, format, dialect
        self._used = {stored.places[name] for name in used}
        self._fields = dict(enumerate(stored.schema))
        self._choices = {at: choices(stored, at) for at in self._fields} if stored.text and format != "csv" else {}
        self._fields |= {at: self._fields[at].with_type(types[0]) for at, types in self._choices.items()}
        if format == "parquet":  # whose writer takes no dictionary of views
            coded = {at: field for at, field in self._fields.items() if pa.types.is_dictionary(field.type)}
            for at, field in coded.items():
                levels = pa.dictionary(field.type.index_type, value_type(field.type), field.type.ordered)
                self._fields[at] = field.with_type(levels)

    def mended(self, file: IO[bytes], plan: Plan) -> Done:
        places = self._stored.places
        for name in plan.dropped:
            del self._fields[places[name]]
        for name in plan.columns("blank", "swap") - plan.dropped:
            self._fields[places[name]] = self._fields[places[name]].with_nullable(True)

        def mend(first_row: int, raw: pa.RecordBatch) -> tuple[Columns, Done]:
            edits = plan.edits(self._stored.typed(plan.names, raw.select([places[n] for n in plan.names]), first_row))
            columns = {at: raw.column(at) for at in self._fields}
            for name, own in edits.by_column.items():
                at, mark = places[name], self._stored.mark(name)
                columns[at] = patched(columns[at], own, lambda other: raw.column(places[other]), mark)
            return columns if edits.kept.all() else _taken(columns, np.flatnonzero(edits.kept)), edits.done

        return sum(self._write(file, mend), plan.nothing_done())

    def rejects(self, file: IO[bytes], rejected: Rejected) -> None:
        """The rows as the input has them, and then their numbers and reasons."""
        width, names, reasons = len(self._fields), self._stored.places, from_strings(rejected.reasons)
        self._fields[width] = pa.field(unused_name("row", names), pa.int64())
        self._fields[width + 1] = pa.field(unused_name("reason", names), pa.string())

        def choose(first_row: int, raw: pa.RecordBatch) -> tuple[Columns, None]:
            part = slice(*np.searchsorted(rejected.rows, [first_row, first_row + len(raw)]))
            more = {width: from_numpy(rejected.rows[part]), width + 1: reasons.take(from_numpy(rejected.places[part]))}
            return _taken(dict(enumerate(raw.columns)), rejected.rows[part] - first_row) | more, None

        self._write(file, choose, is_empty=not len(rejected.rows))

    def _write(
        self, file: IO[bytes], work: Callable[[int, pa.RecordBatch], tuple[Columns, Any]], is_empty: bool = False
    ) -> list[Any]:
        def ready(item: tuple[int, pa.RecordBatch]) -> tuple[Any, Any]:
            columns, result = work(*item)
            is_text = self._format == "csv"
            return writers.lines(columns.values(), self._dialect) if is_text else self._batch(columns, schema), result

        def pieces() -> Iterator[Any]:
            for piece, result in ordered_map(ready, () if is_empty else self._stored.batches()):
                results.append(result)
                yield piece

        while True:
            results: list[Any] = []
            schema = self._schema()
            try:
                if self._format == "csv":
                    header = writers.lines([from_strings([name]) for name in schema.names], self._dialect)
                    writers.write_text(file, chain([header], pieces()), self._dialect.encoding)
                else:
                    write = writers.write_parquet if self._format == "parquet" else writers.write_feather
                    write(file, schema, pieces())
                return results
            except Widened as widened:
                for at, stored in widened.args[0].items():
                    self._fields[at] = self._fields[at].with_type(stored)
                    if at in self._choices:
                        del self._choices[at][: self._choices[at].index(stored)]
                file.seek(0)
                file.truncate()
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, UnicodeError) as error:
                raise RegcheckError(f"its cells cannot be written as {self._format}: {detail(error)}") from error

    def _batch(self, columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
        wider = {}
        for at, field in self._fields.items():
            if at in self._choices:
                columns[at] = retyped(self._stored, at, columns[at], self._choices[at], at in self._used)
            stored = columns[at].type
            if stored != field.type and (at in self._choices or _is_wider(stored, field.type)):
                wider[at] = stored
        if wider:
            raise Widened(wider)
        arrays = [as_type(columns[at], field.type) for at, field in self._fields.items()]
        return pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _schema(self) -> pa.Schema:
        return with_metadata(list(self._fields.values()), self._stored.schema)


def with_metadata(fields: list[pa.Field], old: pa.Schema) -> pa.Schema:
    """What pandas and Spark noted of a column must not outlive its type."""
    metadata, types = dict(old.metadata or {}), {field.name: field.type for field in fields}
    if stale := {field.name for field in old if types.get(field.name) != field.type}:
        metadata.pop(SPARK_SCHEMA, None)
        if noted := old.pandas_metadata:
            noted["columns"] = [each for each in noted["columns"] if each.get("field_name", each["name"]) not in stale]
            metadata[b"pandas"] = json.dumps(noted).encode()
    return pa.schema(fields, metadata or None)


def unused_name(name: str, taken: Collection[object]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name


def _is_wider(stored: pa.DataType, declared: pa.DataType) -> bool:
    """And not only another layout of the same values, as a reader may choose for strings."""
    if pa.types.is_timestamp(stored):
        return bool(value_type(declared) != stored)
    return bool(stored == pa.float64() and value_type(declared) != stored)


def _taken(columns: Columns, at: Integers) -> Columns:
    return {place: taken(array, at) for place, array in columns.items()}


def taken(array: pa.Array, at: Integers) -> pa.Array:
    """The positions are in order. Arrow's kernel lacks views, which polars writes, but any type can be sliced."""
    try:
        return array.take(from_numpy(at))
    except pa.ArrowNotImplementedError:
        runs = np.split(at, np.flatnonzero(np.diff(at) > 1) + 1)
        pieces = [array.slice(run[0], len(run)) for run in runs if len(run)] or [array.slice(0, 0)]
        return pa.concat_arrays([chunk for piece in pieces for chunk in getattr(piece, "chunks", [piece])])
