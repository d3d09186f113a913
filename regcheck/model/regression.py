"""A table's rows and their fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from regcheck.algebra import Integers
from regcheck.algebra.dependencies import Dependency, best_basis, dependencies
from regcheck.algebra.family import FAMILIES, Family
from regcheck.algebra.inflation import Inflation
from regcheck.algebra.ridge import Ridge
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.options import Options
from regcheck.core.states import both
from regcheck.design.block import Block, Chooser, remaining
from regcheck.design.census import Census
from regcheck.design.layout import Design
from regcheck.design.passes import Blocks
from regcheck.model.least_squares import Reduce, least_squares
from regcheck.model.reweighting import PRECISE, ROUGH, Reweighting, null_deviance
from regcheck.model.rows import Rows
from regcheck.profile.bulk import Bulk, Margins
from regcheck.readers.table import SkippedText, SummaryRow

Kind = TypeVar("Kind", bound="Regression")


@record
class Regression:
    """Some rows of a table, and their fit. Each figure is computed once, when it is first asked for."""

    options: Options
    blocks: Blocks
    summary: Summary  # of the values and weights as stored, also under a family
    sample: Block  # every row of a small table, and a few thousand of a large one; in no order
    raw_sample: Block  # the same of the used and the incomplete rows together, with NaN for a missing cell
    census: Census
    sparse: Mapping[str, Census]  # the features left out as mostly missing, and the count that showed it
    original: Self | None = None  # of every used row, if this one lacks some
    incomplete: Margins | None = None  # of the rows that a missing cell leaves out, but for those set aside
    precise: bool = False  # a family's fit takes as many passes as full precision needs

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
    def family(self) -> Family | None:
        """None for least squares."""
        return FAMILIES.get(self.options.family)

    @property
    def linear(self) -> Self:
        """The same rows under least squares, whatever the family. It takes no pass of its own."""
        return self._linear if self.family else self

    @cached_property
    def _linear(self) -> Self:
        options = replace(self.options, family="gaussian")
        return replace(self, options=options, original=self.original and self.original.linear)

    @property
    def summary_rows(self) -> Sequence[SummaryRow]:
        return self.blocks.executor.table.summary_rows()

    @property
    def skipped_text(self) -> Sequence[SkippedText]:
        return self.blocks.executor.table.skipped_text()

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

    @cached_property
    def null_deviance(self) -> float:
        """Under a family. It takes two passes, or more with an offset."""
        assert self.family
        return null_deviance(self.family, self.design.target_at, self.blocks.reduce, self.design.intercept)

    @property
    def r2(self) -> float:
        """Under a family, the share of the null deviance that the fit explains."""
        if likelihood := self.solution.likelihood:
            return float(np.clip(1 - likelihood.deviance / np.float64(self.null_deviance), 0, 1))
        return float(np.clip(1 - self.solution.unexplained / self.total, 0, 1))

    @property
    def adjusted_r2(self) -> float:
        count = self.summary.count
        if self.family:
            return math.nan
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
        return Bulk(self.design, self.sample, self.summary)

    @cached_property
    def present(self) -> Bulk:
        """The same of every cell that is present: in the incomplete rows too, but not in those set aside."""
        if not self.incomplete:
            return self.bulk
        return Bulk(self.design, remaining(self.raw_sample, self.blocks.aside), self.summary, self.incomplete)

    @cached_property
    def _whole_rows(self) -> Rows:
        return self.rows_of(self.blocks.whole or self.sample)

    def rows_of(self, block: Block) -> Rows:
        return Rows(self.design, self.solution, block)

    def scan(self, function: Callable[[Rows], Any], on_incomplete: Callable[[Block], Any] | None = None) -> Any:
        """One more pass over the rows. For a cluster, the functions and their states must pickle."""
        if self.blocks.whole is not None and not on_incomplete:
            return function(self._whole_rows)
        return self.blocks.reduce(self._on_rows(function), on_incomplete)

    def scan_raw(self, function: Callable[[Block], Any]) -> Any:
        """One more pass, over the used and the incomplete rows, those set aside too. Blocks come in no order."""
        return function(self.raw_sample) if self.raw_sample_is_whole else self.stored.blocks.reduce_raw(function)

    def scan_incomplete(self, function: Callable[[Block], Any]) -> Any:
        """The same, over the incomplete rows alone. None if there are none."""
        return self.stored.blocks.reduce_incomplete(function)

    def stream(self, function: Callable[[Rows], Any]) -> Iterator[Any]:
        return self.blocks.stream(self._on_rows(function))

    def _on_rows(self, function: Callable[[Rows], Any]) -> Callable[[Block], Any]:
        if effects := self.solution.scaling.effects:
            _ = effects.diagonal  # once and on all cores, not in each task
        return partial(_on_rows, self.design, self.solution, function)

    def reduce_while_solving(
        self, function: Callable[[Block], Any], on_incomplete: Callable[[Block], Any] | None = None
    ) -> Any:
        """One pass over the blocks. If the solution still needs a pass of its own, the two are one."""
        states = []

        def reduce(measure: Callable[[Block], Any]) -> Any:
            state, measured = self.blocks.reduce(
                partial(both, function, measure), on_incomplete and partial(both, on_incomplete, None)
            )
            states.append(state)
            return measured

        if "solution" not in vars(self) and not self.family:
            vars(self)["solution"] = self._solve(self.design.intercept, reduce)
        return states[0] if states else self.blocks.reduce(function, on_incomplete)

    def _solve(self, intercept: bool, reduce: Reduce | None = None) -> Solution:
        if self.family:
            return self.reweighting(intercept).solve()
        if self.sample_is_whole:
            return least_squares(self.design, self.summary, self.sample, intercept)
        nullity = 0
        if self.original:  # what is dependent in all of the rows is so in a part of them
            known = self.original.centred if intercept else self.original.solution
            nullity = known.features - len(known.singular)
        return least_squares(self.design, self.summary, reduce or self.blocks.reduce, intercept, nullity)

    def reweighting(self, intercept: bool) -> Reweighting:
        """Each step on a large table is a pass, so a lint stops a step or two sooner than `stats` does."""
        assert self.family
        reduce = None if self.sample_is_whole else self.blocks.reduce
        tolerance = PRECISE if self.precise or self.options.predictions or not reduce else ROUGH
        return Reweighting(self.design, self.family, self.summary, self.sample, reduce, intercept, tolerance)


def _on_rows(design: Design, solution: Solution, function: Callable[[Rows], Any], block: Block) -> Any:
    return function(Rows(design, solution, block))
