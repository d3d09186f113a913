"""scikit-learn's regressors and pipelines, and anything else with `predict`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Mask
from regcheck.api.estimators.data import Data, as_matrix, predicted
from regcheck.core.errors import RegcheckError
from regcheck.model.fitted import Model

SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
IMPUTERS = ("SimpleImputer", "KNNImputer", "IterativeImputer")
RIDGES = ("Ridge", "RidgeCV")


@dataclass
class Preparation:
    """What the steps before the regressor do to the table's columns."""

    read: list[str]
    coded: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)  # of the steps
    keeps_span: bool = True

    def follow(self, steps: Sequence[Any], names: list[str], is_first: bool = True) -> None:
        """Only up to the first step that changes the columns is it known which are which."""
        for step in steps:
            if step is None or isinstance(step, str):  # "passthrough"
                continue
            kind = type(step).__name__
            if kind == "Pipeline":
                self.follow([inner for _, inner in step.steps], names, is_first)
            elif kind == "ColumnTransformer" and is_first:
                self._follow_columns(step, names)
            elif kind == "OneHotEncoder" and is_first:
                self.coded.update(names)
                self.keeps_span &= step.min_frequency is None and step.max_categories is None
            elif kind != "FunctionTransformer" or step.func is not None:
                self.kinds.add(kind)
                self.keeps_span &= kind in (*SCALERS, *IMPUTERS) and not getattr(step, "clip", False)
            is_first &= kind in (*SCALERS, *IMPUTERS)

    def _follow_columns(self, transformer: Any, names: list[str]) -> None:
        used: set[str] = set()
        for _, step, selection in transformer.transformers_:
            if not (isinstance(step, str) and step == "drop"):
                used.update(chosen := _selected(selection, names))
                self.follow([step], chosen)
        self.read = [name for name in self.read if name in used or name not in names]


def read_estimator(estimator: Any, data: Data) -> tuple[Model, Floats]:
    steps, final = _unwrapped(estimator)
    kind, target = type(final).__name__, data.target_values()
    if hasattr(final, "classes_"):
        raise RegcheckError(f"the model is a classifier ({kind}), and regcheck audits regressions.")
    is_named = hasattr(estimator, "feature_names_in_")
    names = list(map(str, estimator.feature_names_in_)) if is_named else _unnamed(estimator, data)
    preparation = Preparation(names)
    if hasattr(estimator, "n_features_in_"):  # or else it is not fitted, which predict will say
        preparation.follow(steps, names)
    takes_frame = is_named or not (data.is_array or hasattr(estimator, "n_features_in_"))
    columns = data.frame.reindex(columns=[data.labels.get(name, name) for name in names]) if takes_frame else None
    complete = data.is_complete(preparation.read)

    def inputs(rows: Mask) -> Any:
        if columns is None:
            return as_matrix(data.select(names)[rows])
        return columns[rows].set_axis(names, axis=1).copy()

    def predict(rows: Mask) -> Any:
        return estimator.predict(inputs(rows))

    try:
        predictions = predicted(predict, np.ones(len(complete), bool))
    except RegcheckError:
        if complete.all():
            raise
        predictions = predicted(predict, complete)

    intercept = bool(getattr(final, "fit_intercept", True))
    coded, features = tuple(sorted(preparation.coded)), tuple(preparation.read)
    model = Model(name=kind, features=features, coded=coded, intercept=intercept, penalty=_penalty(final))
    is_imputed = np.isfinite(predictions[~complete]).any()
    if is_imputed or not _is_least_squares(steps, final, preparation, data):
        return model, predictions

    weights = data.weight_values()
    rows = complete & np.isfinite(target) & (weights > 0)
    if hasattr(final, "singular_") and rows.any():
        is_own = _has_same_spread(final, _transformed(steps, inputs(rows)), weights[rows])
    else:
        is_own = not intercept or _has_same_mean(target[rows], predictions[rows], weights[rows])
    model = replace(
        model,
        least_squares=True,
        rows=int(rows.sum()) if is_own else None,
        standardised=bool(preparation.kinds.intersection(SCALERS)),
        rank=int(final.rank_) + intercept if hasattr(final, "rank_") else None,
    )
    return model, predictions


def _unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that prepare the columns, and the regressor, out of searches and nested pipelines."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(getattr(estimator, "steps", None), list):
        return [], estimator
    *first, last = (step for _, step in estimator.steps)
    more, final = _unwrapped(last)
    return [*first, *more], final


def _unnamed(estimator: Any, data: Data) -> list[str]:
    if hasattr(estimator, "n_features_in_"):
        return data.by_position(estimator.n_features_in_)
    return [name for name in data.candidates() if name != data.weights]


def _selected(selection: Any, names: list[str]) -> list[str]:
    """A ColumnTransformer takes names, positions, a mask, or a slice of either."""
    if isinstance(selection, slice):
        start, stop = selection.start, selection.stop
        start = names.index(start) if isinstance(start, str) else start
        return names[start : names.index(stop) + 1 if isinstance(stop, str) else stop : selection.step]
    keys = np.atleast_1d(selection).tolist()
    if keys and isinstance(keys[0], bool):
        return [name for name, chosen in zip(names, keys, strict=True) if chosen]
    return [key if isinstance(key, str) else names[key] for key in keys]


def _penalty(final: Any) -> float | None:
    if type(final).__name__ not in RIDGES:
        return None
    return float(np.ravel(final.alpha_ if hasattr(final, "alpha_") else final.alpha)[0])


def _is_least_squares(steps: Sequence[Any], final: Any, preparation: Preparation, data: Data) -> bool:
    """A penalty depends on the columns' units and coding, and so does a fit with no intercept."""
    kind = type(final).__name__
    if kind not in ("LinearRegression", *RIDGES) or getattr(final, "positive", False) or not preparation.keeps_span:
        return False
    is_bare = not preparation.coded and preparation.kinds <= set(IMPUTERS)
    if kind == "LinearRegression":
        return is_bare or bool(final.fit_intercept)
    is_standard = [type(step).__name__ for step in steps] == ["StandardScaler"] and final.fit_intercept
    is_direct = getattr(final, "solver_", "svd") in ("cholesky", "svd")
    return is_direct and (is_bare or (is_standard and not data.weights))


def _transformed(steps: Sequence[Any], inputs: Any) -> Floats:
    for step in steps:
        if hasattr(step, "transform"):
            inputs = step.transform(inputs)
    return np.asarray(inputs.toarray() if hasattr(inputs, "toarray") else inputs, float)


def _has_same_spread(final: Any, columns: Floats, weights: Floats) -> bool:
    """The singular values that the solver saw are a fingerprint of its rows and weights."""
    if final.fit_intercept:
        columns = columns - np.average(columns, axis=0, weights=weights)
    unit = float(final.singular_.max()) or 1.0
    seen, here = np.sum((final.singular_.astype(float) / unit) ** 2), np.sum(weights @ (columns / unit) ** 2)
    return bool(abs(here - seen) <= (1e-4 if final.singular_.dtype == np.float32 else 1e-9) * seen)


def _has_same_mean(target: Floats, predictions: Floats, weights: Floats) -> bool:
    """With an intercept, the residuals of the rows that were fitted sum to zero."""
    slack = 1e-5 if predictions.dtype == np.float32 else 1e-9
    return bool(abs(weights @ (target - predictions)) <= slack * (weights @ abs(target)))
