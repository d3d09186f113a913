"""What a report keeps of the fit, so that it can be drawn later. The arithmetic waits until then."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from regcheck.algebra.ridge import Ridge
from regcheck.algebra.solution import Solution
from regcheck.core.classes import record
from regcheck.core.finding import Finding
from regcheck.design.block import Block, Chooser, numbered
from regcheck.design.layout import Design
from regcheck.model.regression import Regression
from regcheck.pictures.charts import Chart
from regcheck.pictures.points import Points
from regcheck.screen.group import Group


class Picture(NamedTuple):
    """A chart that is not worked out yet: `build(evidence, *arguments)`. Equal pictures are drawn once."""

    build: Callable[..., Chart | None]  # None where there is nothing to show; it must pickle
    arguments: tuple[Any, ...] = ()
    marks_rows: bool = False  # the finding's rows follow as a last argument, a `Flagged`


@record
class Evidence:
    design: Design
    solution: Solution  # without the rows that clearly stand apart
    stored: Solution  # of every used row
    sample: Block  # of every used row
    flagged: Sequence[Block]  # listed rows that the sample may lack
    aside: Sequence[Chooser]  # pick the rows that `solution` lacks
    penalty: float | str | None  # as --ridge gives it
    unused: frozenset[int]  # listed rows that are in no fit

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge(self.solution)

    @cached_property
    def points(self) -> Points:
        return Points(self.design, self.solution, self.stored, [self.sample, *self.flagged], self.aside)


def gather_evidence(fit: Regression, groups: Sequence[Group], findings: Sequence[Finding], thorough: bool) -> Evidence:
    """With `thorough`, one more pass fetches the listed rows that neither the sample nor a group holds."""
    stored, flagged = fit.stored, [group.top.block for group in groups]
    unused = {row for marked in (*fit.census.missing.values(), *fit.census.bad.values()) for row in marked.rows}
    unused |= {summary.row for summary in fit.summary_rows}
    if thorough and not stored.sample_is_whole:
        held = np.concatenate([block.numbers for block in (stored.sample, *flagged)])
        if len(lacking := np.setdiff1d(list({row for found in findings for row in found.rows} - unused), held)):
            flagged += stored.blocks.reduce(partial(numbered, lacking)) or []
    aside, penalty = fit.blocks.aside, fit.options.ridge
    return Evidence(
        fit.design, fit.solution, stored.solution, stored.sample, flagged, aside, penalty, frozenset(unused)
    )
