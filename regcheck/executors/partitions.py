"""A Dask DataFrame as a table. Its text is typed by all of its cells, as a pandas frame's is, but on the workers."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.states import merged
from regcheck.executors.cluster import branches
from regcheck.executors.dispatch import Dispatcher, Task, call, shared
from regcheck.readers.kinds import stored, totals
from regcheck.readers.kinds.columns import Columns, tally_text
from regcheck.readers.kinds.verdicts import Tally
from regcheck.readers.memory import InMemory, column_name, stored_column
from regcheck.readers.table import Batch, Column, Kind, SummaryRow, Table


@dataclass(frozen=True)
class Partition:
    """The rows of one partition that count, and how to read them."""

    size: int  # of the whole partition
    first_row: int
    kept: range  # positions: all but the totals rows

    def batches(self, names: Sequence[str], typing: tuple[Columns, pa.Schema], frame: Any) -> Iterator[Batch]:
        columns, schema = typing
        known = {column.name: at for at, column in enumerate(columns.described)}
        positions, row = [known[name] for name in names], self.first_row + self.kept.start
        for at in positions:
            if at in columns.verdicts and (doubt := columns.verdicts[at].doubt):
                raise RegcheckError(f"the column {columns.described[at].name} {doubt}")
        for raw in self.stored(frame, schema, positions):
            done = columns.convert(positions, raw)
            strays = {columns.described[at].name: words for at, words in done.strays.items()}
            yield Batch(pa.RecordBatch.from_arrays(done.arrays, names=list(names)), row, strays)
            row += len(raw)

    def stored(self, frame: Any, schema: pa.Schema, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """In the types that all partitions share."""
        if len(frame) != self.size:
            raise RegcheckError("the Dask frame gives other rows each time it is computed. Call persist() on it.")
        source = _source(frame.iloc[self.kept.start : self.kept.stop, list(positions)])
        for raw in source.batches(range(len(positions))):
            arrays = [
                array if pa.types.is_dictionary(array.type) else array.cast(schema.field(at).type, safe=False)
                for at, array in zip(positions, raw.columns, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(arrays, raw.schema.names)


class FrameTable(Table):
    def __init__(self, frame: Any, options: Options, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        frames = frame.to_delayed()
        sizes, schemas, tallies, vectors = self._merged([call(_survey, part) for part in frames])
        if not schemas:
            raise RegcheckError("the table has no rows of data")
        starts = accumulate(sizes, initial=1)
        self._pieces = [
            (Partition(size, start, range(size)), part)
            for size, start, part in zip(sizes, starts, frames, strict=False)
            if size
        ]
        self._schema = _common(schemas)
        self._columns = Columns(_source_of(self._schema), options)
        self.columns = self._columns.described
        self._columns.adopt({at: tally for at, tally in tallies.items() if at in self._columns.unsettled})
        self._columns.unsettled.clear()
        for at in self._columns.of_kind(Kind.VECTOR):
            self._columns.described[at] = _measured(self.columns[at], vectors.get(at, []))
        self._summaries = self._find_totals(sum(sizes))
        if self._summaries:
            self._leave_out({summary.row for summary in self._summaries})

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        raise RegcheckError("the rows of a Dask frame stay on the workers, so a check must read them with a scan.")

    def partitions(self) -> list[tuple[Partition, Task, Task]]:
        typing = shared((self._columns, self._schema))
        return [(partition, typing, frame) for partition, frame in self._pieces]

    def summary_rows(self) -> Sequence[SummaryRow]:
        return self._summaries

    def labels(self, rows: Sequence[int]) -> list[Hashable]:
        starts = [partition.first_row for partition, _ in self._pieces]
        wanted: dict[int, list[int]] = {}
        for row in rows:
            wanted.setdefault(bisect_right(starts, row) - 1, []).append(row)
        found = self._merged([call(_labels, set(own), *self._pieces[at]) for at, own in wanted.items()])
        return [found[row] for row in rows]

    def _merged(self, tasks: Sequence[Task]) -> Any:
        return merged(self._dispatcher.results(branches(tasks)))

    def _over_all(self, function: Callable[..., Any], *arguments: Any) -> Any:
        work = shared(partial(function, self._schema, *arguments))
        return self._merged([call(work, *piece) for piece in self._pieces])

    def _find_totals(self, rows: int) -> list[SummaryRow]:
        """Only rows that look the part cost a pass."""
        columns = self._columns
        if not columns.of_kind(Kind.NUMBER):
            return []
        positions = columns.of_kind(Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.INDEX)
        ends, tail = totals.Ends(columns, positions), totals.NEIGHBOURS + totals.BOTTOM
        edges = [(self._pieces[0], slice(totals.TOP)), *((piece, slice(-tail, None)) for piece in self._pieces[-2:])]
        tasks = [
            call(_stored, self._schema, positions, replace(partition, kept=partition.kept[edge]), frame)
            for (partition, frame), edge in edges
        ]
        for raw in self._merged(tasks):
            ends.add(raw)
        if not ends.are_suspect(rows):
            return []
        return totals.among(columns, positions, *self._over_all(_add_up, columns, positions, rows))

    def _leave_out(self, rows: set[int]) -> None:
        for at, (partition, frame) in enumerate(self._pieces):
            kept = partition.kept
            while kept and partition.first_row + kept[0] in rows:
                kept = kept[1:]
            while kept and partition.first_row + kept[-1] in rows:
                kept = kept[:-1]
            self._pieces[at] = replace(partition, kept=kept), frame
        # Their labels may have made a column text.
        if text := [at for at in self._columns.tallies if self.columns[at].kind is Kind.TEXT]:
            self._columns.adopt(self._over_all(_tally, text))


def _source(frame: Any) -> InMemory:
    return InMemory([(column_name(key), stored_column(values)) for key, values in frame.items()])


def _source_of(schema: pa.Schema) -> InMemory:
    return InMemory([(field.name, pa.chunked_array([], field.type)) for field in schema])


def _survey(frame: Any) -> tuple[list[int], dict[tuple[Any, ...], None], dict[int, Tally], dict[int, list[Column]]]:
    """A partition's size and fields, what its text holds, and the lengths of its lists."""
    source = _source(frame)
    fields = tuple(source.schema)
    text = [at for at, field in enumerate(fields) if stored.is_string(field.type)]
    tallies = merged(tally_text(text, raw) for raw in source.batches(text)) if text else None
    vectors = {
        at: list({stored.measured(column, raw.column(0)) for raw in source.batches([at])})
        for at, column in enumerate(stored.describe_field(field.name, field) for field in fields)
        if column.kind is Kind.VECTOR
    }
    return [len(frame)], {fields: None} if len(frame) else {}, tallies or {}, vectors


def _common(schemas: Iterable[Sequence[pa.Field]]) -> pa.Schema:
    fields = []
    for versions in zip(*schemas, strict=True):
        try:
            fields += pa.unify_schemas([pa.schema([field]) for field in versions], promote_options="permissive")
        except pa.ArrowException:
            types = " and ".join(dict.fromkeys(str(field.type) for field in versions))
            raise RegcheckError(
                f"the partitions hold {versions[0].name} as {types}. Give it one type with astype()."
            ) from None
    return pa.schema(fields)


def _measured(column: Column, found: Sequence[Column]) -> Column:
    if left_out := [other for other in found if other.kind is not Kind.VECTOR]:
        return stored.left_out(column.name, left_out[0].stored_as)
    sizes = {other.size for other in found} - {0}
    if len(sizes) != 1:
        return stored.left_out(column.name, stored.UNEVEN_LISTS if sizes else "empty lists")
    return replace(column, size=sizes.pop())


def _labels(rows: set[int], partition: Partition, frame: Any) -> dict[int, Hashable]:
    return dict(zip(rows, frame.index[[row - partition.first_row for row in rows]].tolist(), strict=True))


def _stored(schema: pa.Schema, positions: list[int], partition: Partition, frame: Any) -> list[pa.RecordBatch]:
    return list(partition.stored(frame, schema, positions))


def _tally(schema: pa.Schema, positions: list[int], partition: Partition, frame: Any) -> Any:
    return merged(tally_text(positions, raw) for raw in partition.stored(frame, schema, positions))


def _add_up(
    schema: pa.Schema, columns: Columns, positions: list[int], rows: int, partition: Partition, frame: Any
) -> tuple[list[totals.Sums], list[totals.EndRow]]:
    return totals.add_up(columns, positions, partition.stored(frame, schema, positions), rows, partition.first_row)
