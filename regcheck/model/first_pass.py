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
from regcheck.design.block import Block
from regcheck.design.cells import Cells
from regcheck.design.census import Census
from regcheck.design.layout import MOST_CODED_LEVELS, Design
from regcheck.design.levels import Coding, survey
from regcheck.design.passes import Blocks, block_size
from regcheck.design.roles import Roles, Unused, assign_roles, held
from regcheck.design.sample import Sample, shuffled
from regcheck.executors import Executor
from regcheck.model.regression import Regression
from regcheck.profile.bulk import Margins
from regcheck.readers.table import Batch, Column, Kind

MOST_NAMED_LEVELS = 1_000_000
EXTREME_WEIGHT = 1e90  # times the square of a large value, it would overflow
SHOWN_TEXTS = 5  # of a target that has more than two
NO_ROWS = "the table has no rows of data"


def fit_table(executor: Executor, options: Options, block_rows: int | None = None) -> Regression:
    roles, codings = _find_levels(executor, assign_roles(executor.table.columns, options))
    return fit_design(executor, options, roles, codings, block_rows)


def fit_design(
    executor: Executor, options: Options, roles: Roles, codings: Mapping[str, Coding], block_rows: int | None = None
) -> Regression:
    """The pass is repeated when it shows a feature to be mostly missing, or a level to have no used row."""
    sparse: dict[str, Census] = {}
    while True:
        _require_features(roles, sparse)
        design = Design(roles, codings, not options.no_intercept)
        if design.absorbed and (options.ridge is not None or options.huber):
            limit = f"--ridge and --huber take categories of up to {MOST_CODED_LEVELS} levels"
            raise RegcheckError(f"{limit}, and {design.absorbed} has more")
        size = block_rows or block_size(design)
        state = executor.reduce(design.names, partial(_first_pass, design), size)
        if state is None:
            raise RegcheckError(NO_ROWS)
        census, summary, used, incomplete, margins = state
        _require_family(design, census, summary)
        if found := {c.name: census for c in roles.features if 2 * census.unusable(c.name) > census.rows}:
            sparse |= found
            roles = replace(roles, features=[column for column in roles.features if column.name not in found])
        elif summary is None:
            raise RegcheckError(f"none of the {census.rows:,} rows is usable: {_why_no_rows(design, census)}")
        elif not 1 / EXTREME_WEIGHT < summary.weight / summary.count < EXTREME_WEIGHT:
            raise RegcheckError(f"the weights in {options.weights} are too extreme to add up; scale them to about 1")
        elif not all(tally.counts.all() for tally in census.tallies.values()):
            codings = dict(codings) | {
                name: Coding(tuple(compress(codings[name].levels, t.counts))) for name, t in census.tallies.items()
            }
        else:
            blocks = Blocks(executor, design, size)
            rows = used.drawn(design, blocks.reduce)
            sample = raw = shuffled(design, rows)
            others = None
            if incomplete:
                others = shuffled(design, incomplete.drawn(design, blocks.reduce_incomplete))
                raw = shuffled(design, _in_proportion((sample, used.count), (others, incomplete.count)))
            whole = rows if len(rows) == summary.count and not block_rows else None
            blocks = replace(
                blocks, whole=whole, whole_incomplete=others if others and len(others) == incomplete.count else None
            )
            return Regression(options, blocks, summary, sample, raw, census, sparse, incomplete=margins)


def _in_proportion(*samples: tuple[Block, int]) -> Block:
    """One fair sample from several, each with the count of rows that it stands for."""
    share = min(len(block) / count for block, count in samples)
    return Block.joined([block[np.arange(round(share * count))] for block, count in samples])


def _find_levels(executor: Executor, roles: Roles) -> tuple[Roles, dict[str, Coding]]:
    """Read the categories, and leave out text that names rows instead of grouping them."""
    limits = {
        name: MOST_NAMED_LEVELS if name in roles.named else MOST_CODED_LEVELS for name in sorted(roles.categorical)
    }
    if roles.group and roles.group.name not in limits:
        limits[roles.group.name] = MOST_NAMED_LEVELS
    if roles.target and roles.target.kind is Kind.TEXT:
        limits[roles.target.name] = SHOWN_TEXTS
    if not limits:
        return roles, {}
    # Text must be parsed whole for any column, and its batches are kept, so read now what later passes need.
    names = list(dict.fromkeys(column.name for column in roles.columns)) if executor.table.is_text else list(limits)
    if (state := executor.reduce(names, partial(survey, limits), 2**17)) is None:
        raise RegcheckError(NO_ROWS)
    rows, distinct = state
    codings, features, unused = {}, [], [*roles.unused]
    remedy = "Exclude it, or name it in --categorical to use it."
    for column in roles.features:
        name = column.name
        if name not in roles.categorical:
            features.append(column)
        elif (coding := distinct[name].coding()) is None:
            if name in roles.named:
                raise RegcheckError(f"{name} has more than {MOST_NAMED_LEVELS:,} levels, which is the limit")
            unused.append(Unused(name, f"holds over {MOST_CODED_LEVELS} different texts", remedy))
        elif column.kind is Kind.TEXT and name not in roles.named and 2 * len(coding.levels) > rows:
            unused.append(Unused(name, "holds a different text in most rows", remedy))
        else:
            features.append(column)
            codings[name] = coding
    if roles.group:
        if (coding := distinct[roles.group.name].coding()) is None:
            raise RegcheckError(f"{roles.group.name} has more than {MOST_NAMED_LEVELS:,} levels, which is the limit")
        codings[roles.group.name] = coding
    if roles.target and roles.target.kind is Kind.TEXT:
        codings[roles.target.name] = _two_texts(roles.target, distinct[roles.target.name].coding())
    return replace(roles, features=features, unused=unused), codings


def _two_texts(target: Column, coding: Coding | None) -> Coding:
    if coding and len(coding.levels) == 2:
        return coding
    texts = held(target)
    if coding and coding.levels and not target.example:
        texts = ", ".join(f'"{level[:40]}"' for level in coding.levels)
    raise RegcheckError(f"--target needs a column of numbers or of two texts, but {target.name} holds {texts}")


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
    return Census.of(batch, cells), summary, *samples, Margins.of(cells.incomplete)


def _require_features(roles: Roles, sparse: Mapping[str, Census]) -> None:
    if not roles.features:
        reasons = [f"{unused.name} is left out because it {unused.reason}" for unused in roles.unused]
        reasons += [f"{name} is missing in more than half of the rows" for name in sparse]
        raise RegcheckError("no column is usable as a feature" + (": " + "; ".join(reasons[:3]) if reasons else ""))


def _why_no_rows(design: Design, census: Census) -> str:
    worst = sorted(filter(census.unusable, design.names), key=census.unusable, reverse=True)[:3]
    reasons = [f"{name} is missing or not a finite number in {census.unusable(name):,}" for name in worst]
    if design.roles.weights and (census.zero_weights or (design.roles.weights.name, "negative-weight") in census.bad):
        reasons.append(f"weights in {design.roles.weights.name} must be above zero")
    return "; ".join(reasons)
