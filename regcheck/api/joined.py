"""A table with columns that the caller gave as arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.algebra import Floats
from regcheck.core.errors import RegcheckError
from regcheck.design.levels import Distinct
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.table import Batch, Column, Kind, SkippedText, SummaryRow, Table, settled

Classes = tuple[Any, Any]  # what stands for 0, and for 1


class Joined(Table):
    def __init__(self, table: Table, index: Any = None) -> None:
        """`index` is the table's pandas index, which each added Series must share."""
        self.table, self.header_line = table, table.header_line
        self.costly, self.is_text = table.costly, table.is_text
        self.added: dict[str, Floats] = {}  # each in place of the table's column of its name, if there is one
        self.made_from: dict[str, tuple[str, ...]] = {}  # for those that a model computes, the columns behind them
        self.classes: dict[str, Classes] = {}  # of those that are joined as 0 and 1
        self._index = index

    @property
    def columns(self) -> Sequence[Column]:  # type: ignore[override]
        own = {column.name: column for column in self.table.columns}
        added = [self._column(name, own) for name in self.added if name not in own]
        return [*self.table.columns, *added]

    def _column(self, name: str, own: Mapping[str, Column]) -> Column:
        """What is computed from float32 has its rounding."""
        sources = self.made_from.get(name, ())
        epsilons = [own[source].epsilon for source in sources if source in own]
        return Column(
            name, Kind.NUMBER, max(float(np.finfo(self.added[name].dtype).eps), *epsilons, 0), made_from=sources
        )

    @cached_property
    def rows(self) -> int:
        return sum(len(batch.data) for batch in self.read([])) + len(self.summary_rows())

    def add(
        self,
        option: str,
        values: Any,
        name: str | None = None,
        made_from: tuple[str, ...] = (),
        classes: Classes | None = None,
    ) -> str:
        """Join one number for each row, or one of two classes, and give the new column's name."""
        numbers = as_numbers(option, _coded(values, classes) if classes else values)
        if len(numbers) != self.rows:
            raise RegcheckError(f"{option} has {len(numbers):,} values, but the table has {self.rows:,} rows.")
        if hasattr(values, "iloc"):
            if self._index is not None and not values.index.equals(self._index):
                raise RegcheckError(
                    f"the index of {option} differs from that of the other data, so its values may belong to other "
                    "rows. Match them by label with .reindex(), or by position with .to_numpy()."
                )
            self._index = values.index
        taken = {*self.added, *(column.name for column in self.table.columns)}
        name = name if name and name not in taken else option
        while name in taken:
            name += "_"
        self.added[name] = numbers
        if made_from:
            self.made_from[name] = made_from
        if classes:
            self.classes[name] = classes
        return name

    def read(self, names: Sequence[str]) -> list[Batch]:
        """A whole pass, begun again if it changes a column's kind."""
        return settled(lambda: list(self.batches(names)))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for batch in self.table.batches([name for name in names if name not in self.added]):
            rows = slice(batch.first_row - 1, batch.first_row - 1 + len(batch.data))
            own: Mapping[str, pa.Array] = dict(zip(batch.data.schema.names, batch.data.columns, strict=True))
            arrays = [from_numpy(self.added[name][rows]) if name in self.added else own[name] for name in names]
            yield replace(batch, data=pa.RecordBatch.from_arrays(arrays, names=list(names))) if names else batch

    def summary_rows(self) -> Sequence[SummaryRow]:
        return self.table.summary_rows()

    def skipped_text(self) -> Sequence[SkippedText]:
        return self.table.skipped_text()

    def lines(self, rows: Sequence[int]) -> list[int]:
        return self.table.lines(rows)

    def labels(self, rows: Sequence[int]) -> list[Hashable]:
        return [] if self._index is None else list(self._index[[row - 1 for row in rows]].tolist())


def two_texts(values: Any) -> Classes | None:
    """In the order of a target's levels. None for anything else, and for texts that spell numbers."""
    with suppress(RegcheckError):
        as_numbers("", values)
        return None
    texts = {cell for cell in np.asarray(values, object).flat if isinstance(cell, str)}
    return in_order(*texts) if len(texts) == 2 else None


def in_order(first: str, second: str) -> Classes:
    coding = Distinct.of(from_strings([first, second]), 2).coding()
    return (first, second) if coding and coding.levels[0] == first else (second, first)


def _coded(values: Any, classes: Classes) -> Floats:
    cells = np.asarray(values, object) if isinstance(classes[0], str) else as_numbers("the target", values)
    codes = {classes[0]: 0.0, classes[1]: 1.0}
    return np.array([codes.get(cell, np.nan) for cell in cells.flat]).reshape(cells.shape)


def as_numbers(option: str, values: Any) -> Floats:
    """One column as floats, with NaN where it is missing. float32 stays float32, since its rounding counts."""
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"it holds {array.dtype}")
        if array.dtype == object and hasattr(values, "iloc"):
            array = values.to_numpy(float, na_value=np.nan)
        array = array.astype(np.float32 if array.dtype == np.float32 else float, copy=False)
    except (TypeError, ValueError) as error:
        raise RegcheckError(f"{option} takes a column's name, or numbers: {error}") from None
    if not array.ndim or array.shape[1:] not in ((), (1,)):
        raise RegcheckError(f"{option} takes one number for each row, not an array of shape {array.shape}.")
    return np.ascontiguousarray(array.reshape(-1))
