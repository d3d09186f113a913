"""Coefficients and their standard errors by name, in the table's units. NaN is not identified."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.effects import Effects
from regcheck.algebra.solution import Solution
from regcheck.design.layout import Design

INTERCEPT = "(intercept)"


class Coefficients:
    """Besides the slopes there are the constants: the intercept, and the levels of the absorbed categories."""

    def __init__(self, design: Design, solution: Solution) -> None:
        scaling = solution.scaling
        self._solution, self._labels = solution, design.labels[: design.features]
        self._constants = [INTERCEPT] * design.intercept
        self._centred = np.ones(len(self._constants))  # whether each constant counts from the columns' centre
        self._means: Floats = np.zeros((design.features + 1, len(self._constants)))  # standardised, from there
        self._variances: Floats = self._centred.copy()  # of its mean, as a multiple of that of the whole table's
        if scaling.effects and scaling.level_means is not None:
            self._contrast(design, scaling.effects, scaling.level_means[: design.features + 1])
        origin = (scaling.centre / scaling.scale)[: design.features]
        self._offsets = self._means[:-1] + np.outer(origin, self._centred)

    def _contrast(self, design: Design, effects: Effects, means: Floats) -> None:
        """Each constant is one level's value plus some first levels': less its own category's, or plus the others'."""
        firsts = np.zeros((len(effects.spans), len(effects.weight)))
        firsts[range(len(firsts)), [span.start for span in effects.spans]] = 1
        shared = np.vstack([-firsts, firsts[1:].sum(axis=0)])
        labels = [f"{name}={label}" for name in design.effects for label in design.codings[name].labels]
        levels = np.flatnonzero(~firsts[1:].any(axis=0))
        added = np.repeat(range(len(firsts)), effects.sizes)[levels]
        added[: 1 if design.roles.intercept else effects.sizes[0]] = len(firsts)
        solved = effects.solve(shared)
        variances = effects.diagonal[levels] + 2 * solved[added, levels] + np.sum(solved * shared, axis=1)[added]
        self._constants = [labels[level] for level in levels]
        self._constants[0] = INTERCEPT if design.roles.intercept else labels[0]
        self._centred = (added == len(firsts)) * 1.0
        self._means = means[:, levels] + (means @ shared.T)[:, added]
        self._variances = variances * self._solution.weight

    def of(self, slopes: Floats, level: float = 0, all_identified: bool = False) -> dict[str, float]:
        """From standardised slopes, and the standardised fit at the centre."""
        intercept, coefficients = self._solution.unscaled(slopes)
        shifts = (level + self._means[-1] - slopes @ self._means[:-1]) * self._solution.target_scale
        return self._named(intercept * self._centred + shifts, coefficients, all_identified)

    def standard_errors(self) -> dict[str, float]:
        solution = self._solution
        constants = np.sqrt(self._variances + np.sum((solution.whitener @ self._offsets) ** 2, axis=0))
        return self._named(solution.centre_error * constants, solution.standard_errors)

    def by_name(self, errors: Floats) -> dict[str, float]:
        """From a figure for each slope, and last for the intercept. The absorbed levels have none."""
        found = self._named(errors[-1:].repeat(len(self._constants)), errors[: len(self._labels)])
        return {label: found[label] for label in self._labels} if self._solution.scaling.effects else found

    def _named(self, constants: Floats, slopes: Floats, all_identified: bool = False) -> dict[str, float]:
        solution = self._solution
        if not (all_identified or solution.identified.all()):
            loose = ~solution.identified[:, None]
            offsets = self._offsets * loose
            outside = (offsets - solution.vectors @ (solution.vectors.T @ offsets)) * loose
            is_free = np.linalg.norm(outside, axis=0) <= solution.null_tolerance @ abs(offsets) + 1e-12
            constants, slopes = np.where(is_free, constants, np.nan), np.where(solution.identified, slopes, np.nan)
        if solution.scaling.effects and solution.scaling.effects.is_confounded:
            constants = constants * np.nan
        names = [*self._constants[:1], *self._labels, *self._constants[1:]]
        return dict(zip(names, np.concatenate([constants[:1], slopes, constants[1:]]).tolist(), strict=True))
