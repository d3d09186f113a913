"""What a report keeps of the fit, so that it can be drawn later. The arithmetic waits until then."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from regcheck.algebra.ridge import Ridge
from regcheck.core.classes import record

if TYPE_CHECKING:
    from regcheck.algebra import Integers
    from regcheck.algebra.solution import Solution
    from regcheck.core.finding import Finding
    from regcheck.design.blocks import Chooser
    from regcheck.design.layout import Block, Design
    from regcheck.model.fit import Fit


@record
class Evidence:
    design: Design
    solution: Solution  # without the rows that clearly stand apart
    stored: Solution  # of every used row
    sample: Block  # of every used row
    flagged: Sequence[Block]  # listed rows that the sample may lack
    aside: Sequence[Chooser]  # pick the rows that `solution` lacks
    penalty: float | str | None  # as --ridge gives it
    standardised: bool  # whether the user's solver sees standardised columns
    centres: bool  # whether the audited model centres them

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge(self.solution)


def gather_evidence(fit: Fit, findings: Sequence[Finding], *, thorough: bool) -> Evidence:
    """With `thorough`, one more pass fetches the listed rows that neither the sample nor a group holds."""
    stored, flagged = fit.stored, [group.top.block for group in fit.groups]
    if thorough and not stored.sample_is_whole and len(lacking := _lacking(stored, findings, flagged)):
        flagged += stored.blocks.reduce(partial(_pick, lacking)) or []
    model, stated = stored.model, fit.options.rules.get("trace-rank")
    return Evidence(
        design=fit.design,
        solution=fit.solution,
        stored=stored.solution,
        sample=stored.sample,
        flagged=flagged,
        aside=fit.blocks.aside,
        penalty=fit.options.ridge,
        standardised=model.standardised if model else isinstance(stated, Mapping) and bool(stated.get("standardised")),
        centres=bool(model and model.centres),
    )


def _lacking(stored: Fit, findings: Sequence[Finding], flagged: Sequence[Block]) -> Integers:
    census = stored.census
    unused = {row for marked in (*census.missing.values(), *census.bad.values()) for row in marked.rows}
    unused |= {summary.row for summary in stored.summary_rows}
    listed = {row for finding in findings for row in finding.rows} - unused
    return np.setdiff1d(list(listed), np.concatenate([block.numbers for block in (stored.sample, *flagged)]))


def _pick(numbers: Integers, block: Block) -> list[Block] | None:
    chosen = np.isin(block.numbers, numbers)
    return [block[chosen]] if chosen.any() else None
