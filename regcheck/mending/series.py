"""Edits made in a pandas Series. Its type stays, unless it cannot hold the new cells."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from regcheck.algebra import Floats
from regcheck.mending.patching import spelled_like
from regcheck.mending.plan import Edit


def edited(series: Any, edit: Edit, column: Callable[[str], Any], mark: str) -> Any:
    if isinstance(series.dtype, pd.SparseDtype):
        dense = edited(series.sparse.to_dense(), edit, column, mark)
        dense = dense if isinstance(dense.dtype, np.dtype) else dense.astype(float)
        return dense.astype(pd.SparseDtype(dense.dtype, series.dtype.fill_value))
    old, other = series.iloc[edit.at], column(edit.source).iloc[edit.at] if edit.source else None
    values: Any
    if other is not None and (edit.numbers is None or other.dtype == series.dtype or other.dtype.kind == "M"):
        values = other.array if other.dtype == series.dtype != "category" else other.to_numpy(object)
    elif edit.numbers is None:
        values = None if edit.texts is None else np.array(edit.texts, object)
    elif (held := pd.api.types.infer_dtype(old.astype(object))) in ("string", "mixed", "mixed-integer"):
        values = np.array(spelled_like(edit.numbers, [str(cell) for cell in old], mark), object)
    elif held == "timedelta":
        spans = pd.to_timedelta(edit.numbers, unit="D").round("us")
        values = spans.astype(series.dtype).array if series.dtype.kind == "m" else spans.to_pytimedelta()
    elif held == "decimal" and series.dtype == object:  # a float would not add to the others
        values = np.array([Decimal(repr(number)) for number in edit.numbers.tolist()])
    else:
        series, values = _holding(series, edit.numbers)
    if values is None:
        series = _nullable(series)
    elif series.dtype == "category":
        series = series.cat.add_categories(pd.Index(values).dropna().difference(series.cat.categories))
    series = series.copy()
    series.iloc[edit.at] = (np.nan if series.dtype == object else None) if values is None else values
    return series


def _holding(series: Any, numbers: Floats) -> tuple[Any, Any]:
    """The series in a type that holds the numbers, and the numbers in that type."""
    if series.dtype == "category" or series.dtype.kind == "O":
        return series, numbers
    series, values = _nullable(series) if np.isnan(numbers).any() else series, pd.Series(numbers)
    try:
        with np.errstate(all="ignore"):
            fitted = values.astype(series.dtype)
        back = fitted.to_numpy(float, na_value=np.nan)
        if np.allclose(back, numbers, rtol=1e-3 * (series.dtype.kind == "f"), atol=0, equal_nan=True):
            return series, fitted.array
    except (TypeError, ValueError):
        pass  # a type of pandas or Arrow that refuses to round
    return series.astype(float if isinstance(series.dtype, np.dtype) else "Float64"), numbers


def _nullable(series: Any) -> Any:
    """NumPy's integers and booleans have no missing value. pandas' own keep every digit, as floats would not."""
    return series.convert_dtypes() if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu" else series
