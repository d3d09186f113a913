"""Stata's .dta files, through pandas."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.arrays import from_numpy, from_strings, record_batch
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import SMALL_TABLE, batch_rows
from regcheck.readers.source import Source
from regcheck.readers.table import Table


def open_file(path: Path, options: Options) -> Table:
    return TypedTable(Stata(File.at(path)), options)


class Stata(Source):
    """A variable is categorical when each of its values has a label. Labels on a few values leave it a number."""

    what = "a Stata file"
    costly = True

    def __init__(self, file: File) -> None:
        self._file = file
        self.is_small = file.size < SMALL_TABLE
        with reading(self.what), warnings.catch_warnings(action="ignore"):
            with pd.read_stata(file.path, iterator=True, convert_categoricals=False) as reader:
                self._names = list(reader.variable_labels())
                self._rows: int = reader._nobs
                if not self._rows:
                    raise RegcheckError("the file has no rows.")
                head = reader.read(1)
                sets = reader.value_labels()
                # pandas has no public way to tell which set of labels a variable uses.
                uses = zip(self._names, reader._lbllist, strict=True)
                self._labels = {
                    name: sets[used] for name, used in uses if used in sets and head[name].dtype.kind in "iuf"
                }
            for frame in self._frames(list(self._labels)) if self._labels else ():
                for name in list(self._labels):
                    if not frame[name].dropna().isin(self._labels[name]).all():
                        del self._labels[name]
            self.schema = pa.schema([(name, self._array(head[name]).type) for name in self._names])

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [self._names[at] for at in positions]
        for frame in self._frames(names):
            yield record_batch([self._array(frame[name]) for name in names])

    def index_names(self) -> list[str]:
        first = self.schema.field(0)
        return ["index"] if (first.name, first.type) == ("index", pa.int32()) else []  # as pandas saves it

    def check_unchanged(self) -> None:
        self._file.check_unchanged()

    def _frames(self, names: list[str]) -> Iterator[Any]:
        step = batch_rows(max(8 * len(self._names), self._file.size / self._rows))
        rows = 0
        with pd.read_stata(self._file.path, chunksize=step, convert_categoricals=False) as reader:
            while rows < self._rows:
                with warnings.catch_warnings(action="ignore"):
                    frame = reader.get_chunk()
                if not len(frame):
                    raise ValueError(f"it holds {rows} rows where its header says {self._rows}")
                rows += len(frame)
                yield frame[names]

    def _array(self, series: Any) -> pa.Array:
        if labels := self._labels.get(series.name):
            places = pd.Index(list(labels)).get_indexer(series).astype(np.int32)
            return pa.DictionaryArray.from_arrays(from_numpy(places, places >= 0), from_strings(list(labels.values())))
        array = pa.array(series, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
