"""The table as a model wants it: a pandas DataFrame."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regcheck.algebra import Floats, Mask
from regcheck.api.joined import Joined, as_numbers
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.design.roles import find_column
from regcheck.readers.memory import column_name
from regcheck.readers.names import matching
from regcheck.readers.table import Kind


class Data:
    def __init__(self, source: Any, table: Joined, options: Options, is_split: bool) -> None:
        self.table, self.options, self.is_split = table, options, is_split
        self.frame, self.is_array = _frame(source, table), isinstance(source, np.ndarray)
        self.labels: dict[str, Hashable] = {column_name(label): label for label in self.frame.columns}
        names = [*self.labels, *table.added]
        self.target = options.target and find_column(options.target, names, "target")
        self.weights = options.weights and find_column(options.weights, names, "weights")

    def numbers(self, name: str) -> Floats:
        if name in self.table.added:
            return self.table.added[name].astype(float)
        return as_numbers(name, pd.to_numeric(self.frame[self.labels[name]], errors="coerce")).astype(float)

    def target_values(self) -> Floats:
        if not self.target:
            raise RegcheckError("model= needs target=, the column that it predicts.")
        return self.numbers(self.target)

    def weight_values(self) -> Floats:
        return self.numbers(self.weights) if self.weights else np.ones(len(self.frame))

    def select(self, names: Sequence[str]) -> Any:
        for name in names:
            if name not in self.labels:
                raise RegcheckError(f"the model reads {name}, which the table lacks. Pass the columns that it takes.")
            if name == self.target:
                raise RegcheckError(f"the model reads the target {name} as a feature, so its fit proves nothing.")
        return self.frame[[self.labels[name] for name in names]]

    def candidates(self) -> list[str]:
        """The columns that a model without names may have read, in order."""
        chosen = [name for pattern in self.options.features for name in matching(pattern, self.labels)]
        excluded = {name for pattern in self.options.exclude for name in matching(pattern, self.labels)}
        return [name for name in dict.fromkeys(chosen or self.labels) if name not in {self.target, *excluded}]

    def by_position(self, *counts: int) -> list[str]:
        """The candidates, if they make one of these numbers of columns; else without the weights, or the text."""
        kinds = {column.name: column for column in self.table.columns}
        names = self.candidates()
        unweighted = [name for name in names if name != self.weights]
        for choice in unweighted, names, [name for name in unweighted if kinds[name].kind is Kind.NUMBER]:
            if sum(kinds[name].size for name in choice) in counts:
                return choice
        raise RegcheckError(
            f"the model takes {counts[0]:,} unnamed columns, and the table has {len(unweighted):,}. "
            "List them in order with features=."
        )

    def is_complete(self, names: Sequence[str]) -> Mask:
        chosen = self.select(names)
        infinite = np.isinf(chosen.select_dtypes("floating").to_numpy(float, na_value=np.nan)).any(axis=1)
        return np.asarray(chosen.notna().all(axis=1).to_numpy() & ~infinite)


def predicted(predict: Callable[[Mask], Any], rows: Mask) -> Floats:
    """For these rows, and NaN for the others."""
    try:
        values = predict(rows)
    except Exception as error:
        raise RegcheckError(f"the model cannot predict this table: {type(error).__name__}: {error}") from error
    if np.shape(values) not in ((rows.sum(),), (rows.sum(), 1)):
        raise RegcheckError(f"the model gives an array of shape {np.shape(values)}, not one number for each row.")
    values = as_numbers("the model's predictions", values)
    everywhere = np.full(len(rows), np.nan, values.dtype)
    everywhere[rows] = values
    return everywhere


def as_matrix(frame: Any) -> Any:
    """A copy, with each column of lists spread out."""
    if not any(pd.api.types.is_list_like(cell) for cell in frame.head(1).to_numpy().flat):
        return frame.to_numpy(copy=True)
    return np.column_stack([np.array(column.tolist()) for _, column in frame.items()])


def _frame(source: Any, table: Joined) -> Any:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pa.Table):
        return source.to_pandas()
    if isinstance(source, np.ndarray):
        return pd.DataFrame(source, columns=[column.name for column in table.table.columns])
    if not isinstance(source, str | os.PathLike):
        return pd.DataFrame({key: list(cells) if np.ndim(cells) == 2 else cells for key, cells in source.items()})
    batches = table.read([column.name for column in table.table.columns if column.kind not in (Kind.INDEX, Kind.OTHER)])
    if not batches:
        raise RegcheckError("the table has no rows of data")
    pieces = [batch.data.to_pandas().set_axis(np.arange(len(batch.data)) + batch.first_row - 1) for batch in batches]
    return pd.concat(pieces).reindex(range(table.rows))
