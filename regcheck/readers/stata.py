"""Stata's .dta files, through pandas."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.files import File
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.labelled import Labelled, Labels
from regcheck.readers.limits import batch_rows
from regcheck.readers.table import Table

LARGEST_VALUE = 2_147_483_620  # that can have a label. Those above it are .a to .z, which are read as missing


def open_file(file: File, options: Options) -> Table:
    return TypedTable(Stata(file, options), options)


class Stata(Labelled):
    what = "a Stata file"

    def index_names(self) -> list[str]:
        first = self.schema.field(0)
        return ["index"] if (first.name, first.type) == ("index", pa.int32()) else []  # as pandas saves it

    def _describe(self) -> tuple[dict[str, pa.DataType], dict[str, Labels]]:
        reader = pd.read_stata(self._file.path, iterator=True, convert_categoricals=False)
        with warnings.catch_warnings(action="ignore"), reader:
            names = list(reader.variable_labels())
            # pandas has no public way to tell the count of rows, a variable's format, or its set of labels.
            self._rows, formats, uses = reader._nobs, reader._fmtlist, reader._lbllist
            if not self._rows:
                raise RegcheckError("the file has no rows.")
            self._years = [name for name, shown in zip(names, formats, strict=True) if shown.startswith("%ty")]
            self._step = batch_rows(max(8 * len(names), self._file.size / self._rows))
            head, sets = self._with_years(reader.read(1)), reader.value_labels()
        labels: dict[str, Labels] = {
            name: {value: label for value, label in sets[used].items() if value <= LARGEST_VALUE}
            for name, used in zip(names, uses, strict=True)
            if used in sets and head[name].dtype.kind in "iuf"
        }
        return {name: pa.array(head[name], from_pandas=True).type for name in names}, labels

    def _frames(self, names: list[str]) -> Iterator[Any]:
        rows = 0
        with pd.read_stata(self._file.path, chunksize=self._step, convert_categoricals=False) as reader:
            while rows < self._rows:
                with warnings.catch_warnings(action="ignore"):
                    frame = reader.get_chunk()
                if not len(frame):
                    raise ValueError(f"it holds {rows} rows where its header says {self._rows}")
                rows += len(frame)
                yield self._with_years(frame)[names]

    def _with_years(self, frame: Any) -> Any:
        """%ty only displays the number 2020, of which pandas makes a date."""
        for name in self._years:
            years = frame[name].fillna(pd.Timestamp(0)).to_numpy().astype("datetime64[Y]").astype(np.int64) + 1970
            frame[name] = np.where(frame[name].isna(), np.nan, years)
        return frame
