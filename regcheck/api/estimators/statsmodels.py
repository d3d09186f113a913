"""The results of statsmodels, from formulas or from arrays."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.api.estimators.data import Data, as_matrix, predicted
from regcheck.core.errors import RegcheckError
from regcheck.model.fitted import Model
from regcheck.readers.memory import column_name

VARIABLE = r"""(?:Q\(["'](?P<quoted>[^"']+)["']\)|`(?P<ticked>[^`]+)`|(?P<bare>[^\W\d]\w*))"""
MAIN_EFFECT = re.compile(rf"(?P<coded>C\()?{VARIABLE}(?(coded)(?:,[^:]*)?\))(?P<level>\[(?:(?!\]:).)*\])?")


@dataclass
class Terms:
    """How the model's design comes from the table's columns."""

    features: list[str]
    intercept: bool
    coded: set[str] = field(default_factory=set)
    is_plain: bool = True  # it has no transform or interaction


def read_result(result: Any, data: Data) -> tuple[Model, Floats]:
    inner = result.model
    is_formula = getattr(inner, "formula", None) is not None
    _settle_target(inner, data, is_formula)
    target = data.target_values()
    terms, predictions = _by_formula(result, data) if is_formula else _by_columns(result, data)
    features, coded = tuple(terms.features), tuple(sorted(terms.coded))
    model = Model(name=type(inner).__name__, features=features, coded=coded, intercept=terms.intercept, centres=False)
    if model.name not in ("OLS", "WLS") or not hasattr(result, "rsquared"):  # a regularised fit has none
        return model, predictions
    model = replace(model, least_squares=terms.is_plain, rank=int(inner.rank) if terms.is_plain else None)
    rows = _own_rows(result, data, target, predictions)
    if rows is None:
        return model, predictions
    weights = np.ones(len(target))
    weights[rows] = inner.weights
    if not data.weights and not data.is_split and (weights != 1).any():
        data.weights = data.table.add("weights", weights)
    ratio = data.weight_values()[rows] * weights[rows].mean() / data.weight_values()[rows].mean()
    if np.allclose(ratio, weights[rows], rtol=1e-6, atol=0):
        model = replace(
            model,
            rows=int(np.count_nonzero(weights[rows] > 0)),
            residual_df=round(result.df_resid),
            r2=float(result.rsquared),
            adjusted_r2=float(result.rsquared_adj),
        )
    return model, predictions


def _settle_target(inner: Any, data: Data, is_formula: bool) -> None:
    """The model's own, unless the caller gave one. A formula may have transformed it."""
    name = str(inner.endog_names)
    if match := re.fullmatch(VARIABLE, name):
        name = _variable(match)
    elif is_formula and data.target not in data.table.added:
        original, labels = inner.data.frame, inner.data.row_labels
        if not (hasattr(original, "equals") and original.equals(data.frame) and data.frame.index.is_unique):
            raise RegcheckError(f"the model predicts {name}, so pass those values as target=.")
        values = np.full(len(data.frame), np.nan)
        values[data.frame.index.get_indexer(labels)] = inner.endog
        data.target = data.table.add("target", values, name)
    if not data.target and name in data.labels and (is_formula or hasattr(inner.data.orig_endog, "iloc")):
        data.target = name


def _variable(match: re.Match[str]) -> str:
    return match["quoted"] or match["ticked"] or match["bare"]


def _by_formula(result: Any, data: Data) -> tuple[Terms, Floats]:
    names = result.model.exog_names
    terms = Terms([], "Intercept" in names)
    for name in names:
        if name in data.labels:
            terms.features.append(name)
        elif match := MAIN_EFFECT.fullmatch(name):
            if name != "Intercept":
                terms.features.append(_variable(match))
                terms.coded.update([_variable(match)] if match["level"] else [])
        else:
            terms.is_plain = False
            code = re.sub(r"\[T\.[^\]]*\]|\w+\.(?=[^\W\d])|\b(?!Q\()\w+(?=\()", " ", name)  # no levels or functions
            terms.features += [found for m in re.finditer(VARIABLE, code) if (found := _variable(m)) in data.labels]
    terms.features = list(dict.fromkeys(terms.features))
    terms.is_plain &= bool(terms.features)
    return terms, predicted(lambda rows: result.predict(data.frame[rows].copy()), data.is_complete(terms.features))


def _by_columns(result: Any, data: Data) -> tuple[Terms, Floats]:
    exog, original = result.model.exog, result.model.data.orig_exog
    constant = (np.ptp(exog, axis=0) == 0) & (exog[0] != 0)
    constant &= np.cumsum(constant) == 1  # the intercept; any other is a feature
    if hasattr(original, "iloc"):
        labels = original.columns if original.ndim == 2 else [original.name]
        names = [column_name(label) for label, is_constant in zip(labels, constant, strict=True) if not is_constant]
    if not hasattr(original, "iloc") or not set(names) <= set(data.labels):
        if hasattr(original, "iloc") and not all(name.isdigit() for name in names):
            return _by_fitted_values(result, data, bool(constant.any()))
        names = data.by_position(int(np.count_nonzero(~constant)), len(constant))
        if len(names) == len(constant):
            names = [name for name, is_constant in zip(names, constant, strict=True) if not is_constant]

    def predict(rows: Mask) -> Any:
        matrix = np.tile(exog[0], (int(rows.sum()), 1)).astype(float)
        matrix[:, ~constant] = as_matrix(data.select(names)[rows])
        return result.predict(matrix)

    return Terms(names, bool(constant.any())), predicted(predict, data.is_complete(names))


def _by_fitted_values(result: Any, data: Data, intercept: bool) -> tuple[Terms, Floats]:
    """Its columns were made from the table's, as by get_dummies, so it can speak only of its own rows."""
    target = data.target_values()
    rows = _rows_with_target(result.model, data, target, np.isfinite(target))
    if rows is None:
        lacking = next(name for name in map(str, result.model.exog_names) if name not in (*data.labels, "const"))
        raise RegcheckError(f"the model reads {lacking}, which the table lacks, and was fitted on other rows.")
    predictions = np.full(len(target), np.nan)
    predictions[rows] = result.fittedvalues
    return Terms([], intercept or bool(result.model.k_constant), is_plain=False), predictions


def _own_rows(result: Any, data: Data, target: Floats, predictions: Floats) -> Integers | None:
    """Where the model's rows are in the table, if they are all of its usable rows, unchanged."""
    usable = np.isfinite(target) & np.isfinite(predictions)
    rows = _rows_with_target(result.model, data, target, usable)
    if rows is None or len(rows) != np.count_nonzero(usable):
        return None
    return rows if np.allclose(predictions[rows], result.fittedvalues, 1e-6, 1e-6 * np.ptp(target[rows])) else None


def _rows_with_target(inner: Any, data: Data, target: Floats, usable: Mask) -> Integers | None:
    """By label, in order, or in the order of the target."""
    in_order, index = np.flatnonzero(usable), data.frame.index
    choices = [in_order]
    if inner.data.row_labels is not None and index.is_unique:
        choices.insert(0, index.get_indexer(inner.data.row_labels))
    if len(in_order) == len(inner.endog):
        choices.append(in_order[np.argsort(target[in_order])][np.argsort(np.argsort(inner.endog))])
    for rows in choices:
        if len(rows) == len(inner.endog) and (rows >= 0).all() and np.allclose(target[rows], inner.endog, 1e-9, 0):
            return rows
    return None
