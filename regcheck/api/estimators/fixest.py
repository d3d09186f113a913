"""The models of pyfixest."""

from __future__ import annotations

import warnings
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.api.estimators.data import Data, attempt, crossed
from regcheck.api.estimators.reading import Matrix, Reading, named_in, spread
from regcheck.api.estimators.rows import find_rows
from regcheck.model.fitted import Model

FAMILIES = {"feols": "gaussian", "feglm-gaussian": "gaussian", "fepois": "poisson", "feglm-logit": "binomial"}
ERRORS: dict[str, Literal["robust", "serial", "clustered"]] = {"hetero": "robust", "HAC": "serial", "CRV": "clustered"}


def read_fixest(fitted: Any, data: Data) -> Reading:
    family, name = None if fitted._is_iv else FAMILIES.get(fitted._method), type(fitted).__name__
    labels = [str(label) for label in fitted._coefnames if label != "Intercept"]  # without those it found collinear
    sources = [named_in(label, data.labels) for label in labels]
    effects = [tuple(map(str.strip, effect.split("^"))) for effect in (fitted._fixef or "").split("+") if effect]
    model = Model(
        name=name,
        features=tuple(dict.fromkeys(column for own in (*sources, *effects) for column in own)),
        intercept=bool(effects) or len(labels) < len(fitted._coefnames),
        least_squares=bool(family),
        unlike=None if family else f"regcheck cannot reproduce the fit of {name}",
        errors=ERRORS.get(fitted._vcov_type),
        converged=bool(getattr(fitted, "convergence", True)),
    )
    reading = Reading(model, None, partial(_design, fitted, labels), None, labels, sources, effects=effects)
    reading.family = family or "gaussian"
    data.select(model.features)
    here = _prepared(fitted, data.frame)
    reading.matrix = _matrix(here, labels, len(data.frame))
    target = _settle_target(fitted, here, data)
    if offset := getattr(fitted, "_offset_name", None):
        reading.offset = lambda frame: frame[offset].to_numpy(float, na_value=np.nan)
    if len(clusters := list(fitted._clustervar or ())) == 1 and clusters[0] in data.labels:
        reading.cluster = partial(crossed, data.frame, clusters)
    if not data.weights and fitted._weights_name in data.labels:
        data.weights = fitted._weights_name
    kept = _informative(reading, data, target, fitted._drop_singletons)
    if (rows := _own_rows(fitted, data, target, reading.matrix.rows, kept)) is not None and not fitted._is_iv:
        reading.predictions = spread(np.ravel(fitted.predict(type="response")).astype(float), rows, len(target))
        left_out = reading.matrix.rows & np.isnan(reading.predictions)
        if left_out.any():
            reading.predictions[left_out] = 0
            data.weights = data.table.add("weights", data.weight_values() * ~left_out)
        reading.model = replace(model, rows=len(rows))
    else:
        reading.predictions = _predictions(fitted, data.frame, reading.matrix.rows)
    return reading


def _prepared(fitted: Any, frame: Any) -> Any:
    """A copy of the model, with the matrices of these rows. They are indexed by position."""
    other = copy(fitted)
    other._data, other._drop_singletons = frame.reset_index(drop=True).copy(), False
    base = next(kind for kind in type(fitted).__mro__ if kind.__name__ == "Feols")  # which drops no separated rows
    with warnings.catch_warnings(action="ignore"):
        attempt(lambda: base.prepare_model_matrix(other))  # type: ignore[attr-defined]
    return other


def _matrix(prepared: Any, labels: list[str], size: int) -> Matrix:
    """A level that these rows lack has a column of zeros."""
    values = prepared._X.reindex(index=prepared._Y.index, columns=labels, fill_value=0).to_numpy(float)
    return Matrix(values, np.isin(np.arange(size), prepared._Y.index))


def _design(fitted: Any, labels: list[str], frame: Any) -> Matrix:
    return _matrix(_prepared(fitted, frame), labels, len(frame))


def _settle_target(fitted: Any, here: Any, data: Data) -> Floats:
    if fitted._depvar in data.labels:
        data.target = data.target or fitted._depvar
    elif data.target not in data.table.added:
        values = spread(here._Y.iloc[:, 0].to_numpy(float), here._Y.index, len(data.frame))
        data.join_target(fitted._depvar, values, named_in(fitted._depvar, data.labels))
    return data.target_values()


def _informative(reading: Reading, data: Data, target: Floats, drops_singletons: bool) -> Mask:
    """The rows that pyfixest keeps: not alone in a level, nor in one whose target is all at the family's edge."""
    assert reading.matrix
    kept = reading.matrix.rows.copy()
    codes = [np.unique(crossed(data.frame, effect), return_inverse=True)[1] for effect in reading.effects]
    edges = {"poisson": [0], "binomial": [0, 1]}.get(reading.family, [])
    while True:
        count = np.count_nonzero(kept)
        for own in codes:
            kept &= np.bincount(own, kept)[own] > drops_singletons
            for edge in edges:
                kept &= np.bincount(own, kept & (target != edge))[own] > 0
        if np.count_nonzero(kept) == count:
            return kept


def _own_rows(fitted: Any, data: Data, target: Floats, complete: Mask, kept: Mask) -> Integers | None:
    """Where its rows are, if they are all that it would have kept of the table's."""
    if not hasattr(fitted, "_Y_untransformed"):  # lean=True
        return None
    theirs, ours, labels = fitted._Y_untransformed.to_numpy(float), target[:, None], fitted._Y_untransformed.index
    if hasattr(fitted, "_data"):
        shared = [
            label for label in fitted._data.select_dtypes("number") if label in data.frame.select_dtypes("number")
        ]
        shared = [label for label in shared if fitted._data[label].notna().all()]
        theirs = np.column_stack(
            [fitted._Y_untransformed.loc[fitted._data.index], fitted._data[shared].to_numpy(float)]
        )
        ours, labels = (
            np.column_stack([target, data.frame[shared].to_numpy(float, na_value=np.nan)]),
            fitted._data.index,
        )
    rows = find_rows(data.frame.reset_index(drop=True).index, labels, kept, theirs, ours)
    return rows if rows is not None and complete[rows].all() and kept[rows].sum() == kept.sum() else None


def _predictions(fitted: Any, frame: Any, rows: Mask) -> Floats | None:
    """None where pyfixest cannot predict: with instruments, i() or a^b, and for a lean model with effects."""
    if fitted._is_iv or fitted._icovars or "^" in (fitted._fixef or "") or (fitted._lean and fitted._has_fixef):
        return None
    values = attempt(lambda: copy(fitted).predict(frame[rows].reset_index(drop=True), type="response"))
    return spread(np.ravel(values).astype(float), rows)
