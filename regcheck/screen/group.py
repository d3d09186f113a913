"""Rows that stand apart, measured against the fit without them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.distributions import f_tail
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.states import merge
from regcheck.design.block import Block, Top
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.profile.bulk import Margins
from regcheck.screen.suspects import Suspects, Verdict

RESOLVED_CONDITION = 1e5  # up to here, cross-products give the few digits that a message needs
FAIR_ROWS = 20  # in the sample, that show a large group better than its worst rows do


@record
class Group:
    suspects: Suspects
    summary: Margins  # of all its rows, the incomplete ones too
    top: Top  # the exact count, and the worst rows
    used: Top  # the same of its complete rows, which alone bear on the fit; there may be none
    products: Summary | None  # of those, unless there are too many groups to keep it
    rest: Regression  # without these rows, and without the other groups
    verdict: Verdict = Verdict("not judged yet", clear=False)

    @property
    def count(self) -> int:
        return self.top.count

    @property
    def sign(self) -> str:
        return self.suspects.sign

    @property
    def is_alone(self) -> bool:
        """Whether these are all of the rows that `rest` lacks."""
        return self.rest.summary.count + self.used.count == self.rest.stored.summary.count

    def only(self, top: Top, excess: Callable[[Block], Floats]) -> Group:
        """Some of its complete rows, all of which `top` lists."""
        products = self.rest.design.summary(top.block)
        suspects, summary = replace(self.suspects, excess=excess), Margins.of_summary(products)
        return replace(self, suspects=suspects, summary=summary, top=top, used=top, products=products)

    def joined(self, later: Group, excess: Callable[[Block], Floats]) -> Group:
        """With the rows of a later round, which rank beneath its own."""
        drop = later.top.scores[0] - self.top.scores[-1]
        top, used = (replace(own, scores=own.scores - drop) for own in (later.top, later.used))
        is_whole = all(group.products or not group.used for group in (self, later))
        products = merge(self.products, later.products) if is_whole else None
        suspects, summary = replace(self.suspects, excess=excess), self.summary + later.summary
        return Group(suspects, summary, self.top + top, self.used + used, products, self.rest, self.verdict)

    @cached_property
    def before(self) -> Solution:
        """The fit of the rest and these rows; or of all rows, where that would be too slow or too rough to give."""
        if not self.used:
            return self.after
        if self.is_alone or self.after.condition > RESOLVED_CONDITION or not self.products:
            return self.rest.stored.solution
        design, summary = self.rest.design, self.rest.summary + self.products
        return Solution.from_summary(summary, Scaling.of(summary, design.epsilon, design.intercept), design.features)

    @property
    def after(self) -> Solution:
        return self.rest.solution

    @cached_property
    def rows(self) -> Rows:
        """The worst of the complete rows, against the fit without them."""
        return self.rest.rows_of(self.used.block)

    @cached_property
    def typical(self) -> Rows:
        """Rows that show the whole group fairly, and complete ones if it has any; of a large one, the worst do not."""
        return self.rest.rows_of(self._fair(self.used, self.rest.stored.sample) if self.used else self.sample)

    @cached_property
    def sample(self) -> Block:
        """The same of all its rows, with NaN for a missing cell."""
        return self._fair(self.top, self.rest.raw_sample)

    def _fair(self, top: Top, sample: Block) -> Block:
        is_cut = top.count > len(top.rows) and np.count_nonzero(sampled := self.suspects(sample)) >= FAIR_ROWS
        return sample[sampled] if is_cut else top.block

    @cached_property
    def surprise(self) -> Floats:
        """How far each of the worst rows lies from its prediction, in standard errors."""
        return self.rows.scaled_residual / np.sqrt(1 + self.rows.hat)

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

    @cached_property
    def offset(self) -> float:
        """The rows' mean distance from the fit of the rest, in standard errors that allow for their own scatter."""
        if not self.used:
            return 0.0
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
