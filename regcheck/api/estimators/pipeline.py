"""What the steps of a pipeline make of the table's columns. They are watched, since any transformer can be one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regcheck.api.estimators.data import Data, as_matrix, attempt
from regcheck.api.estimators.reading import Matrix, Reading, dense
from regcheck.api.estimators.terms import copied_from
from regcheck.core.errors import RegcheckError

PROBED_ROWS = 200  # besides one in which each output is greatest


class Pipeline:
    def __init__(self, estimator: Any, steps: Sequence[Any], data: Data) -> None:
        self._data, self._steps = data, [step for step in steps if hasattr(step, "transform")]
        is_named, is_fitted = hasattr(estimator, "feature_names_in_"), hasattr(estimator, "n_features_in_")
        if is_named:
            self.names = list(map(str, estimator.feature_names_in_))
        elif is_fitted:
            self.names = data.by_position(estimator.n_features_in_)
        else:  # predict will say so, if it is one of scikit-learn's
            self.names = [name for name in data.candidates() if name != data.weights]
        self._takes_frame = is_named or not (data.is_array or is_fitted)
        dropped = _dropped(self._steps[0], self.names) if self._steps else set()
        self.read = [name for name in self.names if name not in dropped]
        for name, code in _codes(self._steps, self.read):
            data.take_for_missing(name, code)

    def inputs(self, frame: Any) -> Any:
        """A copy, since a step may change what it is given."""
        labels = [self._data.labels.get(name, name) for name in self.names]
        if not self._takes_frame:
            return as_matrix(frame[labels])
        return frame.reindex(columns=labels).set_axis(self.names, axis=1).copy()

    def transformed(self, frame: Any) -> Any:
        values = self.inputs(frame)
        for step in self._steps:
            values = step.transform(values)
        return values.tocsc() if hasattr(values, "tocsc") else dense(values)

    def design(self, frame: Any) -> Matrix:
        rows = self._data.is_complete(self.read, frame)
        return Matrix(attempt(lambda: self.transformed(frame[rows])), rows)

    def describe(self, reading: Reading) -> None:
        """Give the reading its matrix, if the steps make one of numbers, and say which columns it really reads."""
        if not self._steps:
            return
        try:
            matrix = self.design(self._data.frame)
        except RegcheckError:
            return  # it has predicted, so its last step takes text or categories as they are
        if not matrix.rows.any():
            return
        reading.design, reading.matrix = self.design, matrix
        reading.labels, reading.sources = self._labels(matrix.values.shape[1]), self._sources(matrix)
        used = {name for sources in reading.sources for name in sources}
        reading.model = replace(reading.model, features=tuple(name for name in self.read if name in used))

    def _labels(self, count: int) -> list[str]:
        with suppress(AttributeError, ValueError):  # not every step can name its outputs
            labels = self.names
            for step in self._steps:
                labels = step.get_feature_names_out(labels)
            return [str(label).rpartition("__")[2] for label in labels]
        return [f"{type(self._steps[-1]).__name__}[{at}]" for at in range(count)]

    def _sources(self, matrix: Matrix) -> list[tuple[str, ...]]:
        """An output that is no copy of an input is made from each input whose shuffling changes it."""
        is_sparse, data = hasattr(matrix.values, "tocsc"), self._data
        sources = [
            () if is_sparse else copied_from(matrix, at, data, self.read) for at in range(matrix.values.shape[1])
        ]
        if not (others := [at for at, own in enumerate(sources) if not own]):
            return sources
        rng, complete = np.random.default_rng(0), data.frame[matrix.rows]
        peaks = np.unique(np.ravel(np.asarray(abs(matrix.values[:, others]).argmax(axis=0))))
        rows = np.tile(np.append(peaks, rng.integers(len(complete), size=PROBED_ROWS)), 3)
        probe = complete.iloc[rows].reset_index(drop=True)
        before = self.transformed(probe)[:, others]
        for name in self.read:
            label, shuffled = data.labels[name], probe.copy()
            shuffled[label] = probe[label].array[rng.permutation(len(probe))]
            changed = (attempt(partial(self.transformed, shuffled))[:, others] != before).sum(axis=0)
            for place in np.flatnonzero(changed):
                sources[others[place]] += (name,)
        return sources


def _dropped(first: Any, names: list[str]) -> set[str]:
    """The columns that a ColumnTransformer gives to none of its parts, which the table then need not have."""
    if hasattr(first, "steps"):
        return _dropped(first.steps[0][1], names)
    return set(names) - {name for _, chosen in _parts(first, names) for name in chosen}


def _parts(step: Any, names: list[str]) -> list[tuple[Any, list[str]]]:
    if not hasattr(step, "transformers_"):
        return [(step, names)]
    kept = [
        (part, selection) for _, part, selection in step.transformers_ if not isinstance(part, str) or part != "drop"
    ]
    return [(part, _selected(selection, names)) for part, selection in kept]


def _selected(selection: Any, names: list[str]) -> list[str]:
    """A ColumnTransformer takes names, positions, a mask, or a slice of either."""
    if isinstance(selection, slice):
        start, stop = selection.start, selection.stop
        start = names.index(start) if isinstance(start, str) else start
        return names[start : names.index(stop) + 1 if isinstance(stop, str) else stop : selection.step]
    keys = np.atleast_1d(selection).tolist()
    if keys and isinstance(keys[0], bool):
        return [name for name, chosen in zip(names, keys, strict=True) if chosen]
    return [key if isinstance(key, str) else names[key] for key in keys]


def _codes(steps: Sequence[Any], names: list[str]) -> Iterator[tuple[str, float]]:
    """Each column that an imputer gets as stored, with the number that it takes for missing there."""
    for step in steps[:1]:
        if hasattr(step, "steps"):
            yield from _codes([inner for _, inner in step.steps], names)
        elif hasattr(step, "transformers_"):
            for part, chosen in _parts(step, list(map(str, getattr(step, "feature_names_in_", names)))):
                yield from _codes([part], chosen)
        elif isinstance(code := getattr(step, "missing_values", None), Real) and not pd.isna(code):
            yield from ((name, float(code)) for name in names)
