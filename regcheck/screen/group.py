"""Rows that stand apart, measured against the fit without them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import and_
from typing import Any, TypeVar

import numpy as np

from regcheck.algebra import Floats, Mask
from regcheck.algebra.distributions import f_tail
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.finding import LISTED_ROWS
from regcheck.core.mends import Where
from regcheck.core.states import merge
from regcheck.design.block import Block, Top
from regcheck.design.layout import Design
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.model.split import Split
from regcheck.profile.bulk import Margins
from regcheck.screen.suspects import Suspects, Verdict

MOST_WORK = 3e9  # groups × features³, up to which each group keeps cross-products for a fit of its own
RESOLVED_CONDITION = 1e5  # up to here, cross-products give the few digits that a message needs
FARTHEST = 1e50  # standard deviations whose products still add up
FAR_OUT = 4  # robust standard deviations; a nearer row is at the edge of a column by chance
FAIR_ROWS = 20  # in the sample, that show a large group better than its worst rows do
Fitted = TypeVar("Fitted", bound=Regression)


@record
class Group:
    suspects: Suspects
    summary: Margins  # of all its rows, the incomplete ones too
    top: Top  # the exact count, and the worst rows
    used: Top  # the same of its complete rows, which alone bear on the fit; there may be none
    products: Summary | None  # of those, unless there are too many groups to keep it
    rest: Regression  # without these rows, and without the other groups
    where: Where  # all of its rows
    verdict: Verdict = Verdict("not judged yet", clear=False)

    @classmethod
    def of(cls, fit: Regression, suspects: Suspects) -> Group:
        """One pass, to measure some rows without setting them aside."""
        return trial(fit, [suspects])[1][0][0]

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

    def is_within(self, split: Split) -> bool:
        """Whether the training table holds most of the rows, in the columns in which they are far out.

        Rows that only break a relation are far out in none, and a range cannot vouch for them.
        """
        bulk, sample = self.rest.present, self.sample
        values = sample.values[: len(bulk.low)].T
        far = ((values < bulk.low) | (values > bulk.high)) & ~(abs(values - bulk.median) < FAR_OUT * bulk.scale)
        columns = {self.suspects.column, *np.flatnonzero(far.any(axis=0)).tolist()}
        chosen = [column for column in columns if column is not None]
        return bool(chosen and split.holds(sample, chosen).mean() > 0.5)

    def only(self, top: Top, excess: Callable[[Block], Floats]) -> Group:
        """Some of its complete rows, all of which `top` lists."""
        products = self.rest.design.summary(top.block)
        suspects, summary = replace(self.suspects, excess=excess), Margins.of_summary(products)
        return replace(
            self, suspects=suspects, summary=summary, top=top, used=top, products=products, where=Where.rows(top.rows)
        )

    def joined(self, later: Group, excess: Callable[[Block], Floats]) -> Group:
        """With the rows of a later round, which rank beneath its own."""
        drop = later.top.scores[0] - self.top.scores[-1]
        top, used = (replace(own, scores=own.scores - drop) for own in (later.top, later.used))
        is_whole = all(group.products or not group.used for group in (self, later))
        products = merge(self.products, later.products) if is_whole else None
        suspects, summary = replace(self.suspects, excess=excess), self.summary + later.summary
        return Group(
            suspects,
            summary,
            self.top + top,
            self.used + used,
            products,
            self.rest,
            self.where | later.where,
            self.verdict,
        )

    @cached_property
    def before(self) -> Solution:
        """The fit of the rest and these rows; or of all rows, where that would be too slow or too rough to give."""
        if not self.used:
            return self.after
        adds_up = not self.rest.family and len(self.rest.design.effects) < 2
        if self.is_alone or self.after.condition > RESOLVED_CONDITION or not (adds_up and self.products):
            return self.rest.stored.solution
        design, summary = self.rest.design, self.rest.summary + self.products
        return Solution.from_summary(summary, Scaling.of(summary, design.epsilon, design.intercept), design.features)

    @property
    def is_blurred(self) -> bool:
        """Whether `before` holds other groups too."""
        return not self.is_alone and self.before is self.rest.stored.solution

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
        if self.is_blurred:
            return self._joining[0]
        before, after = self.before, self.after
        if (df := before.residual_df - after.residual_df) < 1 or before.is_exact:
            return 0.0, 1.0
        if before.likelihood and after.likelihood:
            statistic = (before.likelihood.deviance - after.likelihood.deviance) / df / max(1, after.dispersion)
        else:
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
        if self.is_blurred:
            return self._joining[1]
        before, after, features = self.before, self.after, self.rest.design.features
        old, new = before.scaling, after.scaling
        stretch = before.target_scale / after.target_scale
        slopes = before.slopes * stretch * (new.scale / old.scale)[:features]
        moved = (new.centre - old.centre) / old.scale
        level = stretch * (before.slopes @ moved[:features] - moved[features])
        change = np.hypot(level, np.linalg.norm(after.factor @ (slopes - after.slopes)))
        return float(change / np.sqrt(max(after.noise_variance, 1e-24)))

    @cached_property
    def _joining(self) -> tuple[tuple[float, float], float]:
        """`misfit` and `shift` from some typical rows alone, by Woodbury's identity."""
        rows, count = (
            self.rest.rows_of(self.typical.block[np.arange(min(len(self.typical), LISTED_ROWS))]),
            self.after.count,
        )
        basis = np.vstack([rows.whitened, np.ones(len(rows))]) * np.sqrt(rows.weights / count)
        basis, errors = (np.nan_to_num(part).clip(-FARTHEST, FARTHEST) for part in (basis, rows.scaled_residual))
        times = self.used.count / len(rows)
        values, vectors = np.linalg.eigh(times * basis.T @ basis)
        left = vectors @ (errors @ vectors / (1 + values.clip(0)))
        statistic = float(errors @ left / len(rows))
        shift = float(times * np.linalg.norm(basis @ left) / math.sqrt(count))
        return (statistic, f_tail(statistic, len(rows), self.after.residual_df)), shift


def trial(fit: Fitted, suspects: Sequence[Suspects]) -> tuple[Fitted, list[tuple[Group, int]]]:
    """One pass. The fit without the suspects, and each group with a count of its rows that an earlier one claims."""
    is_roomy = (len(fit.blocks.aside) + len(suspects)) * fit.design.features**3 <= MOST_WORK
    summary, incomplete, gathered = fit.reduce_while_solving(
        partial(_gather, fit.design, is_roomy, suspects),
        partial(_gather_incomplete, suspects) if fit.incomplete else None,
    )
    rest, groups = replace(fit.without(suspects, summary), incomplete=incomplete), []
    for found, (margins, used, unused, products, shared) in zip(suspects, gathered, strict=True):
        where = reduce(and_, (~Where.of(earlier) for earlier in fit.blocks.aside), Where.of(found))
        groups.append((Group(found, margins, merge(used, unused), used, products, rest, where), shared))
    return rest, groups


def _gather(design: Design, with_products: bool, suspects: Sequence[Suspects], block: Block) -> tuple[Any, ...]:
    """The summary of the rest, and for each group its margins, its worst rows and its cross-products."""
    taken = np.zeros(len(block), bool)
    groups = tuple(
        (Margins.of(own), top, None, design.summary(own) if own and with_products else None, shared)
        for own, top, shared in _claims(suspects, block, taken)
    )
    rest = block[~taken] if taken.any() else block
    return design.summary(rest) if rest else None, None, groups


def _gather_incomplete(suspects: Sequence[Suspects], block: Block) -> tuple[Any, ...]:
    taken = np.zeros(len(block), bool)
    groups = tuple((Margins.of(own), None, top, None, shared) for own, top, shared in _claims(suspects, block, taken))
    return None, Margins.of(block[~taken]), groups


def _claims(suspects: Sequence[Suspects], block: Block, taken: Mask) -> Iterator[tuple[Block, Top, int]]:
    """Each group's rows, its worst ones, and a count of those that an earlier group claims. It marks all in `taken`."""
    for found in suspects:
        excess = found.excess(block)
        shared = (excess > 0) & taken & (found.gap is not None)
        excess[shared] = 0
        taken |= excess > 0
        yield block[excess > 0], Top.of(block, excess, 0), int(shared.sum())
