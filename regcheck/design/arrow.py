"""Between Arrow and NumPy through their buffers, because pyarrow's own conversions import pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regcheck.algebra import Floats, Integers, Mask


def is_null(array: pa.Array) -> Mask:
    return ~_bits(array, 0) if array.null_count else np.zeros(len(array), bool)


def to_numbers(array: pa.Array) -> Floats:
    """A view of a number array in its own type, or floats with NaN for null where there are nulls."""
    if pa.types.is_boolean(array.type):
        numbers = _bits(array, 1).view(np.uint8)
    else:
        kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
        width = array.type.byte_width
        numbers = np.frombuffer(array.buffers()[1], f"{kind}{width}", len(array), array.offset * width)
    return np.where(is_null(array), np.nan, numbers) if array.null_count else numbers  # type: ignore[return-value]


def to_vectors(array: pa.Array) -> Floats:
    """A fixed-size list array, with one row for each position in the lists."""
    size = array.type.list_size
    vectors = to_numbers(array.values.slice(array.offset * size, len(array) * size)).reshape(-1, size).T
    return np.where(is_null(array), np.nan, vectors) if array.null_count else vectors


def from_numbers(numbers: Floats | Integers) -> pa.Array:
    """Null where a number is not finite."""
    valid = pa.py_buffer(np.packbits(np.isfinite(numbers), bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [valid, pa.py_buffer(numbers)])


def from_strings(strings: Sequence[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(encoded), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def _bits(array: pa.Array, buffer: int) -> Mask:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    start = array.offset % 8
    return np.unpackbits(packed, count=start + len(array), bitorder="little")[start:].view(bool)
