"""What each Arrow type means to a regression, and the values of those that are not text."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import types

from regcheck.readers.arrays import from_numpy, is_null, to_numpy
from regcheck.readers.table import FLOAT64_EPSILON, Column, Kind

EPSILONS = {16: 2.0**-10, 32: 2.0**-23, 64: FLOAT64_EPSILON}
PLAIN_NUMBERS = frozenset(pa.from_numpy_dtype(np.dtype(code)).id for code in "?bhiqBHIQefd")
TICKS_A_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
DAYS_A_MONTH = 30.0  # as DuckDB and PostgreSQL compare intervals
UNEVEN_LISTS = "lists of different lengths"
_IN_WORDS = {
    "struct": "a struct",
    "map": "a map",
    "time": "a time of day",
    "interval": "an interval",
    "binary": "bytes",
    "list": "lists that do not hold numbers",
    "union": "a mix of types",
}


class UnevenLists(Exception):
    """A VECTOR column, named by the argument, turned out to have lists of another length."""


def is_string(stored: pa.DataType) -> bool:
    return bool(types.is_string(stored) or types.is_large_string(stored) or types.is_string_view(stored))


def is_plain_number(stored: pa.DataType) -> bool:
    return stored.id in PLAIN_NUMBERS


def _is_span(stored: pa.DataType) -> bool:
    return bool(types.is_duration(stored) or stored == pa.month_day_nano_interval())


def describe_field(name: str, field: pa.Field) -> Column:
    # A period must not pass for the integer that stores it.
    extension = getattr(field.type, "extension_name", "") or (field.metadata or {}).get(b"ARROW:extension:name", b"")
    if extension in ("pandas.period", b"pandas.period"):
        return left_out(name, "a pandas period")
    return describe(name, field.type)


def describe(name: str, stored: pa.DataType) -> Column:
    """Strings are TEXT until their cells are seen, and a VECTOR has size 0 until its lists are."""
    if types.is_floating(stored):
        return Column(name, Kind.NUMBER, EPSILONS[stored.bit_width])
    if is_plain_number(stored) or types.is_decimal(stored) or _is_span(stored) or types.is_null(stored):
        return Column(name, Kind.NUMBER)
    if is_string(stored):
        return Column(name, Kind.TEXT)
    if types.is_date(stored) or types.is_timestamp(stored):
        return Column(name, Kind.DATE)
    if types.is_dictionary(stored) or types.is_run_end_encoded(stored):
        return describe(name, stored.value_type)
    if isinstance(stored, pa.BaseExtensionType):
        return describe(name, stored.storage_type)
    if isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and is_plain_number(stored.value_type):
        return replace(describe(name, stored.value_type), kind=Kind.VECTOR, size=getattr(stored, "list_size", 0))
    family = str(stored).partition("<")[0]
    return left_out(name, next((words for key, words in _IN_WORDS.items() if key in family), family))


def left_out(name: str, stored_as: str) -> Column:
    return Column(name, Kind.OTHER, stored_as=stored_as)


def measured(column: Column, lists: pa.Array) -> Column:
    """The VECTOR column with the size of these lists, which stays 0 if all are null."""
    sizes = _decoded(lists).drop_null().value_lengths().unique().to_pylist()
    if len(sizes) > 1 or sizes == [0]:
        return left_out(column.name, UNEVEN_LISTS if len(sizes) > 1 else "empty lists")
    return replace(column, size=sizes[0] if sizes else 0)


def unwrapped(array: pa.Array) -> pa.Array:
    """Without an extension type or run-end encoding."""
    if isinstance(array, pa.ExtensionArray):
        return unwrapped(array.storage)
    if types.is_run_end_encoded(array.type):
        from pyarrow.compute import run_end_decode

        return run_end_decode(array)
    return array


def convert(column: Column, array: pa.Array) -> pa.Array:
    """A NUMBER, DATE or VECTOR column as a batch holds it."""
    array = _decoded(array)
    stored = array.type
    if is_plain_number(stored):
        return array
    if types.is_null(stored):
        return pa.nulls(len(array), pa.float64())
    if types.is_decimal(stored):
        return array.cast(pa.string()).cast(pa.float64())  # the direct cast can miss the nearest float
    if column.kind is Kind.VECTOR:
        if measured(column, array) not in (column, replace(column, size=0)):
            raise UnevenLists(column.name)
        item = pa.float32() if stored.value_type == pa.float32() else pa.float64()
        return array.cast(pa.list_(item, column.size), safe=False)
    if types.is_interval(stored):
        parts = np.frombuffer(array.buffers()[1] or b"", "i4,i4,i8", len(array), 16 * array.offset)
        days = DAYS_A_MONTH * parts["f0"] + parts["f1"] + parts["f2"] / TICKS_A_DAY["ns"]
        days[is_null(array)] = np.nan
    elif types.is_date32(stored):
        days = to_numpy(array.view(pa.int32())).astype(np.float64)
    else:
        days = to_numpy(array.view(pa.int64())) / TICKS_A_DAY[getattr(stored, "unit", "ms")]
    return from_numpy(days, ~np.isnan(days))


def _decoded(array: pa.Array) -> pa.Array:
    array = unwrapped(array)
    return unwrapped(array.dictionary_decode()) if types.is_dictionary(array.type) else array
