"""Fitted models, read by their attributes: neither scikit-learn nor statsmodels is imported."""

from __future__ import annotations

from typing import Any

from regcheck.errors import RegcheckError
from regcheck.estimators.data import Data
from regcheck.estimators.scikit import read_estimator
from regcheck.estimators.statsmodels import read_result
from regcheck.joined import Joined
from regcheck.model import Model
from regcheck.options import Options


def audit(fitted: Any, source: Any, table: Joined, options: Options, is_split: bool) -> tuple[Model, dict[str, Any]]:
    """Join the model's predictions to the table. Gives its facts, and the options that it implies."""
    if options.predictions:
        raise RegcheckError("model= gives the predictions, so leave out predictions=.")
    is_result = hasattr(fitted, "params") and hasattr(getattr(fitted, "model", None), "exog")
    if not is_result and (hasattr(fitted, "exog") or not callable(getattr(fitted, "predict", None))):
        raise RegcheckError(
            f"model takes a fitted scikit-learn regressor or a statsmodels result, not a {type(fitted).__name__}."
        )
    data = Data(source, table, options, is_split)
    model, predictions, defaults = read_result(fitted, data) if is_result else read_estimator(fitted, data)
    defaults |= {"features": model.features, "categorical": model.coded}
    unset = {key: value for key, value in defaults.items() if getattr(options, key) == getattr(Options(), key)}
    roles = {"target": data.target, "weights": data.weights}
    return model, unset | roles | {"predictions": table.add("predictions", predictions, model.name)}
