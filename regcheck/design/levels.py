"""The levels of a category: finding them, and turning cells into their positions."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.algebra import Integers
from regcheck.core.classes import record
from regcheck.readers.arrays import from_numpy, from_strings, is_null, to_numpy
from regcheck.readers.table import Batch

MISSING, UNKNOWN = -2, -1
# Unicode's default order of the marks, all of them before digits and letters; accents count last
_RANKS = {ord(mark): rank for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$", 1)}
_COLLATION = _RANKS | dict.fromkeys(range(0x300, 0x370))


@record
class Coding:
    levels: tuple[Any, ...]  # sorted; all text or all numbers

    @cached_property
    def labels(self) -> list[str]:
        return [
            level if isinstance(level, str) else f"{level:.17g}" if level % 1 == 0 else repr(level)
            for level in self.levels
        ]

    @cached_property
    def _value_set(self) -> pa.Array:
        return from_strings(self.levels)

    def codes(self, cells: pa.Array) -> Integers:
        if pa.types.is_dictionary(cells.type):
            return np.append(self.codes(cells.dictionary), MISSING).take(to_numpy(cells.indices, -1))
        if _is_text(cells):
            from pyarrow.compute import index_in

            codes = to_numpy(index_in(cells, value_set=self._value_set), UNKNOWN).astype(np.intp)
            return np.where(is_null(cells), MISSING, codes) if cells.null_count else codes
        numbers, levels = to_numpy(cells), np.array([*self.levels, np.inf])
        codes = np.searchsorted(levels, numbers).clip(max=len(self.levels))
        return np.where(np.isfinite(numbers), np.where(levels[codes] == numbers, codes, UNKNOWN), MISSING)


@record
class Distinct:
    """The distinct values of a column, as far as a limit."""

    values: pa.Array | None  # None past the limit
    limit: int

    @classmethod
    def of(cls, cells: pa.Array, limit: int) -> Distinct:
        if len(cells) > 5 * limit and cls.of(cells.slice(0, 5 * limit), limit).values is None:
            return cls(None, limit)  # an identifier shows itself early
        if not (_is_text(cells) or pa.types.is_dictionary(cells.type)):
            numbers = to_numpy(cells).astype(float) + 0.0  # -0.0 is 0.0
            cells = from_numpy(numbers, np.isfinite(numbers))
        values = cells.unique()
        values = (values.dictionary_decode() if pa.types.is_dictionary(values.type) else values).drop_null()
        return cls(values if len(values) <= limit else None, limit)

    def __add__(self, other: Distinct) -> Distinct:
        if self.values is None or other.values is None:
            return Distinct(None, self.limit)
        values = pa.concat_arrays([self.values, other.values.cast(self.values.type)]).unique()
        return Distinct(values if len(values) <= self.limit else None, self.limit)

    def coding(self) -> Coding | None:
        return None if self.values is None else Coding(tuple(sorted(set(self.values.to_pylist()), key=_collated)))


def survey(limits: Mapping[str, int], batch: Batch) -> tuple[int, dict[str, Distinct]]:
    """The rows of a batch, and the distinct values in each of its columns."""
    return len(batch.data), {name: Distinct.of(batch.data.column(name), limit) for name, limit in limits.items()}


def _collated(level: Any) -> Any:
    """As R sorts the levels of a factor, and a dictionary its words: "<25" before "25-29", and "no" before "Yes"."""
    if not isinstance(level, str):
        return level
    return unicodedata.normalize("NFD", level).casefold().translate(_COLLATION), level.swapcase(), level


def _is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))
