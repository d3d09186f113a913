"""Edits made in a column as it is stored. Its type stays, unless it cannot hold the new numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regcheck.algebra import Floats, Integers
from regcheck.mending.plan import Edit
from regcheck.readers.arrays import from_numpy, from_strings, to_numpy
from regcheck.readers.kinds.forms import spelled
from regcheck.readers.kinds.stored import TICKS_A_DAY, convert, is_string, unwrapped
from regcheck.readers.table import Column, Kind

# A sign, what stands before the number, the number with its groups and exponent, and what stands after it
_DRESSED = re.compile(r"[-+−–(]?([^\d.,+−–(-]*)\D*\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?[.)-]?([^()]*(?:\(.*\))?)\)?")


def patched(array: pa.Array, edits: Sequence[Edit], column: Callable[[str], pa.Array], mark: str = ".") -> pa.Array:
    """`column` gives any other one as it was before the edits. `mark` is the decimal mark of numbers in text."""
    stored, array = array.type, unwrapped(array)
    for edit in edits:
        values = _values(array, edit, column, mark)
        if values is not None and (fitted := _fitted(values, value_type(array.type))) is None:
            stored = pa.float64() if edit.numbers is not None else values.type
            array = as_days(array) if pa.types.is_interval(array.type) else decoded(array)
            array, fitted = array.cast(stored), values.cast(stored)
        array = _replaced(array, edit.at, None if values is None else fitted)
    return as_type(array, stored)


def spelled_like(numbers: Floats, old: Sequence[str | None], mark: str) -> list[str]:
    """With the unit or currency that each cell had."""
    texts = []
    for number, cell in zip(numbers.tolist(), old, strict=True):
        before, after = found.groups() if (found := _DRESSED.fullmatch((cell or "").strip())) else ("", "")
        texts.append("" if number != number else f"{'-' * (number < 0)}{before}{spelled(abs(number), mark)}{after}")
    return texts


def decoded(array: pa.Array) -> pa.Array:
    """In a layout that all of Arrow's kernels take."""
    array = unwrapped(array)
    array = decoded(array.dictionary).take(array.indices) if pa.types.is_dictionary(array.type) else array
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def as_days(spans: pa.Array) -> pa.Array:
    """Durations or intervals, as the readers give them."""
    return convert(Column("", Kind.NUMBER), spans)


def value_type(stored: pa.DataType) -> pa.DataType:
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    return pa.large_string() if pa.types.is_string_view(stored) else stored


def as_type(array: pa.Array, stored: pa.DataType) -> pa.Array:
    if array.type == stored:
        return array
    if pa.types.is_run_end_encoded(stored):
        return pc.run_end_encode(decoded(array), run_end_type=stored.run_end_type)
    if pa.types.is_dictionary(stored):
        return (array if pa.types.is_dictionary(array.type) else array.dictionary_encode()).cast(stored)
    return decoded(array).cast(stored)


def with_levels(known: pa.Array, values: pa.Array) -> tuple[pa.Array, pa.Array]:
    """A dictionary that has grown to hold the values, and where in it they are."""
    new = values.filter(pc.invert(pc.is_in(values, value_set=known))).unique().drop_null()
    levels = pa.concat_arrays([known, new])
    return levels, pc.index_in(values, value_set=levels, skip_nulls=True)


def _values(array: pa.Array, edit: Edit, column: Callable[[str], pa.Array], mark: str) -> pa.Array | None:
    stored, at = value_type(array.type), from_numpy(edit.at)
    if edit.source is not None:
        other = decoded(column(edit.source)).take(at)
        is_span = pa.types.is_duration(other.type) or pa.types.is_duration(stored)
        if edit.numbers is None or other.type == stored or (pa.types.is_temporal(other.type) and not is_span):
            return other
    if edit.texts is not None:
        return from_strings(edit.texts)
    if edit.numbers is None:
        return None
    if is_string(stored):
        return from_strings(spelled_like(edit.numbers, decoded(array).take(at).to_pylist(), mark))
    if pa.types.is_duration(stored):
        ticks = np.rint(np.nan_to_num(edit.numbers) * TICKS_A_DAY[stored.unit])
        return from_numpy(ticks, ~np.isnan(edit.numbers)).cast(pa.int64()).view(stored)
    return from_numpy(edit.numbers, ~np.isnan(edit.numbers))


def _fitted(values: pa.Array, stored: pa.DataType) -> pa.Array | None:
    """None where this type would change them. A float type only rounds, as it did to all of its other cells."""
    try:
        fitted = (values.cast(pa.string()) if pa.types.is_decimal(stored) else values).cast(stored)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    if pa.types.is_floating(stored) and stored != values.type:
        return fitted if np.isinf(to_numpy(fitted)).sum() == np.isinf(to_numpy(values)).sum() else None
    return None if pa.types.is_boolean(stored) and not fitted.cast(values.type).equals(values) else fitted


def _replaced(array: pa.Array, at: Integers, values: pa.Array | None) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        levels, places = (array.dictionary, None) if values is None else with_levels(decoded(array.dictionary), values)
        indices = _replaced(array.indices, at, None if places is None else places.cast(array.type.index_type))
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=array.type.ordered)
    places, valid = np.arange(len(array)), np.ones(len(array), bool)
    if values is None:
        valid[at] = False
        return decoded(array).take(from_numpy(places, valid))
    places[at] = len(array) + np.arange(len(at))
    return pa.concat_arrays([decoded(array), values]).take(from_numpy(places))
