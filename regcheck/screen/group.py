"""Rows that stand apart, measured against the fit without them."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.distributions import f_tail
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.states import Top
from regcheck.model.fit import Fit
from regcheck.model.rows import Rows
from regcheck.screen.codes import is_code
from regcheck.screen.suspects import Either, Sign, Suspects

VERY_FAR = 30  # robust standard deviations
OFF_THE_FIT = 5  # standard errors
MOST_WORK = 3e9  # groups × features³, for a fit of each group's own
NARROW = 0.15  # the standard deviation of a column's log₁₀
CLEAR_OF_THE_REST = 0.4  # in log₁₀, between cells in another unit and the nearest other cell
RESOLVED_CONDITION = 1e5  # up to here, cross-products give the few digits that a message needs


@record
class Group:
    suspects: Suspects
    summary: Summary
    top: Top  # the exact count, and the worst rows
    rest: Fit  # without these rows, and without the other groups
    stored: Fit
    clear: bool = True  # or else doubtful, and still a part of the fit that the rules see

    def __add__(self, other: Group) -> Group:
        suspects = replace(self.suspects, excess=Either(self.suspects.excess, other.suspects.excess))
        later = replace(other.top, scores=other.top.scores - other.top.scores[0] + self.top.scores[-1])
        return replace(self, suspects=suspects, summary=self.summary + other.summary, top=self.top + later)

    @property
    def count(self) -> int:
        return self.top.count

    @property
    def sign(self) -> Sign:
        return self.suspects.sign

    @property
    def is_remote(self) -> bool:
        return (gap := self.suspects.gap) is not None and gap.outer >= max(VERY_FAR, 3 * gap.inner)

    @property
    def is_alone(self) -> bool:
        """Whether these are all of the rows that `rest` lacks."""
        return self.rest.summary.count + self.count == self.stored.summary.count

    @cached_property
    def before(self) -> Solution:
        """The fit of the rest and these rows; or of all rows, where that would be too slow or too rough to give."""
        design, work = self.rest.design, len(self.rest.groups) * self.rest.design.features**3
        if self.is_alone or self.after.condition > RESOLVED_CONDITION or work > MOST_WORK:
            return self.stored.solution
        summary = self.rest.summary + self.summary
        return Solution.from_summary(summary, Scaling.of(summary, design.epsilon, design.intercept), design.features)

    @property
    def after(self) -> Solution:
        return self.rest.solution

    @cached_property
    def rows(self) -> Rows:
        """The worst rows, against the fit without them."""
        return self.rest.rows_of(self.top.block)

    @cached_property
    def typical(self) -> Rows:
        """Rows that show the whole group fairly; of a large one, the worst do not."""
        if self.count > len(self.top.rows) and np.count_nonzero(sampled := self.suspects(self.stored.sample)) >= 20:
            return self.rest.rows_of(self.stored.sample[sampled])
        return self.rows

    @cached_property
    def surprise(self) -> Floats:
        """How far each of the worst rows lies from its prediction, in standard errors."""
        return self.rows.scaled_residual / np.sqrt(1 + self.rows.hat)

    @cached_property
    def columns(self) -> list[int]:
        """The columns of the design that put the rows where they are, the most telling first."""
        rows, features, found = self.typical, self.rest.design.features, self.suspects.column
        if self.sign in (Sign.CODE, Sign.TINY):
            return [found or 0]
        summary, size = self.rest.summary, features + (self.rest.design.target is not None)
        values = rows.block.values[:size]
        distance = np.median(abs(values - summary.centre[:size, None]), axis=1) / summary.spread[:size]
        outside = np.mean((values < summary.low[:size, None]) | (values > summary.high[:size, None]), axis=1) > 0.5
        far = ((outside & (distance > 4)) | (distance > 8)) & ~self.rest.design.is_dummy[:size] & np.isfinite(distance)
        columns = sorted(np.flatnonzero(far).tolist(), key=lambda at: -distance[at])
        columns = columns if found is None else [found, *columns]
        if self.sign in (Sign.STRUCTURE, Sign.DISTANCE) and not far[:features].any():
            broken = (
                np.nan_to_num(np.mean(rows.partial**2, axis=1) / self.after.vif) * ~self.rest.design.is_dummy[:features]
            )
            columns = [at for at in np.argsort(-broken)[:5].tolist() if broken[at] >= 0.4 * broken.max()]
        return list(dict.fromkeys(columns)) or list(range(features, size))

    @cached_property
    def code(self) -> bool:
        """Whether the rows hold a code for "missing" in their first column."""
        low, high = self.summary.low[self.columns[0]], self.summary.high[self.columns[0]]
        one_code = self.sign is Sign.VALUE and low == high and is_code(low) and not -9 < low < 10
        return self.sign is Sign.CODE or bool(one_code)

    @cached_property
    def power(self) -> int:
        """k, if the rows are ordinary once their cells at fault are divided by 10ᵏ; else 0."""
        powers = {self._power(column) for column in self.columns}
        return powers.pop() if len(powers) == 1 and not self.code else 0

    def _power(self, column: int) -> int:
        summary, values = self.rest.summary, self.typical.block.values[column]
        low, high, margin = summary.low[column], summary.high[column], summary.spread[column] / 2
        sizes = abs(self.rest.sample.values[column])
        sizes = np.log10(sizes[sizes > 0])
        if not (len(sizes) and margin and values.all()):
            return 0
        usual = np.median(sizes)
        ratio = float(np.median(np.log10(abs(values))) - usual)
        reach = sizes.max() - usual if ratio > 0 else usual - sizes.min()
        if abs(np.log10(abs(values)) - usual).min() < reach + CLEAR_OF_THE_REST:
            return 0
        powers = [round(ratio)] if abs(ratio - round(ratio)) <= max(0.1, 3 * sizes.std()) else []
        if sizes.std() > NARROW:  # any large value is ten times some other, and a thousand is the likeliest factor
            powers = [power for power in (3 * round(ratio / 3), *powers) if abs(power) > 1 and abs(ratio - power) < 1]
        for power in powers:
            mended = values / np.power(10.0, power)
            if (
                reach + 0.6 <= abs(power) <= 308
                and np.mean((mended >= low - margin) & (mended <= high + margin)) >= 0.9
            ):
                return power
        return 0

    @cached_property
    def misfit(self) -> tuple[float, float]:
        """Chow's F for these rows against the fit of the rest, and its p-value."""
        if not self.rest.design.target or not self.after.residual_df:
            return 0.0, 1.0
        before, after = self.before, self.after
        if (df := before.residual_df - after.residual_df) < 1 or before.is_exact:
            return 0.0, 1.0
        scale = np.float64(before.target_scale) / after.target_scale
        growth = before.unexplained * before.weight * scale**2 / np.float64(after.unexplained * after.weight)
        statistic = float((growth - 1) * after.residual_df / df)
        return statistic, f_tail(statistic, df, after.residual_df)

    @property
    def is_on_the_fit(self) -> bool:
        """A far cluster can bend the fit at little cost, so Chow's test alone would be slow to condemn it."""
        return self.misfit[1] > (1e-2 if self.rest.design.target and self.offset > OFF_THE_FIT else 1e-4)

    @cached_property
    def offset(self) -> float:
        """The rows' mean distance from the fit of the rest, in standard errors that allow for their own scatter."""
        rows = self.typical
        middle = self.after.whitener @ rows.standard[: rows.design.features].mean(axis=1)
        scatter = max(1.0, float(rows.scaled_residual.var())) / len(rows)
        error = math.sqrt(scatter + (1 + middle @ middle) * rows.weights.mean() / self.after.count)
        return float(abs(rows.scaled_residual.mean()) / error)

    @cached_property
    def shift(self) -> float:
        """How far these rows move the fitted values of the rest: a root mean square, in units of σ."""
        if not self.rest.design.target or not self.after.residual_df:
            return 0.0
        before, after, features = self.before, self.after, self.rest.design.features
        old, new = before.scaling, after.scaling
        stretch = before.target_scale / after.target_scale
        slopes = before.slopes * stretch * (new.scale / old.scale)[:features]
        moved = (new.centre - old.centre) / old.scale
        level = stretch * (before.slopes @ moved[:features] - moved[features])
        change = np.hypot(level, np.linalg.norm(after.factor @ (slopes - after.slopes)))
        return float(change / np.sqrt(max(after.noise_variance, 1e-24)))

    @property
    def moves_the_fit(self) -> bool:
        """By a Cook's distance of 1 for the group, and by enough to matter in a large table."""
        return self.shift >= max(0.1, math.sqrt(self.after.rank / self.after.count))
