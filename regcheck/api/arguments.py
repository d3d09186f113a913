"""From Python's labels, arrays and fitted models to a table and its options."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from regcheck.api.joined import Joined, two_texts
from regcheck.config.validate import options_from
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.model.fitted import Model
from regcheck.readers import open_table
from regcheck.readers.memory import column_name
from regcheck.readers.streams import held

if TYPE_CHECKING:
    from regcheck.api.estimators.joining import JoinedModel

ROLES = ("target", "weights", "predictions")
LISTS = ("features", "exclude", "categorical", "key")


def prepare(
    table: Any, keywords: Mapping[str, Any], fitted: Any = None, for_figures: bool = False
) -> tuple[Any, Options, Model | None]:
    """The table is handed on untouched unless arrays or a model add columns to it.

    `for_figures` refuses a model whose own figures regcheck cannot give.
    """
    given = {key: value for key, value in keywords.items() if value is not None}
    arrays = {key: given.pop(key) for key in ROLES if _is_array(table, given.get(key))}
    for key in "time", "group":
        if _is_array(table, given.get(key)):
            if not _is_own(table, given[key]):
                raise RegcheckError(f"{key} takes a column's label. Add the values to the table, and name that column.")
            given[key] = given[key].name
    given |= {key: _column(table, given[key]) for key in (*ROLES, "time", "group") if key in given}
    given |= {key: _columns(table, given[key]) for key in LISTS if key in given}
    training = given.pop("against", None)
    options, joining = options_from(given), None
    if arrays or fitted is not None:
        if options.scheduler or type(table).__module__.startswith("dask"):
            raise RegcheckError("Dask takes no arrays and no model=. Add them to the table as columns, and name those.")
        data = held(table)
        table = _opened(data, options)
        given |= {key: _attach(table, data, key, values, options) for key, values in arrays.items()}
        if fitted is not None:
            from regcheck.api.estimators.joining import JoinedModel

            joining = JoinedModel(fitted, data, table, given, training is not None, for_figures)
            given = joining.options
    if training is not None:
        given["against"] = _training(training, table, options_from(given), joining)
    return table, options_from(given), joining.model if joining else None


def _is_array(table: Any, value: Any) -> bool:
    if isinstance(value, tuple):  # a label of a MultiIndex, or numbers
        levels = getattr(getattr(table, "columns", None), "nlevels", 0)
        return len(value) > levels and all(isinstance(part, Real) for part in value)
    return hasattr(value, "__len__") and not isinstance(value, str)


def _column(table: Any, label: Hashable) -> Any:
    """A label as the readers spell it. An array's columns go by their positions."""
    if isinstance(table, np.ndarray) and table.ndim == 2 and isinstance(label, Integral):
        return f"x{int(label) + table.shape[1] * (int(label) < 0)}"
    return column_name(label)


def _columns(table: Any, labels: Any) -> Any:
    if isinstance(labels, str):
        return labels  # a comma list
    return [_column(table, label) for label in (labels if isinstance(labels, Iterable) else [labels])]


def _is_own(table: Any, values: Any) -> bool:
    """Whether they are a column of this pandas frame."""
    are_pandas = hasattr(table, "iloc") and hasattr(values, "iloc") and hasattr(values, "name")
    return are_pandas and values.name in table and values.equals(table[values.name])


def _opened(data: Any, options: Options) -> Joined:
    return Joined(open_table(data, options), data.index if hasattr(data, "iloc") else None)


def _attach(table: Joined, data: Any, option: str, values: Any, options: Options) -> str:
    """`target=frame.price` means that column, which must not stay behind as a feature."""
    label = getattr(values, "name", None)
    name = None if label is None else column_name(label)
    if name and _is_own(data, values) and name not in options.features:
        return name
    return table.add(option, values, name, classes=two_texts(values) if option == "target" else None)


def _training(training: Any, table: Any, options: Options, joining: JoinedModel | None) -> Any:
    """`against=(X, y)` or `(X, y, weights)` gives the training data the columns that arrays gave the table."""
    data, *arrays = training if isinstance(training, tuple) and training else (training,)
    added = table.added if isinstance(table, Joined) else {}
    roles = [("target", joining.target if joining else options.target), ("weights", options.weights)]
    if len(arrays) > len(roles) or any(name is None for _, name in roles[: len(arrays)]):
        raise RegcheckError("against takes a table, (X, y) beside target=, or (X, y, weights) beside weights= too.")
    if not arrays and not any(name in added for _, name in roles) and not (joining and joining.has_joined):
        return os.fspath(data) if isinstance(data, os.PathLike) else data
    joined = _opened(data := held(data), options)
    if joining:
        joining.extend(data, joined)
    for (option, name), values in zip(roles, arrays, strict=False):
        classes = table.classes.get(name) if added else None
        if joined.add(f"the training {option}", values, name, classes=classes) != name:
            raise RegcheckError(f"the training table already has {name}, so pass the table alone as against=.")
    for option, name in roles:
        if name in added and name not in (column.name for column in joined.columns):
            raise RegcheckError(f"{option} is an array, so pass against=(X, y) or (X, y, weights).")
    return joined
