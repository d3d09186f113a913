"""scikit-learn's estimators and pipelines, and anything else with `predict`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regcheck.algebra import Floats, Mask
from regcheck.api.estimators.data import Data, predicted
from regcheck.api.estimators.pipeline import Pipeline
from regcheck.api.estimators.reading import Reading, dense
from regcheck.api.estimators.rows import has_same_mean
from regcheck.core.errors import RegcheckError
from regcheck.model.fitted import Model

RIDGES = ("Ridge", "RidgeCV")
LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
SQUARED_LOSS = (
    "LinearRegression",
    "Ridge",
    "Lasso",
    "ElasticNet",
    "Lars",
    "OrthogonalMatchingPursuit",
    "BayesianRidge",
    "ARDRegression",
)  # with their CV and IC forms
TREES = ("Tree", "Forest", "GradientBoosting", "XGB", "LGBM", "CatBoost")  # in the name of a class or of its base


def read_estimator(estimator: Any, data: Data) -> Reading:
    steps, final = _unwrapped(estimator)
    is_classifier = hasattr(final, "classes_")
    if is_classifier:
        _settle_classes(final, data)
    target, pipeline = data.target_values(), Pipeline(estimator, steps, data)
    predictions, complete = None, data.is_complete(pipeline.read)
    if predict := _predictor(estimator, is_classifier):
        try:
            predictions = predicted(lambda rows: predict(pipeline.inputs(data.frame[rows])), np.ones(len(target), bool))
        except RegcheckError:
            if complete.all():
                raise
            predictions = predicted(lambda rows: predict(pipeline.inputs(data.frame[rows])), complete)
    family, is_tree = _family(final), _is_tree(final)
    penalty, penalised = _penalty(final)
    model = Model(
        name=type(final).__name__,
        features=tuple(pipeline.read),
        intercept=bool(getattr(final, "fit_intercept", True)),
        penalty=penalty,
        penalised=penalised,
        fills=predictions is not None and bool(np.isfinite(predictions[~complete]).any()),
        unlike=None if family or is_tree else f"regcheck cannot reproduce the fit of {type(final).__name__}",
        converged=_has_converged(final),
    )
    reading = Reading(model, predictions, family=family or ("binomial" if is_classifier else "gaussian"))
    reading.learner = "trees" if is_tree else "linear"
    pipeline.describe(reading)
    if predictions is not None and not model.fills and _is_exact(final, family, model):
        rows = complete & np.isfinite(target) & (data.weight_values() > 0)
        reading.model = replace(
            reading.model,
            least_squares=True,
            rows=int(rows.sum()) if _is_own(final, reading, data, pipeline, rows) else None,
            rank=int(final.rank_) + model.intercept if hasattr(final, "rank_") else None,
        )
    return reading


def _unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that prepare the columns, and the last estimator, out of searches and nested pipelines."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(getattr(estimator, "steps", None), list):
        return [], estimator
    *first, last = (step for _, step in estimator.steps)
    more, final = _unwrapped(last)
    return [*first, *more], final


def _settle_classes(final: Any, data: Data) -> None:
    """The second class is 1, and `class_weight` is a weight for each row."""
    if np.shape(final.classes_) != (2,):
        raise RegcheckError(f"the model is a classifier of {len(final.classes_)} classes, and regcheck audits two.")
    data.code_target(*final.classes_)
    target, weights = data.target_values(), getattr(final, "class_weight", None)
    if type(final).__name__ in LOGISTIC and weights is not None and not data.is_split:
        given = data.weight_values()
        totals = np.array([np.nansum(given[target == value]) for value in (0, 1)])
        each = totals.sum() / 2 / totals if isinstance(weights, str) else [weights.get(c, 1) for c in final.classes_]
        data.weights = data.table.add("weights", given * np.where(target == 1, each[1], each[0]))


def _predictor(estimator: Any, is_classifier: bool) -> Callable[[Any], Any] | None:
    if not is_classifier:
        return estimator.predict  # type: ignore[no-any-return]
    return (lambda inputs: estimator.predict_proba(inputs)[:, 1]) if hasattr(estimator, "predict_proba") else None


def _family(final: Any) -> str | None:
    """The one whose deviance the estimator minimises, but for a penalty."""
    kind, link = type(final).__name__, getattr(final, "link", "auto")
    if kind.startswith(SQUARED_LOSS) and not hasattr(final, "classes_"):
        return "gaussian"
    if kind == "TweedieRegressor":
        families = {(0, "auto"): "gaussian", (0, "identity"): "gaussian", (1, "auto"): "poisson", (1, "log"): "poisson"}
        return families.get((final.power, link))
    if kind.startswith("SGD"):
        return {"squared_error": "gaussian", "log_loss": "binomial"}.get(final.loss)
    return "binomial" if kind in LOGISTIC else "poisson" if kind == "PoissonRegressor" else None


def _is_tree(final: Any) -> bool:
    """Bagging, boosting and a transformed target are of whatever they hold."""
    if any(word in kind.__name__ for kind in type(final).__mro__ for word in TREES):
        return True
    inner = [final.regressor_] if hasattr(final, "regressor_") else list(getattr(final, "estimators_", ()))
    return bool(inner) and all(_is_tree(_unwrapped(own)[1]) for own in inner)


def _penalty(final: Any) -> tuple[float | None, bool]:
    """The λ of a pure ridge, and whether there is any penalty. An unknown estimator is taken to have one."""
    kind = type(final).__name__
    if kind in RIDGES:
        penalty = float(np.ravel(final.alpha_ if hasattr(final, "alpha_") else final.alpha)[0])
        return penalty, penalty > 0
    if kind in LOGISTIC:
        norm, inverse = (
            getattr(final, "penalty", "l2"),
            float(np.ravel(final.C_ if hasattr(final, "C_") else final.C)[0]),
        )
        if norm is None or inverse == np.inf:
            return None, False
        ratio = np.ravel(getattr(final, "l1_ratio_", getattr(final, "l1_ratio", 0)))[0]
        is_ridge = (norm == "l2" or (norm != "l1" and not ratio)) and final.solver != "liblinear"
        return 1 / inverse if is_ridge else None, True
    is_free = kind == "LinearRegression" or (kind in ("PoissonRegressor", "TweedieRegressor") and not final.alpha)
    return None, not is_free


def _has_converged(final: Any) -> bool:
    steps, most = getattr(final, "n_iter_", None), getattr(final, "max_iter", None)
    return steps is None or most is None or bool(np.max(steps) < most)


def _is_exact(final: Any, family: str | None, model: Model) -> bool:
    """Whether it solves the equations that regcheck does: with no penalty or bound, or as ridge by a direct solver."""
    if not family or getattr(final, "positive", False):
        return False
    if type(final).__name__ in RIDGES:
        return getattr(final, "solver_", "svd") in ("cholesky", "svd")
    return not model.penalised and (family != "gaussian" or type(final).__name__ == "LinearRegression")


def _is_own(final: Any, reading: Reading, data: Data, pipeline: Pipeline, rows: Mask) -> bool:
    """Whether it was fitted on these rows with these weights, as far as that shows."""
    assert reading.predictions is not None
    weights = data.weight_values()[rows]
    if hasattr(final, "singular_") and rows.any():
        return _has_same_spread(final, dense(pipeline.transformed(data.frame[rows])), weights)
    if not reading.model.intercept or not reading.model.converged:
        return True
    return has_same_mean(data.target_values()[rows], reading.predictions[rows], weights, reading.family != "gaussian")


def _has_same_spread(final: Any, columns: Floats, weights: Floats) -> bool:
    """The singular values that the solver saw are a fingerprint of its rows and weights."""
    if final.fit_intercept:
        columns = columns - np.average(columns, axis=0, weights=weights)
    unit = float(final.singular_.max()) or 1.0
    seen, here = np.sum((final.singular_.astype(float) / unit) ** 2), np.sum(weights @ (columns / unit) ** 2)
    return bool(abs(here - seen) <= (1e-4 if final.singular_.dtype == np.float32 else 1e-9) * seen)
