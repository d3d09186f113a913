"""The table as a model wants it: a pandas DataFrame."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regcheck.algebra import Floats, Integers, Mask
from regcheck.api.estimators.reading import spread
from regcheck.api.joined import Joined, as_numbers, in_order
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.design.roles import find_column
from regcheck.readers.kinds.stored import TICKS_A_DAY
from regcheck.readers.memory import column_name
from regcheck.readers.names import matching
from regcheck.readers.table import Kind


class Data:
    def __init__(self, source: Any, table: Joined, options: Options, is_split: bool) -> None:
        self.table, self.options, self.is_split = table, options, is_split
        self.frame, self.is_array = as_frame(source, table), isinstance(source, np.ndarray)
        self.labels: dict[str, Hashable] = {column_name(label): label for label in self.frame.columns}
        self._kinds = {column.name: column for column in table.columns}
        self._codes: dict[str, float] = {}
        self._classes: Floats | None = None  # of a target of two texts
        self._glances: dict[object, Floats] = {}
        names = [*self.labels, *table.added]
        self.target = options.target and find_column(options.target, names, "target")
        self.weights = options.weights and find_column(options.weights, names, "weights")

    def numbers(self, name: str) -> Floats:
        if name in self.table.added:
            return self.table.added[name].astype(float)
        return as_numbers(name, pd.to_numeric(self.frame[self.labels[name]], errors="coerce")).astype(float)

    def is_number(self, name: str) -> bool:
        return name in self._kinds and self._kinds[name].kind is Kind.NUMBER

    def is_list(self, name: str) -> bool:
        return name in self._kinds and self._kinds[name].kind is Kind.VECTOR

    def is_prose(self, name: str) -> bool:
        """Text that differs in most rows, which is no category."""
        return not (self.is_number(name) or self.is_list(name)) and 2 * self.levels(name) > len(self.frame)

    def size(self, name: str) -> int:
        return self._kinds[name].size

    def levels(self, name: str) -> int:
        return int(pd.Series(self.table.added.get(name, self.frame.get(self.labels.get(name)))).nunique())

    def glance(self, names: tuple[str, ...], rows: tuple[int, ...]) -> Floats:
        """A few rows of some number columns, each centred and of length 1."""
        if (names, rows) not in self._glances:
            values = self.select(names).iloc[list(rows)].to_numpy(float, na_value=np.nan).T
            values = values - values.mean(axis=1, keepdims=True)
            self._glances[names, rows] = values / np.linalg.norm(values, axis=1, keepdims=True)
        return self._glances[names, rows]

    def target_values(self) -> Floats:
        if not self.target:
            raise RegcheckError("model= needs target=, the column that it predicts.")
        return self.numbers(self.target) if self._classes is None else self._classes

    def code_target(self, first: Any, second: Any) -> None:
        """As 0 and 1. The table's own column serves if regcheck codes it in the same way."""
        name, values = str(self.target), self.target_values()
        cells = pd.Series(values) if name in self.table.added else self.frame[self.labels[name]]
        if name in self.table.classes:
            cells = cells.map(dict(enumerate(self.table.classes[name])))
        elif isinstance(first, str) and cells.dtype.kind in "iuf":  # texts that spell numbers have been read as those
            with suppress(ValueError):
                first, second = float(first), float(second)
        classes = np.select([cells.isin([first]), cells.isin([second])], [0.0, 1.0], np.nan)
        if np.isnan(classes).all():
            raise RegcheckError(f"the model's classes are {first} and {second}, and {name} holds neither.")
        if isinstance(first, str) and not self.is_number(name) and in_order(first, second) == (first, second):
            self._classes = classes
        elif (first, second) != self.table.classes.get(name, (0, 1)):
            self.join_target(f"{name} == {second}", classes, (name,))
            self.table.classes[str(self.target)] = first, second

    def join_target(self, name: str, values: Floats, sources: tuple[str, ...]) -> None:
        self.target = self.table.add("target", values, name.replace("`", ""), sources or (name,))

    def take_weights(self, rows: Integers, weights: Floats) -> bool:
        """A model's own for these rows, unless the caller gave some. Whether the table's are now the model's."""
        if not self.weights and not self.is_split and (weights != 1).any():
            everywhere = np.ones(len(self.frame))
            everywhere[rows] = weights
            self.weights = self.table.add("weights", everywhere)
        given = self.weight_values()[rows]
        return bool(np.allclose(given * weights.mean() / given.mean(), weights, rtol=1e-6, atol=0))

    def take_for_missing(self, name: str, code: float) -> None:
        """An imputer fills this number, so to its model the number is no value."""
        if self.is_number(name) and (is_code := (values := self.numbers(name)) == code).any():
            self.table.added[name], self._codes[name] = np.where(is_code, np.nan, values), code

    def weight_values(self) -> Floats:
        return self.numbers(self.weights) if self.weights else np.ones(len(self.frame))

    def select(self, names: Sequence[str], frame: Any = None) -> Any:
        """Of this table, or of another with the same columns."""
        for name in names:
            if name not in self.labels:
                raise RegcheckError(f"the model reads {name}, which the table lacks. Pass the columns that it takes.")
            if name == self.target:
                raise RegcheckError(f"the model reads the target {name} as a feature, so its fit proves nothing.")
        return attempt(lambda: (self.frame if frame is None else frame)[[self.labels[name] for name in names]])

    def candidates(self) -> list[str]:
        """The columns that a model without names may have read, in order."""
        chosen = [name for pattern in self.options.features for name in matching(pattern, self.labels)]
        excluded = {name for pattern in self.options.exclude for name in matching(pattern, self.labels)}
        return [name for name in dict.fromkeys(chosen or self.labels) if name not in {self.target, *excluded}]

    def by_position(self, *counts: int) -> list[str]:
        """The candidates, if they make one of these numbers of columns; else without the weights, or the text."""
        names = self.candidates()
        unweighted = [name for name in names if name != self.weights]
        for choice in unweighted, names, [name for name in unweighted if self.is_number(name)]:
            if sum(map(self.size, choice)) in counts:
                return choice
        raise RegcheckError(
            f"the model takes {counts[0]:,} unnamed columns, and the table has {len(unweighted):,}. "
            "List them in order with features=."
        )

    def is_complete(self, names: Sequence[str], frame: Any = None) -> Mask:
        chosen = self.select(names, frame)
        faulty = np.isinf(chosen.select_dtypes("floating").to_numpy(float, na_value=np.nan)).any(axis=1)
        for name in self._codes.keys() & set(names):
            faulty |= chosen[self.labels[name]].isin([self._codes[name]]).to_numpy()
        return np.asarray(chosen.notna().all(axis=1).to_numpy() & ~faulty)

    def is_positive(self, names: Sequence[str]) -> Mask:
        """The rows whose cells any usual transform takes: present, and above zero if they are numbers."""
        cells = self.frame[[self.labels[name] for name in names]]
        return np.asarray(cells.notna().all(axis=1) & (cells.select_dtypes("number").fillna(0) > 0).all(axis=1))


def attempt(call: Callable[[], Any]) -> Any:
    """The model's own code, whose failure is no crash of regcheck's."""
    try:
        return call()
    except Exception as error:
        raise RegcheckError(f"the model cannot predict this table: {type(error).__name__}: {error}") from error


def crossed(frame: Any, names: Sequence[str]) -> Floats:
    """A number for each combination of some columns' values, the same in any table; NaN where one is missing."""
    cells = frame[list(names)]
    cells = cells.astype(dict.fromkeys(cells.select_dtypes("number"), float))
    hashes = pd.util.hash_pandas_object(cells, index=False).to_numpy() >> np.uint64(12)
    return np.where(cells.notna().all(axis=1), hashes, np.nan)


def predicted(predict: Callable[[Mask], Any], rows: Mask) -> Floats:
    """For these rows, and NaN for the others."""
    values = attempt(lambda: predict(rows))
    if np.shape(values) not in ((rows.sum(),), (rows.sum(), 1)):
        raise RegcheckError(f"the model gives an array of shape {np.shape(values)}, not one number for each row.")
    return spread(as_numbers("the model's predictions", values), rows)


def as_matrix(frame: Any) -> Any:
    """A copy, with each column of lists spread out."""
    if not any(pd.api.types.is_list_like(cell) for cell in frame.head(1).to_numpy().flat):
        return frame.to_numpy(copy=True)
    return np.column_stack([np.array(column.tolist()) for _, column in frame.items()])


def as_frame(source: Any, table: Joined) -> Any:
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
    frame = pd.concat(pieces).reindex(range(table.rows))
    for name in (column.name for column in table.table.columns if column.kind is Kind.DATE):
        frame[name] = pd.to_datetime((frame[name] * TICKS_A_DAY["ms"]).round(), unit="ms")
    return frame
