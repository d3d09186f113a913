"""DataFrames, NumPy arrays, dicts of columns and Arrow streams. The caller's data is never changed."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.arrays import from_numpy, from_strings, record_batch
from regcheck.readers.feather import Feather
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import SMALL_TABLE, batch_rows
from regcheck.readers.source import Source
from regcheck.readers.streams import drained, is_stream
from regcheck.readers.table import Column, Table


def open_data(data: Any, options: Options) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return frame_table(data, options)
    with reading(InMemory.what):
        if isinstance(data, np.ndarray):
            source = InMemory(_array_columns(data))
        elif isinstance(data, Mapping):
            source = InMemory([(column_name(key), stored_column(values)) for key, values in data.items()])
        elif is_stream(data):
            table = drained(data)
            if isinstance(table, File):
                return TypedTable(Feather(table), options)
            source = InMemory(list(zip(table.column_names, table.columns, strict=True)), metadata=table.schema.metadata)
        else:
            raise RegcheckError(
                f"a {type(data).__name__} is not a table. "
                "Give a path, a DataFrame, a 2-D array, a dict of columns or an Arrow stream."
            )
    return TypedTable(source, options)


def frame_table(frame: Any, options: Options, columns: Sequence[Column] | None = None, first_row: int = 1) -> Table:
    """A pandas DataFrame; with `columns`, the partition of a larger one that starts at `first_row`."""
    with reading(InMemory.what):
        source = InMemory([(column_name(key), stored_column(values)) for key, values in frame.items()], frame.index)
    return TypedTable(source, options, columns, first_row)


class InMemory(Source):
    """Each column is a NumPy array of plain numbers, or a chunked Arrow array."""

    what = "a table"

    def __init__(self, columns: list[tuple[str, Any]], index: Any = None, metadata: Any = None) -> None:
        self._columns, self._index = [values for _, values in columns], index
        self._rows = len(self._columns[0]) if columns else 0
        for name, values in columns:
            if len(values) != self._rows:
                raise RegcheckError(f"{name} has {len(values):,} values, but {columns[0][0]} has {self._rows:,}.")
        types = [pa.from_numpy_dtype(v.dtype) if isinstance(v, np.ndarray) else v.type for v in self._columns]
        self.schema = pa.schema(zip((name for name, _ in columns), types, strict=True), metadata)
        self.is_small = 8 * self._rows * len(columns) < SMALL_TABLE
        self.costly = any(not isinstance(v, np.ndarray) or not v.flags.c_contiguous for v in self._columns)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        columns = [self._columns[at] for at in positions]
        step = batch_rows(sum(max(8, values.nbytes / max(1, self._rows)) for values in columns))
        for start in range(0, self._rows, step):
            yield record_batch([_as_array(values[start : start + step]) for values in columns])

    def labels(self, rows: Sequence[int]) -> list[Hashable]:
        return [] if self._index is None else list(self._index[[row - 1 for row in rows]].tolist())


def stored_column(values: Any) -> Any:
    """Any sequence of cells, as `InMemory` holds it."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and not np.ma.isMaskedArray(values):
        array = np.asarray(values)
        if dtype.kind in "biuf" and array.ndim == 1:
            return array.astype(np.float64 if dtype.itemsize > 8 else dtype.newbyteorder("="), copy=False)
        if dtype.kind in "biuf" and array.ndim == 2:
            items = _as_array(stored_column(array.reshape(-1)))
            return pa.chunked_array([pa.FixedSizeListArray.from_arrays(items, array.shape[1])])
    import pandas as pd

    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise RegcheckError(f"a {type(values).__name__} is not a column.")
    if not isinstance(values, pd.Series) and hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return stored_column(_from_pandas(pd.Series(values, copy=False)))


def _from_pandas(series: Any) -> Any:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _as_array(stored_column(pd.Series(dtype.categories)))
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(from_numpy(codes, codes >= 0), levels)
    if dtype.kind == "c":
        return pa.nulls(len(series), pa.struct([("real", pa.float64()), ("imaginary", pa.float64())]))
    if dtype.kind == "S":
        series = series.str.decode("utf-8")
    is_text = isinstance(dtype, pd.IntervalDtype)
    if dtype == np.dtype(object):
        # Arrow would take a number among dates for a date.
        present = series.dropna()
        is_nested = len(present) and pd.api.types.is_list_like(present.iloc[0])
        is_text = not is_nested and pd.api.types.infer_dtype(present) in (
            "mixed",
            "mixed-integer",
            "period",
            "interval",
        )
    if not is_text:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            pass  # objects of several types, which are then typed as their text would be
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return from_strings(["" if is_missing else str(cell) for cell, is_missing in cells])


def _array_columns(array: Any) -> list[tuple[str, Any]]:
    if array.dtype.names and array.ndim == 1:
        return [(name, stored_column(array[name])) for name in array.dtype.names]
    if array.ndim != 2:
        raise RegcheckError(f"the array has {array.ndim} dimensions, where a table has 2.")
    array = array if np.ma.isMaskedArray(array) else np.asarray(array)
    return [(f"x{at}", stored_column(array[:, at])) for at in range(array.shape[1])]


def _as_array(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray):
        return from_numpy(values)
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def column_name(key: Hashable) -> str:
    return "_".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key)
