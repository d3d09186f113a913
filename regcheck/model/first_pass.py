"""The first pass: settle the design, and summarise the rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from regcheck.algebra.summary import Summary
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.design.absorption import absorptions
from regcheck.design.block import Block
from regcheck.design.cells import Cells
from regcheck.design.census import Census
from regcheck.design.layout import MOST_CODED_LEVELS, MOST_DESIGN_COLUMNS, Design, too_many_columns
from regcheck.design.levels import Coding
from regcheck.design.passes import Blocks, block_size
from regcheck.design.roles import Roles, assign_roles
from regcheck.design.sample import Few, Sample, shuffled
from regcheck.executors import Executor
from regcheck.model.regression import Regression
from regcheck.model.survey import NO_ROWS, count_rows, find_levels, find_polynomials
from regcheck.profile.bulk import Margins
from regcheck.readers.table import Batch

TANGLED = 5  # the mean inflation of a category's levels, which is at most 2 in unrelated categories
MOST_WIDE_CELLS = 50_000_000  # 400 MB, of which a fit holds several copies
EXTREME_WEIGHT = 1e90  # times the square of a large value, it would overflow


def fit_table(executor: Executor, options: Options, block_rows: int | None = None, precise: bool = False) -> Regression:
    """The pass is repeated when it shows a feature mostly missing, a level without a used row, or related categories.

    `precise` is for figures: every one to full precision, and no category absorbed for speed alone.
    """
    roles, codings, table_rows = find_levels(executor, assign_roles(executor.table.columns, options))
    roles = find_polynomials(executor, roles)
    needs_dummies = precise or options.ridge is not None or options.predictions is not None
    sparse: dict[str, Census] = {}
    tangled: set[tuple[str, ...]] = set()
    while True:
        _require_features(roles, sparse)
        choices = absorptions(roles, codings, 0 if needs_dummies else table_rows)
        design = Design(roles, codings, next(choice for choice in choices if choice not in tangled))
        if design.features > MOST_DESIGN_COLUMNS:
            _require_few_rows(design, table_rows := table_rows or count_rows(executor, roles))
        size = block_rows or block_size(design)
        state = executor.reduce(design.names, partial(_first_pass, design), size)
        if state is None:
            raise RegcheckError(NO_ROWS)
        census, summary, used, incomplete, few, margins = state
        _require_family(design, census, summary)
        optional = roles.features if roles.products is None else []  # a formula is fitted as it is written
        if found := {c.name: census for c in optional if 2 * census.unusable(c.name) > census.rows}:
            sparse |= found
            roles = replace(roles, features=[column for column in roles.features if column.name not in found])
        elif summary is None:
            raise RegcheckError(f"none of the {census.rows:,} rows is usable: {_why_no_rows(design, census)}")
        elif not 1 / EXTREME_WEIGHT < summary.weight / summary.count < EXTREME_WEIGHT:
            raise RegcheckError(f"the weights in {options.weights} are too extreme to add up; scale them to about 1")
        elif not all(tally.counts.all() for tally in census.tallies.values()):
            codings = codings | {
                name: Coding(tuple(compress(codings[name].levels, t.counts))) for name, t in census.tallies.items()
            }
        elif design.effects != choices[-1] and _is_tangled(summary):
            tangled.add(design.effects)
        else:
            blocks = Blocks(executor, design, size, whole_incomplete=few and few.whole)
            if used.size < summary.count <= len(design.labels):  # all of the rows are less than their cross-products
                rows = Block.joined(blocks.reduce(_listed))
            else:
                rows = used.drawn(design, blocks.reduce)
            sample = raw = shuffled(design, rows)
            if incomplete:
                others = shuffled(design, incomplete.drawn(design, blocks.reduce_incomplete))
                raw = shuffled(design, _in_proportion((sample, used.count), (others, incomplete.count)))
            if len(rows) == summary.count and not block_rows:
                blocks = replace(blocks, whole=rows)
            options = replace(options, target=design.target)  # which a formula may have named
            return Regression(
                options, blocks, summary, sample, raw, census, sparse, incomplete=margins, precise=precise
            )


def _listed(block: Block) -> list[Block]:
    return [block]


def _require_few_rows(design: Design, rows: int) -> None:
    if rows * design.features > MOST_WIDE_CELLS:
        limit = max(MOST_DESIGN_COLUMNS, MOST_WIDE_CELLS // rows)
        raise too_many_columns(design.features, f"{limit:,} for {rows:,} rows")


def _is_tangled(summary: Summary) -> bool:
    """Whether absorbed categories depend on each other: exactly, or nearly where one is small enough to code."""
    assert summary.levels
    effects = summary.levels.effects
    spans = (slice(span.start - effects.sizes[0], span.stop - effects.sizes[0]) for span in effects.spans[1:])
    is_near = any(effects.inflation[span].mean() > TANGLED for span in spans)
    return effects.is_confounded or (is_near and min(effects.sizes) <= MOST_CODED_LEVELS)


def _in_proportion(*samples: tuple[Block, int]) -> Block:
    """One fair sample from several, each with the count of rows that it stands for."""
    share = min(len(block) / count for block, count in samples)
    return Block.joined([block[np.arange(round(share * count))] for block, count in samples])


def _require_family(design: Design, census: Census, summary: Summary | None) -> None:
    """A few targets outside the family's range are bad values. Many show that the family or the coding is wrong."""
    family, at = design.roles.family, design.target_at
    if not (family and (outside := census.bad.get((str(design.target), "outside-family")))):
        return
    if not summary or outside.count > summary.count or summary.low[at] == summary.high[at]:
        raise RegcheckError(
            f"--family {family.name} needs a target {family.wanted}, but {design.target} is outside that in "
            f"{outside.count:,} of {census.rows:,} rows: it is {outside.values[0]} in row {outside.rows[0]:,}"
        )


def _first_pass(design: Design, batch: Batch) -> tuple[object, ...]:
    cells = Cells(design, batch)
    summary = design.summary(cells.used) if cells.used else None
    samples = Sample.of(design, cells.used), Sample.of(design, cells.incomplete)
    return Census.of(batch, cells), summary, *samples, Few.of(cells.incomplete), Margins.of(cells.incomplete)


def _require_features(roles: Roles, sparse: Mapping[str, Census]) -> None:
    if not roles.features:
        reasons = [f"{unused.name} is left out because it {unused.reason}" for unused in roles.unused]
        reasons += [f"{name} is missing in more than half of the rows" for name in sparse]
        raise RegcheckError("no column is usable as a feature" + (": " + "; ".join(reasons[:3]) if reasons else ""))


def _why_no_rows(design: Design, census: Census) -> str:
    worst = sorted(filter(census.unusable, design.names), key=census.unusable, reverse=True)[:3]
    reasons = [f"{name} is missing or not a finite number in {census.unusable(name):,}" for name in worst]
    undefined = {name: marked for (name, cause), marked in census.bad.items() if cause == "undefined"}
    reasons += [f"{name} is undefined in {marked.count:,}" for name, marked in undefined.items()]
    if design.roles.weights and (census.zero_weights or (design.roles.weights.name, "negative-weight") in census.bad):
        reasons.append(f"weights in {design.roles.weights.name} must be above zero")
    return "; ".join(reasons)
