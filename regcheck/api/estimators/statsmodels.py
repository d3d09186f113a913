"""The results of statsmodels, from formulas or from arrays."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.api.estimators.data import Data, as_matrix, attempt, predicted
from regcheck.api.estimators.reading import Matrix, Reading, named_in, spread
from regcheck.api.estimators.rows import find_rows, has_same_mean
from regcheck.core.errors import RegcheckError
from regcheck.model.fitted import Model
from regcheck.readers.memory import column_name

FAMILIES = {"OLS": "gaussian", "WLS": "gaussian", "Logit": "binomial", "Poisson": "poisson"}
LINKS = {("Gaussian", "identity"): "gaussian", ("Binomial", "logit"): "binomial", ("Poisson", "log"): "poisson"}
PINV_CUTOFF = 1e-15  # of its fit; its `rank` has another


def read_result(result: Any, data: Data) -> Reading:
    inner, family = result.model, _family(result.model)
    reading = Reading(_facts(result, family), None, family=family or "gaussian")
    names, constant = _columns(inner)
    reading.model = replace(reading.model, intercept=bool(constant.any()))
    reading.labels = [name for name, is_constant in zip(names, constant, strict=True) if not is_constant]
    target = _settle_target(inner, data)
    rows = _settle_design(result, reading, constant, data, target)
    if target is None:
        _join_target(inner, reading, data, rows)
    offset = _settle_offset(inner, reading, data, rows)
    assert reading.matrix
    exog = np.tile(inner.exog[0] if inner.exog is not None else np.ones(len(names)), (len(reading.matrix.values), 1))
    exog = exog.astype(float)
    exog[:, ~constant] = reading.matrix.values
    if offset is not None or not _has_offset(inner):
        more = {} if offset is None else {"offset": offset[reading.matrix.rows]}
        reading.predictions = predicted(lambda _: result.predict(exog, transform=False, **more), reading.matrix.rows)
    if reading.predictions is not None and not reading.model.unlike:
        _settle_rows(result, reading, data, rows)
    return reading


def _family(inner: Any) -> str | None:
    if type(inner).__name__ == "GLM":
        return LINKS.get((type(inner.family).__name__, type(inner.family.link).__name__.lower()))
    return FAMILIES.get(type(inner).__name__)


def _facts(result: Any, family: str | None) -> Model:
    inner = result.model
    name, kind = type(inner).__name__, type(getattr(result, "_results", result)).__name__
    if name == "GLM" and not family:
        name = f"a {type(inner.family).__name__} GLM with the {type(inner.family.link).__name__.lower()} link"
    # With refit=True, a lasso is an ordinary result with zeros.
    penalised = kind.startswith(("L1", "Regularized")) or bool(getattr(result, "regularized", False))
    covariance = str(getattr(result, "cov_type", "nonrobust")).lower()
    errors: Literal["robust", "serial", "clustered"] | None = None
    if covariance not in ("nonrobust", "fixed scale", "fixed_scale"):
        errors = "clustered" if "cluster" in covariance else "serial" if covariance[:2] in ("ha", "nw") else "robust"
    return Model(
        name=type(inner).__name__,
        centres=False,
        least_squares=bool(family) and not penalised,
        unlike=None if family else f"regcheck cannot reproduce the fit of {name}",
        penalised=penalised,
        errors=errors,
        dispersed=family in ("binomial", "poisson") and getattr(inner, "scaletype", None) is not None,
        converged=bool(
            (getattr(result, "mle_retvals", None) or {}).get("converged", getattr(result, "converged", True))
        ),
    )


def _columns(inner: Any) -> tuple[list[str], Mask]:
    """The names of the design's columns, and which is the intercept. Any other constant is a feature."""
    names, exog = list(map(str, inner.exog_names)), inner.exog
    if hasattr(original := inner.data.orig_exog, "iloc"):
        names = list(map(column_name, original.columns if original.ndim == 2 else [original.name]))
    if exog is None:  # after remove_data()
        return names, np.isin(names, ("const", "Intercept"))
    constant = (np.ptp(exog, axis=0) == 0) & (exog[0] != 0)
    return names[: exog.shape[1]], constant & (np.cumsum(constant) == 1)


def _settle_target(inner: Any, data: Data) -> Floats | None:
    """The model's own, unless the caller gave one. None where a formula has made it, and the caller gave no array."""
    name, is_formula = str(inner.endog_names), getattr(inner, "formula", None) is not None
    named = named_in(name, data.labels)
    if is_formula and not (named and name in (named[0], f"`{named[0]}`", f"Q('{named[0]}')", f'Q("{named[0]}")')):
        if named or not data.target:
            return data.target_values() if data.target in data.table.added else None
    elif not data.target and named and (is_formula or (name in data.labels and hasattr(inner.data.orig_endog, "iloc"))):
        data.target = named[0]
    return data.target_values()


def _settle_design(result: Any, reading: Reading, constant: Mask, data: Data, target: Floats | None) -> Integers | None:
    """Evaluate the design on the table, or else take the model's own. Gives its rows, if they are in the table."""
    inner, rows, failure = result.model, None, None
    try:
        if getattr(inner, "formula", None) is not None:
            reading.sources = [named_in(label, data.labels) for label in reading.labels]
            reading.design = partial(_by_formula, result, _read(reading), constant, data)
        else:
            reading.sources, reading.design = _by_columns(reading.labels, constant, data)
        reading.matrix = matrix = reading.design(data.frame)
    except RegcheckError as error:
        failure = error
    if inner.exog is not None:
        theirs, labels, size = inner.exog[:, ~constant], inner.data.row_labels, len(data.frame)
        if not failure:
            ours = np.full((size, theirs.shape[1]), np.nan)
            ours[matrix.rows] = matrix.values
            if target is not None:
                theirs, ours = np.column_stack([theirs, inner.endog]), np.column_stack([ours, target])
            rows = find_rows(data.frame.index, labels, np.asarray(np.isfinite(ours).all(axis=1)), theirs, ours)
        if rows is None and target is not None and not data.is_split and not hasattr(inner, "formula"):
            rows = find_rows(data.frame.index, labels, np.isfinite(target), inner.endog[:, None], target[:, None])
            if rows is not None:  # its columns were made by hand, so it can speak only of its own rows
                reading.design, reading.by_hand, failure = None, True, None
                reading.matrix = Matrix(inner.exog[:, ~constant][np.argsort(rows)], np.isin(np.arange(size), rows))
                reading.sources = [named_in(label, data.candidates()) for label in reading.labels]
    if failure:
        raise failure
    reading.model = replace(reading.model, features=tuple(_read(reading)))
    return rows


def _read(reading: Reading) -> list[str]:
    return list(dict.fromkeys(name for sources in reading.sources for name in sources))


def _by_formula(result: Any, read: list[str], constant: Mask, data: Data, frame: Any) -> Matrix:
    rows = data.is_complete(read, frame)
    # A file's text comes as categories, whose order patsy would hold against that of the fit.
    plain = frame[rows].astype(dict.fromkeys(frame.select_dtypes("category"), object)).reset_index(drop=True)
    values = np.asarray(attempt(lambda: result._transform_predict_exog(plain)[0]), float)[:, ~constant]
    finite = np.isfinite(values).all(axis=1)
    rows[rows] = finite
    return Matrix(values[finite], rows)


def _by_columns(labels: list[str], constant: Mask, data: Data) -> tuple[list[tuple[str, ...]], Any]:
    names = labels
    if not set(names) <= set(data.labels):
        if not all(name.removeprefix("x").isdigit() for name in names):
            lacking = next(name for name in names if name not in data.labels)
            raise RegcheckError(f"the model reads {lacking}, which the table lacks, and was fitted on other rows.")
        names = data.by_position(len(labels), len(constant))
        if len(names) == len(constant):
            names = [name for name, is_constant in zip(names, constant, strict=True) if not is_constant]

    def design(frame: Any) -> Matrix:
        rows = data.is_complete(names, frame)
        return Matrix(attempt(lambda: as_matrix(data.select(names, frame)[rows]).astype(float)), rows)

    return [(name,) for name in names for _ in range(data.size(name))], design


def _join_target(inner: Any, reading: Reading, data: Data, rows: Integers | None) -> None:
    """A formula's left side cannot be evaluated again, so the model's values serve for its own rows."""
    name = "/".join(map(str, np.atleast_1d(inner.endog_names)[:1]))
    sources = tuple(
        dict.fromkeys(n for own in np.atleast_1d(inner.endog_names) for n in named_in(str(own), data.labels))
    )
    assert reading.matrix
    left = np.delete(reading.matrix.rows & data.is_positive(sources), [] if rows is None else rows)
    if rows is None or left.any():
        raise RegcheckError(f"the model predicts {name}, so pass those values as target=.")
    data.join_target(name, spread(np.asarray(inner.endog, float), rows, len(data.frame)), sources)


def _has_offset(inner: Any) -> bool:
    return any(getattr(inner, key, None) is not None for key in ("offset", "exposure")) or bool(
        getattr(inner, "_has_exposure", False)
    )


def _settle_offset(inner: Any, reading: Reading, data: Data, rows: Integers | None) -> Floats | None:
    """statsmodels keeps only its numbers. Other rows have one if a column, or its logarithm, gave those."""
    if not _has_offset(inner):
        return None
    parts = [part for key in ("offset", "exposure") if (part := getattr(inner, key, None)) is not None]
    own, fitted = np.asarray(sum(parts), float), _fitted_frame(inner) if rows is None else data.frame.iloc[rows]
    if parts and fitted is not None:
        for label in fitted.select_dtypes("number").columns.intersection(data.frame.columns):
            for function in np.positive, np.log:
                if np.allclose(_numbers(function, label, fitted), own, 1e-9, 1e-12):
                    reading.offset = partial(_numbers, function, label)
                    return reading.offset(data.frame)
    if parts and rows is not None and not data.is_split:
        values = spread(own, rows, len(data.frame))
        reading.offset = lambda _: values
        return values
    reading.model = replace(reading.model, unlike=f"the offset of {reading.model.name} is not known for these rows")
    return None


def _fitted_frame(inner: Any) -> Any:
    """The rows that a formula was fitted on, with all of their columns."""
    frame: Any = getattr(inner.data, "frame", None)
    return frame.loc[inner.data.row_labels] if hasattr(frame, "loc") and frame.index.is_unique else None


def _numbers(function: Any, label: Any, frame: Any) -> Floats:
    return np.asarray(function(frame[label].to_numpy(float, na_value=np.nan)))


def _settle_rows(result: Any, reading: Reading, data: Data, rows: Integers | None) -> None:
    """Take its weights and its figures, if it was fitted on all of the usable rows."""
    inner, model, target = result.model, reading.model, data.target_values()
    assert reading.predictions is not None
    usable = np.isfinite(target) & np.isfinite(reading.predictions)
    if (singular := getattr(inner, "wexog_singular_values", None)) is not None and model.least_squares:
        model = reading.model = replace(model, rank=int(np.count_nonzero(singular > PINV_CUTOFF * singular.max())))
    if inner.exog is None:
        weights, is_whole = data.weight_values()[usable], result.nobs == np.count_nonzero(usable)
        if is_whole and has_same_mean(
            target[usable], reading.predictions[usable], weights, reading.family != "gaussian"
        ):
            reading.model = replace(model, rows=int(np.count_nonzero(weights)))
        return
    if rows is None or len(rows) != np.count_nonzero(usable):
        return
    keys = ("var_weights", "freq_weights", "n_trials") if model.name == "GLM" else ("weights",)
    weights = np.prod([np.broadcast_to(getattr(inner, key, 1.0), len(rows)) for key in keys], axis=0)
    if not data.take_weights(rows, weights):
        return
    reading.model = model = replace(model, rows=int(np.count_nonzero(weights > 0)))
    if model.rank is not None:
        figures = {"r2": float(result.rsquared), "adjusted_r2": float(result.rsquared_adj)}
        reading.model = replace(model, residual_df=len(rows) - model.rank, **figures)  # type: ignore[arg-type]
    groups = np.asarray((getattr(result, "cov_kwds", None) or {}).get("groups"))
    if model.errors == "clustered" and np.shape(groups) == (len(rows),):
        reading.cluster = partial(spread, np.unique(groups, return_inverse=True)[1] + 0.0, rows, len(target))
