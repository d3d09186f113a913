"""Between NumPy and Arrow through their buffers, because pyarrow's own conversions import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_numpy(array: pa.Array, fill: float = np.nan) -> NDArray[Any]:
    """Numbers or booleans, with `fill` for null."""
    if pa.types.is_boolean(array.type):
        values = _bits(array, 1)
    else:
        kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
        size = array.type.byte_width
        values = np.frombuffer(array.buffers()[1] or b"", f"{kind}{size}", len(array), array.offset * size)
    return np.where(_bits(array, 0), values, fill) if array.null_count else values


def is_null(array: pa.Array) -> NDArray[np.bool_]:
    return ~_bits(array, 0) if array.null_count else np.zeros(len(array), bool)


def _bits(array: pa.Array, buffer: int) -> NDArray[Any]:
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[array.offset // 8 :]
    skipped = array.offset % 8
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans, null where not `valid`."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    mask = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [mask, pa.py_buffer(data)])


def from_strings(strings: Sequence[str]) -> pa.Array:
    encoded = [string.encode(errors="replace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def record_batch(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
    """A batch whose columns are known by position alone."""
    return pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))
