"""The versions of a table that is mended in memory. Each is a new frame of the caller's kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.algebra import Integers
from regcheck.core.classes import record
from regcheck.core.options import Options
from regcheck.core.threads import ordered_map
from regcheck.mending.copying import taken, with_metadata
from regcheck.mending.patching import patched
from regcheck.mending.plan import Done, Edit, Plan
from regcheck.mending.stored import Stored
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.streams import is_polars
from regcheck.readers.table import Batch, Table
from regcheck.readers.wide_integers import as_decimals


@record
class FrameDraft:
    frame: Any  # of pandas, polars or Arrow, or a dict of columns
    table: Table  # the frame as the rules read it, maybe with arrays joined after its columns
    options: Options
    reopen: Callable[[Any, Options], Table]
    is_copy: bool = True  # a frame that needs no mend is not written at all
    is_faithful: bool = True

    def mended(self, plan: Plan, options: Options) -> tuple[FrameDraft, Done]:
        def work(batch: Batch) -> tuple[Batch, Any]:
            return batch, plan.edits(batch)

        done = plan.of_totals()
        found: dict[str, list[Edit]] = defaultdict(list)
        for batch, edits in ordered_map(work, self.table.batches(plan.names) if plan.needs_rows else ()):
            done += edits.done
            for name, own in edits.by_column.items():
                found[name] += [replace(edit, at=edit.at + batch.first_row - 1) for edit in own]
        places = {column.name: at for at, column in enumerate(self.table.columns)}
        frame = self.frame
        for name, own in found.items():
            frame = _with_column(frame, places[name], _joined(own), self.frame, places, self._mark(name))
        frame = without_columns(frame, {places[name] for name in plan.dropped})
        if len(gone := np.concatenate([np.empty(0, np.int64), *(piece[0] for piece in done.rejected)])):
            frame = rows_of(frame, np.delete(np.arange(length(frame)), gone - 1))
        return replace(self, frame=frame, table=self.reopen(frame, options), options=options), done

    def _mark(self, name: str) -> str:
        table = getattr(self.table, "table", self.table)
        return Stored(table).mark(name) if isinstance(table, TypedTable) else "."


def length(frame: Any) -> int:
    return len(next(iter(frame.values()))) if isinstance(frame, Mapping) else len(frame)


def rows_of(frame: Any, at: Integers) -> Any:
    if isinstance(frame, Mapping):
        return {key: rows_of(values, at) for key, values in frame.items()}
    if isinstance(frame, pa.Table):
        return pa.Table.from_arrays([rows_of(column, at) for column in frame.columns], schema=frame.schema)
    if isinstance(frame, pa.Array | pa.ChunkedArray):
        return taken(frame, at)
    if hasattr(frame, "iloc"):
        return frame.take(at)
    return [frame[place] for place in at.tolist()] if isinstance(frame, Sequence) else frame[at]


def without_columns(frame: Any, places: set[int]) -> Any:
    if isinstance(frame, Mapping):
        return {key: values for at, (key, values) in enumerate(frame.items()) if at not in places}
    kept = [at for at in range(frame.shape[1]) if at not in places]
    if isinstance(frame, pa.Table):
        schema = with_metadata([frame.field(at) for at in kept], frame.schema)
        return pa.Table.from_arrays([frame.column(at) for at in kept], schema=schema)
    return frame.take(kept, axis=1) if hasattr(frame, "iloc") else frame[:, kept]


def _joined(edits: Sequence[Edit]) -> list[Edit]:
    """Those of many batches, as one of each kind."""
    kinds = defaultdict(list)
    for edit in edits:
        kinds[edit.numbers is None, edit.texts is None, edit.source].append(edit)
    return [
        replace(
            like[0],
            at=np.concatenate([edit.at for edit in like]),
            numbers=None if no_numbers else np.concatenate([edit.numbers for edit in like]),
            texts=None if no_texts else [text for edit in like for text in edit.texts or ()],
        )
        for (no_numbers, no_texts, _), like in kinds.items()
    ]


def _column(frame: Any, at: int) -> Any:
    if isinstance(frame, Mapping):
        return list(frame.values())[at]
    if isinstance(frame, pa.Table):
        return frame.column(at)
    return frame.iloc[:, at] if hasattr(frame, "iloc") else frame[:, at]


def _with_column(frame: Any, at: int, edits: Sequence[Edit], old: Any, places: Mapping[str, int], mark: str) -> Any:
    new = _edited(_column(old, at), edits, lambda name: _column(old, places[name]), mark)
    if isinstance(frame, Mapping):
        return {**frame, list(frame)[at]: new}
    if isinstance(frame, pa.Table):
        field = frame.field(at).with_type(new.type).with_nullable(frame.field(at).nullable or new.null_count > 0)
        frame = frame.replace_schema_metadata(with_metadata(list(frame.schema.set(at, field)), frame.schema).metadata)
        return frame.set_column(at, field, new)
    if not hasattr(frame, "iloc"):
        return frame.with_columns(new)
    frame = frame.copy(deep=False)
    frame.isetitem(at, new.array if new.dtype != object else new.set_axis(frame.index))
    return frame


def _edited(values: Any, edits: Sequence[Edit], column: Callable[[str], Any], mark: str) -> Any:
    """One column, of the kind that it was."""
    if is_polars(values, "Series") or isinstance(values, pa.Array | pa.ChunkedArray):
        old = _as_arrow(values)
        new = patched(old, edits, lambda name: _as_arrow(column(name)), mark)
        if not is_polars(values, "Series"):
            return new
        series = type(values)(values.name, new)
        return series.cast(values.dtype) if new.type == old.type else series
    from pandas import Series

    from regcheck.mending.series import edited

    series = Series(values)
    for edit in edits:
        series = edited(series, edit, lambda name: Series(column(name)), mark)
    if hasattr(values, "iloc"):
        return series
    if series.dtype.kind in "biu" and series.hasnans:
        series = series.astype(float)
    return series.to_numpy() if isinstance(values, np.ndarray) else series.tolist()


def _as_arrow(values: Any) -> pa.Array:
    values = as_decimals(values) if is_polars(values, "Series") else values
    return pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [values]).combine_chunks()
