"""Leverage, residuals and Cook's distance for each used row, as CSV."""

from __future__ import annotations

from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.readers.arrays import from_numpy

COLUMNS = ["row", "leverage", "residual", "studentized_residual", "cooks_distance"]


def write_per_row(fit: Regression, file: BinaryIO) -> None:
    file.write(",".join(COLUMNS).encode() + b"\n")
    for text in fit.stream(_as_csv):
        file.write(text)


def _as_csv(rows: Rows) -> pa.Buffer:
    undefined = np.full(len(rows), np.nan)
    has_noise = rows.design.target and not rows.solution.is_exact
    residual = rows.residual if rows.design.target else undefined
    scaled = [rows.studentized, rows.cooks_distance] if has_noise else [undefined, undefined]
    columns = [from_numpy(column, np.isfinite(column)) for column in (rows.numbers, rows.leverage, residual, *scaled)]
    table = pa.RecordBatch.from_arrays(columns, COLUMNS)
    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
    return sink.getvalue()
