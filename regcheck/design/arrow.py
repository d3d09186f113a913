"""Arrow columns as rows of a NumPy matrix."""

import numpy as np
import pyarrow as pa

from regcheck.algebra import Floats
from regcheck.readers.arrays import is_null, to_numpy

_NO_TENSOR = {pa.bool_().id, pa.float16().id}


def unfit_for_matrix(schema: pa.Schema) -> set[str]:
    return {name for name, kind in zip(schema.names, schema.types, strict=True) if kind.id in _NO_TENSOR}


def to_matrix(numbers: pa.RecordBatch) -> Floats:
    """With NaN for null. One call for all of the columns leaves the interpreter free for the other threads."""
    return np.asarray(numbers.to_tensor(null_to_nan=True, row_major=False).to_numpy().T, float)


def to_vectors(array: pa.Array) -> Floats:
    """A fixed-size list array, with one row for each position in the lists."""
    size = array.type.list_size
    vectors = to_numpy(array.values.slice(array.offset * size, len(array) * size)).reshape(-1, size).T
    return np.where(is_null(array), np.nan, vectors) if array.null_count else vectors
