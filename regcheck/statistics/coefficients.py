"""Coefficients and their standard errors by name, in the table's units. NaN is not identified."""

from __future__ import annotations

import math

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.solution import Solution
from regcheck.model.regression import Regression

INTERCEPT = "(intercept)"


class Coefficients:
    """Besides the slopes there are the constants: the intercept, and the levels of an absorbed category."""

    def __init__(self, fit: Regression, solution: Solution | None = None) -> None:
        design, solution = fit.design, solution or fit.solution
        scaling = solution.scaling
        self._solution, self._labels = solution, design.labels[: design.features]
        self._constants = [INTERCEPT] * design.intercept
        self._centred = np.ones(len(self._constants))  # whether each constant counts from the columns' centre
        self._means: Floats = np.zeros((design.features + 1, len(self._constants)))  # standardised, from there
        self._variances: Floats = self._centred.copy()  # of its mean, as a multiple of that of the whole table's
        if design.absorbed and scaling.level_means is not None:
            self._constants = [f"{design.absorbed}={label}" for label in design.codings[design.absorbed].labels]
            self._centred = np.ones(len(self._constants))
            self._means = scaling.level_means[: design.features + 1].copy()
            self._variances = solution.weight / scaling.level_weight
            if design.roles.intercept:  # the first level is the reference
                self._constants[0], self._centred[1:] = INTERCEPT, 0
                self._means[:, 1:] -= self._means[:, :1]
                self._variances[1:] += self._variances[0]
        origin = (scaling.centre / scaling.scale)[: design.features]
        self._offsets = self._means[:-1] + np.outer(origin, self._centred)

    def of(self, slopes: Floats, level: float = 0, all_identified: bool = False) -> dict[str, float]:
        """From standardised slopes, and the standardised fit at the centre."""
        intercept, coefficients = self._solution.unscaled(slopes)
        shifts = (level + self._means[-1] - slopes @ self._means[:-1]) * self._solution.target_scale
        return self._named(intercept * self._centred + shifts, coefficients, all_identified)

    def standard_errors(self) -> dict[str, float]:
        solution = self._solution
        error = math.sqrt(solution.noise_variance / solution.count) * solution.target_scale
        if solution.likelihood:  # the family fixes the dispersion at 1
            error = 1 / math.sqrt(solution.weight)
        constants = np.sqrt(self._variances + np.sum((solution.whitener @ self._offsets) ** 2, axis=0))
        slopes = error / solution.scaling.scale[: solution.features] * np.sqrt(np.diag(solution.inverse))
        return self._named(error * constants, slopes)

    def _named(self, constants: Floats, slopes: Floats, all_identified: bool = False) -> dict[str, float]:
        solution = self._solution
        if not (all_identified or solution.identified.all()):
            loose = ~solution.identified[:, None]
            offsets = self._offsets * loose
            outside = (offsets - solution.vectors @ (solution.vectors.T @ offsets)) * loose
            is_free = np.linalg.norm(outside, axis=0) <= solution.null_tolerance @ abs(offsets) + 1e-12
            constants, slopes = np.where(is_free, constants, np.nan), np.where(solution.identified, slopes, np.nan)
        names = [*self._constants[:1], *self._labels, *self._constants[1:]]
        return dict(zip(names, np.concatenate([constants[:1], slopes, constants[1:]]).tolist(), strict=True))
