"""A table's rows and their least-squares fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from regcheck.algebra import Floats, Integers, factor
from regcheck.algebra.dependencies import Dependency, best_basis, dependencies
from regcheck.algebra.inflation import Inflation
from regcheck.algebra.ridge import Ridge
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.options import Options
from regcheck.core.states import both
from regcheck.design.block import Block, Chooser, remaining
from regcheck.design.census import Census
from regcheck.design.layout import Design
from regcheck.design.passes import Blocks
from regcheck.model.rows import Rows
from regcheck.profile.bulk import Bulk
from regcheck.readers.table import SummaryRow

QR_WORK = 10**6  # rows × columns² up to which a QR costs no more than cross-products do
Kind = TypeVar("Kind", bound="Regression")


@record
class Regression:
    """Some rows of a table, and their fit. Each figure is computed once, when it is first asked for."""

    options: Options
    blocks: Blocks
    summary: Summary
    sample: Block  # every row of a small table, and a few thousand of a large one; in no order
    raw_sample: Block  # the same of the used and the incomplete rows together, with NaN for a missing cell
    census: Census
    sparse: Mapping[str, Census]  # the features left out as mostly missing, and the count that showed it
    original: Self | None = None  # of every used row, if this one lacks some

    def extended(self, kind: type[Kind], **more: Any) -> Kind:
        """The same rows and figures, with more beside them."""
        other = kind(**{field.name: getattr(self, field.name) for field in fields(self)} | more)
        vars(other).update(vars(self) | vars(other))
        return other

    def without(self, choosers: Sequence[Chooser], summary: Summary) -> Self:
        """`summary` is that of the rows that are left."""
        blocks, sample = self.blocks.without(choosers), remaining(self.sample, choosers)
        return replace(self, blocks=blocks, summary=summary, sample=sample, original=self.stored)

    @property
    def stored(self) -> Self:
        """The fit of every used row."""
        return self.original or self

    @property
    def design(self) -> Design:
        return self.blocks.design

    @property
    def summary_rows(self) -> Sequence[SummaryRow]:
        return self.blocks.executor.table.summary_rows()

    @property
    def rows(self) -> int:
        """Data rows of the table, used or not."""
        return self.census.rows + len(self.summary_rows)

    @property
    def sample_is_whole(self) -> bool:
        return len(self.sample) == self.summary.count

    @property
    def raw_rows(self) -> int:
        """The used and the incomplete rows."""
        return self.census.rows - self.census.zero_weights

    @property
    def raw_sample_is_whole(self) -> bool:
        return len(self.raw_sample) == self.raw_rows

    @cached_property
    def solution(self) -> Solution:
        return self._solve(self.design.intercept)

    @cached_property
    def centred(self) -> Solution:
        """The solution with an intercept, whether or not the model has one."""
        return self.solution if self.design.intercept else self._solve(intercept=True)

    @property
    def spans_constant(self) -> bool:
        return self.solution.rank == self.centred.rank

    @property
    def centred_total(self) -> float:
        """The target's variance, in the standardised units of `solution.unexplained`."""
        if not self.centred.scaling.varies[self.design.target_at]:
            return math.nan
        return (self.centred.target_scale / self.solution.target_scale) ** 2

    @property
    def total(self) -> float:
        """What R² divides by: the variance, or the mean square when no constant is in the span."""
        if self.spans_constant:
            return self.centred_total
        return 1.0 if self.solution.scaling.varies[self.design.target_at] else math.nan

    @property
    def r2(self) -> float:
        return float(np.clip(1 - self.solution.unexplained / self.total, 0, 1))

    @property
    def adjusted_r2(self) -> float:
        count = self.summary.count
        return 1 - self.solution.noise_variance / self.total * (count - self.spans_constant) / count

    @cached_property
    def dependencies(self) -> list[Dependency]:
        return dependencies(self.solution, self.design.sources)

    @cached_property
    def basis(self) -> Integers:
        """Independent features that span the design."""
        return best_basis(self.solution, self.design.sources)

    @cached_property
    def inflation(self) -> Inflation:
        """Variance inflation by term of the design, with the exact dependencies taken out."""
        return Inflation(self.solution, [term.columns for term in self.design.terms], self.basis)

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge(self.solution)

    @cached_property
    def penalty(self) -> float | None:
        """The λ that --ridge declares or asks for."""
        return self.ridge.by_gcv() if self.options.ridge == "auto" else self.options.ridge

    @cached_property
    def sample_rows(self) -> Rows:
        return self.rows_of(self.sample)

    @cached_property
    def bulk(self) -> Bulk:
        """Where most values of each feature and of the target lie."""
        size = self.design.features + bool(self.design.target)
        return Bulk(self.sample.values[:size], (~self.design.is_dummy & (self.summary.high > self.summary.low))[:size])

    @cached_property
    def _whole_rows(self) -> Rows:
        return self.rows_of(self.blocks.whole or self.sample)

    def rows_of(self, block: Block) -> Rows:
        return Rows(self.design, self.solution, block)

    def scan(self, function: Callable[[Rows], Any]) -> Any:
        """One more pass over the rows. For a cluster, `function` and its states must pickle."""
        if self.blocks.whole is not None:
            return function(self._whole_rows)
        return self.blocks.reduce(partial(_on_rows, self.design, self.solution, function))

    def scan_raw(self, function: Callable[[Block], Any]) -> Any:
        """One more pass, over the used and the incomplete rows, those set aside too. Blocks come in no order."""
        return function(self.raw_sample) if self.raw_sample_is_whole else self.stored.blocks.reduce_raw(function)

    def stream(self, function: Callable[[Rows], Any]) -> Iterator[Any]:
        return self.blocks.stream(partial(_on_rows, self.design, self.solution, function))

    def reduce_while_solving(self, function: Callable[[Block], Any]) -> Any:
        """One pass over the blocks. If the solution still needs a pass of its own, the two are one."""
        states = []

        def reduce(measure: Callable[[Block], Any]) -> Any:
            state, measured = self.blocks.reduce(partial(both, function, measure))
            states.append(state)
            return measured

        if "solution" not in vars(self):
            vars(self)["solution"] = self._solve(self.design.intercept, reduce)
        return states[0] if states else self.blocks.reduce(function)

    def _solve(self, intercept: bool, reduce: Callable[[Callable[[Block], Any]], Any] | None = None) -> Solution:
        scaling, sample = Scaling.of(self.summary, self.design.epsilon, intercept), self.sample
        columns, features = len(self.design.labels), self.design.features

        def by_qr(*_: Floats) -> Floats:
            return factor.from_rows(scaling.standardise(sample.values, sample.codes), sample.weights, intercept)

        def measure(directions: Floats) -> factor.Projections:
            found: factor.Projections = (reduce or self.blocks.reduce)(partial(_project, scaling, directions))
            return found

        if self.sample_is_whole and (len(sample) * columns**2 <= QR_WORK or len(sample) <= columns):
            return Solution.from_factor(self.summary, scaling, features, by_qr())
        by_pass = partial(factor.from_weak_directions, scaling.correlation, measure=measure, centred=intercept)
        refine = by_qr if self.sample_is_whole else by_pass
        nullity = 0
        if self.original and not self.sample_is_whole:  # what is dependent in all of the rows is so in a part of them
            nullity = features - len((self.original.centred if intercept else self.original.solution).singular)
        return Solution.from_summary(self.summary, scaling, features, refine, nullity)


def _project(scaling: Scaling, directions: Floats, block: Block) -> factor.Projections:
    return factor.Projections.of(scaling.standardise(block.values, block.codes), block.weights, directions)


def _on_rows(design: Design, solution: Solution, function: Callable[[Rows], Any], block: Block) -> Any:
    return function(Rows(design, solution, block))
