"""A fitted model as columns of the table, and as the options that make regcheck fit the same."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regcheck.api.estimators.data import Data, as_frame, crossed
from regcheck.api.estimators.fixest import read_fixest
from regcheck.api.estimators.reading import Matrix, Reading
from regcheck.api.estimators.scikit import read_estimator
from regcheck.api.estimators.statsmodels import read_result
from regcheck.api.estimators.terms import Terms, find_terms
from regcheck.api.joined import Joined
from regcheck.config.validate import options_from
from regcheck.core.errors import RegcheckError
from regcheck.model.fitted import Model

MOST_JOINED_COLUMNS, MOST_JOINED_CELLS = 2000, 10**8  # of a model's design, which is held in memory
ALIKE = 100  # the ratio of the columns' spreads up to which a solver sees them as scaled


class JoinedModel:
    """Joins a model's design and predictions to the table. `model` has its facts, and `options` its settings."""

    def __init__(
        self, fitted: Any, source: Any, table: Joined, given: Mapping[str, Any], is_split: bool, for_figures: bool
    ) -> None:
        options = options_from(given)
        for option in "predictions", "formula":
            if getattr(options, option):
                raise RegcheckError(f"model= gives the {option}, so leave out {option}=.")
        self._joined: dict[str, int | tuple[str, ...] | None] = {}  # a column of the matrix, an effect, or the offset
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            self._data = data = Data(source, table, options, is_split)
            self._reading = reading = _read(fitted, data)
            terms = self._terms(as_it_is=for_figures and reading.model.penalised)
            self._stored = terms.stored
            self._matrix = self._in_every_row(data.frame, reading.matrix) if reading.matrix and terms.made else None
            self.model = self._facts(terms, self._join(terms))
        self.target = data.target
        self.options = self._settings(given, for_figures)

    def extend(self, source: Any, training: Joined) -> None:
        """Give the training table the columns that the model has given this one."""
        frame, reading = as_frame(source, training), self._reading
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            matrix = self._in_every_row(frame, reading.design(frame)) if reading.design and self._matrix else None
            for name, what in self._joined.items():
                training.add(name, self._values(what, frame, matrix), name, self._data.table.made_from[name])
        table, target = self._data.table, str(self.target)
        if target in table.classes and target in table.made_from:
            label = self._data.labels.get(table.made_from[target][0])
            if label in frame:
                training.add(target, frame[label], target, table.made_from[target], table.classes[target])

    @property
    def has_joined(self) -> bool:
        return bool(self._joined)

    def _terms(self, as_it_is: bool) -> Terms:
        """Trees take the table's columns as they are, and so must a design that is too large to hold."""
        reading, data, model = self._reading, self._data, self._reading.model
        if not reading.matrix:
            return Terms(list(model.features), stretches=dict.fromkeys(model.features, 1))
        terms = find_terms(reading, data, as_it_is)
        model = reading.model = replace(model, intercept=model.intercept or terms.has_ones)
        count = len(terms.made)
        if reading.learner != "trees" and count <= min(MOST_JOINED_COLUMNS, MOST_JOINED_CELLS / len(data.frame)):
            return terms
        if reading.learner != "trees":
            unlike = f"the {count:,} columns that {model.name} computes are too many to hold"
            reading.model = replace(model, unlike=unlike, penalised=True, least_squares=False)
        others = dict.fromkeys(name for at in terms.made for name in reading.sources[at] if name not in terms.stored)
        return replace(terms, stored=terms.stored + [name for name in others if not data.is_prose(name)], made=[])

    def _join(self, terms: Terms) -> list[str]:
        """Gives the names of the design's columns that the table lacked."""
        reading = self._reading
        made = [self._add(reading.labels[at], at, reading.sources[at]) for at in terms.made]
        self._effects = [own[0] if len(own) == 1 else self._add("^".join(own), own, own) for own in reading.effects]
        self._offset = self._add("offset", None, ()) if reading.offset else None
        return made

    def _add(self, label: str, what: int | tuple[str, ...] | None, sources: tuple[str, ...]) -> str:
        values = self._values(what, self._data.frame, self._matrix)
        name = self._data.table.add(label.replace("`", ""), values, made_from=sources or (label,))
        self._joined[name] = what
        return name

    def _values(self, what: int | tuple[str, ...] | None, frame: Any, matrix: Matrix | None) -> Any:
        if isinstance(what, tuple):
            return crossed(frame, what)
        if what is None:
            assert self._reading.offset
            return self._reading.offset(frame)
        assert matrix
        return np.where(self._data.is_complete(self._reading.sources[what], frame), matrix.everywhere(what), np.nan)

    def _in_every_row(self, frame: Any, matrix: Matrix) -> Matrix:
        """A row that lacks one cell still has the columns that are made from its others, so lend it that cell."""
        if matrix.rows.all() or not matrix.rows.any() or not self._reading.design:
            return matrix
        lent, lender = frame.copy(), int(matrix.rows.argmax())
        for name in self._reading.model.features:
            label, places = self._data.labels[name], np.arange(len(frame))
            lent[label] = frame[label].array[np.where(self._data.is_complete([name], frame), places, lender)]
        try:
            return self._reading.design(lent)
        except RegcheckError:  # such a row may hold a level that the model has never seen
            return matrix

    def _facts(self, terms: Terms, made: list[str]) -> Model:
        reading, model = self._reading, self._reading.model
        is_bare = not (terms.coded or terms.is_reduced) and all(stretch == 1 for stretch in terms.stretches.values())
        spreads = np.ones(1)
        if reading.matrix and len(reading.labels) <= MOST_JOINED_COLUMNS:
            spreads = np.array([reading.matrix.column(at).std() for at in range(len(reading.labels))] or [1])
        is_standard = (
            not (terms.coded or terms.is_reduced or self._data.weights)
            and model.intercept
            and np.allclose(spreads, 1, 1e-5)
        )
        # A penalty depends on the columns' units and coding.
        is_known = is_bare or (is_standard and reading.family == "gaussian")
        return replace(
            model,
            features=(*terms.stored, *made, *self._effects),
            coded=(*terms.coded, *self._effects),
            penalty=model.penalty if is_known else None,
            least_squares=model.least_squares and (is_known or not model.penalised),
            standardised=not is_bare and bool(spreads.max() <= ALIKE * spreads[spreads > 0].min(initial=np.inf)),
            stretches=terms.stretches,
            read=model.features,
        )

    def _settings(self, given: Mapping[str, Any], for_figures: bool) -> dict[str, Any]:
        data, reading, model = self._data, self._reading, self.model
        if for_figures and (reason := _why_no_figures(reading, model)):
            raise RegcheckError(f"{reason}, so stats has no figures of it. Leave out model= for those of the table.")
        features = list(model.features)
        if data.options.features:  # what else the caller names is expected of the model
            named = data.candidates()
            features = features + [n for n in named if n not in model.read] if set(model.read) <= set(named) else named
        if not features:
            raise RegcheckError(f"{model.name} has no feature, so there is no design to judge.")
        settings: dict[str, Any] = {"family": reading.family, "learner": reading.learner, "ridge": model.penalty}
        if for_figures and reading.cluster and "group" not in given:
            settings["group"] = data.table.add("cluster", reading.cluster())
        settings |= {"no_intercept": not model.intercept, "categorical": model.coded, **given, "features": features}
        settings |= {"target": data.target, "weights": data.weights}
        if (predictions := reading.predictions) is not None:
            if not (data.options.features or data.options.exclude) and (complete := self._complete()).mean() > 0.5:
                predictions[~complete] = 0  # these rows are left out anyway, and for their cells, not for the model
            settings["predictions"] = data.table.add("predictions", predictions, model.name)
        return self._as_formula(settings) if self._offset or self._effects else settings

    def _complete(self) -> Any:
        joined = [np.isfinite(self._data.table.added[name]) for name in self._joined]
        return np.logical_and.reduce([self._data.is_complete(self._stored), *joined])

    def _as_formula(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Only a formula can state an offset, or fixed effects."""
        target, features, coded, lacks = (
            settings.pop(key) for key in ("target", "features", "categorical", "no_intercept")
        )
        terms = [f"C(`{name}`)" if name in coded else f"`{name}`" for name in features if name not in self._effects]
        terms += [f"offset(`{self._offset}`)"] if self._offset else []
        effects = " | " + " + ".join(f"`{name}`" for name in self._effects) if self._effects else ""
        return settings | {"formula": f"`{target}` ~ {' + '.join(['0' if lacks else '1', *terms])}{effects}"}


def _read(fitted: Any, data: Data) -> Reading:
    if hasattr(fitted, "_coefnames"):
        return read_fixest(fitted, data)
    if hasattr(fitted, "params") and hasattr(getattr(fitted, "model", None), "exog"):
        return read_result(fitted, data)
    if hasattr(fitted, "exog") or not callable(getattr(fitted, "predict", None)):
        kinds = "a fitted scikit-learn estimator, or a result of statsmodels or pyfixest"
        raise RegcheckError(f"model takes {kinds}, not a {type(fitted).__name__}.")
    return read_estimator(fitted, data)


def _why_no_figures(reading: Reading, model: Model) -> str | None:
    if model.unlike or reading.learner == "trees":
        return model.unlike or f"{model.name} is no linear model"
    if model.penalised and not model.penalty:
        return f"regcheck cannot reproduce the penalty of {model.name}"
    return f"{model.name} fills in missing cells, whose rows regcheck leaves out" if model.fills else None
