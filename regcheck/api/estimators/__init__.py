"""Fitted models, read by their attributes: neither scikit-learn nor statsmodels is imported."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from regcheck.api.estimators.data import Data
from regcheck.api.estimators.scikit import read_estimator
from regcheck.api.estimators.statsmodels import read_result
from regcheck.api.joined import Joined
from regcheck.config.validate import options_from
from regcheck.core.errors import RegcheckError
from regcheck.design.layout import MOST_CODED_LEVELS
from regcheck.model.fitted import Model


def audit(
    fitted: Any, source: Any, table: Joined, given: Mapping[str, Any], is_split: bool
) -> tuple[Model, dict[str, Any]]:
    """Join the model's predictions to the table. Gives its facts, and the given options with its defaults."""
    options = options_from(given)
    if options.predictions:
        raise RegcheckError("model= gives the predictions, so leave out predictions=.")
    is_result = hasattr(fitted, "params") and hasattr(getattr(fitted, "model", None), "exog")
    if not is_result and (hasattr(fitted, "exog") or not callable(getattr(fitted, "predict", None))):
        raise RegcheckError(
            f"model takes a fitted scikit-learn regressor or a statsmodels result, not a {type(fitted).__name__}."
        )
    data = Data(source, table, options, is_split)
    model, predictions = read_result(fitted, data) if is_result else read_estimator(fitted, data)
    if not (options.features or options.exclude) and (complete := data.is_complete(model.features)).mean() > 0.5:
        predictions[~complete] = 0  # these rows are left out anyway, and for their cells, not for the model
    name = table.add("predictions", predictions, model.name)
    defaults: dict[str, Any] = {
        "features": model.features,
        "categorical": model.coded,
        "no_intercept": not model.intercept,
    }
    if all(len(data.select([column]).drop_duplicates()) <= MOST_CODED_LEVELS for column in model.coded):
        defaults["ridge"] = model.penalty  # which an absorbed category would refuse
    return model, defaults | dict(given) | {"target": data.target, "weights": data.weights, "predictions": name}
