"""What the files of Stata, SPSS and SAS share: numbers that have names."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regcheck.core.options import Options
from regcheck.readers.arrays import from_numpy, from_strings, record_batch
from regcheck.readers.files import File, reading
from regcheck.readers.limits import SMALL_TABLE
from regcheck.readers.names import matching
from regcheck.readers.source import Source

Labels = Mapping[float, str]


class Labelled(Source):
    """A variable is categorical when each of its values has a label. Labels on a few values leave it a number."""

    costly = True

    def __init__(self, file: File, options: Options) -> None:
        self._file = file
        self.is_small = file.size < SMALL_TABLE
        with reading(self.what):
            self._types, self._labels = self._describe()
            # A target on a scale from "poor" to "good" counts by its numbers. With two labels, it is a yes or a no.
            roles = filter(None, (options.target, options.weights, options.predictions))
            outcomes = {name for role in roles for name in matching(role, self._types)}
            levels = self._fully_labelled()
            self._levels = {name for name, count in levels.items() if count and (name not in outcomes or count == 2)}
            level_type = pa.dictionary(pa.int32(), pa.string())
            self.schema = pa.schema(self._types | dict.fromkeys(self._levels, level_type))

    @abstractmethod
    def _describe(self) -> tuple[dict[str, pa.DataType], dict[str, Labels]]:
        """The type of each variable, and the labels of the numeric ones that have any."""

    @abstractmethod
    def _frames(self, names: list[str]) -> Iterator[Any]:
        """The rows as pandas frames, with NaN for what the file declares missing."""

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [self.schema.field(at).name for at in positions]
        for frame in self._frames(names):
            yield record_batch([self._array(name, frame[name]) for name in names])

    def value_labels(self) -> Mapping[int, tuple[tuple[float, str], ...]]:
        return {
            at: tuple(sorted((float(value), label) for value, label in self._labels[name].items()))
            for at, name in enumerate(self._types)
            if name in self._labels and name not in self._levels
        }

    def check_unchanged(self) -> None:
        self._file.check_unchanged()

    def _fully_labelled(self) -> dict[str, int]:
        """The variables in which each value has a label, with how many values occur."""
        seen: dict[str, set[float]] = {name: set() for name in self._labels}
        for frame in self._frames(list(seen)) if seen else ():
            for name in list(seen):
                seen[name].update(frame[name].dropna().unique().tolist())
                if not seen[name] <= self._labels[name].keys():
                    del seen[name]
        return {name: len(values) for name, values in seen.items()}

    def _array(self, name: str, series: Any) -> pa.Array:
        if name in self._levels:
            labels = self._labels[name]
            places = pd.Index(list(labels)).get_indexer(series).astype(np.int32)
            return pa.DictionaryArray.from_arrays(from_numpy(places, places >= 0), from_strings(list(labels.values())))
        stored = self._types[name]
        array = pa.array(series, stored if stored == pa.string() else None, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
