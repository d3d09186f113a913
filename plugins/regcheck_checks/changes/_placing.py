"""The finding about a batch, with its exact rows and what it does to the fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regcheck import Block, Design, Finding, Fit, Mask, Rule, Scaling, Solution, Summary, Top, counted, record, times
from regcheck_checks._words import quoted, r_squared
from regcheck_checks.changes._batches import Batch
from regcheck_checks.changes._bounds import FIRST, LAST, During, bounds
from regcheck_checks.changes._change import Change
from regcheck_checks.changes._telling import REMEDIES, figures, identity, mends, moment, picture, statement


@record
class InLevel:
    place: int  # of the category, in a block's levels
    code: int

    def __call__(self, block: Block) -> Mask:
        assert block.levels is not None
        return np.asarray(block.levels[self.place] == self.code)


@record
class Extent:
    """The first and the last of some rows, by number and by time."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(tuple(map(min, self.low, other.low)), tuple(map(max, self.high, other.high)))


def batch_finding(rule: Rule, fit: Fit, batch: Batch, by_rows: bool = False) -> Finding | None:
    design, change = fit.design, batch.change
    where: During | InLevel
    if batch.level:
        where = InLevel(list(design.categories).index(batch.level[0]), batch.level[1])
    else:
        where = bounds(fit, batch.seen, change, by_rows or not design.roles.time)
    undoing = mends(design, batch, where)
    is_undone = bool(undoing and undoing[0].action != "blank" and design.is_stored[design.by_name[0]].all())
    repair = partial(_repaired, [design.labels.index(name) for name in batch.names], change) if is_undone else None
    top, extent, summary = fit.scan_raw(partial(_measure, design, where, repair))
    if not top:
        return None
    effect, data = _effect(fit, summary, is_undone) if change.cause != "missing" else ("", {})
    sources = dict(zip(design.labels, design.sources, strict=True))  # a category is known by its own name
    return rule.finding(
        "warning",
        f"{_place(design, batch, where, extent)} ({counted(top.count, 'row')}), {statement(batch)}",
        effect + REMEDIES[change.cause],
        columns=list(dict.fromkeys(sources.get(name, name) for name in batch.names)),
        rows=top.rows,
        row_count=top.count,
        cause=change.cause,
        identity=identity(change),
        data=figures(change) | data | {"first_row": int(extent.low[0]), "last_row": int(extent.high[0])},
        pictures=[picture(design, batch)],
        where=where,
        mends=undoing,
    )


def _place(design: Design, batch: Batch, where: During | InLevel, extent: Extent) -> str:
    if isinstance(where, InLevel):
        category = list(design.categories)[where.place]
        if where.code < 0:
            return f"in one or more whole levels of {category}"
        return f"where {category} is {quoted(design.categories[category].labels[where.code])}"
    (first, start), (last, stop) = extent.low, extent.high
    if not (design.roles.time and np.isfinite(start)):
        return f"from row {first:,.0f} on" if where.stop == LAST else f"in rows {first:,.0f} to {last:,.0f}"
    if where.stop == LAST:
        return f"since {moment(design, start)}"
    if where.start == FIRST and where.stop[0] > stop:
        return f"before {moment(design, where.stop[0])}"
    return f"from {moment(design, start)} to {moment(design, stop)}" if stop > start else f"at {moment(design, start)}"


def _repaired(columns: list[int], change: Change, block: Block, chosen: Mask) -> Block:
    values, own = block.values.copy(), (np.array(columns)[:, None], np.flatnonzero(chosen))
    undone = change.conversion and change.conversion.undone
    values[own] = undone.scale * values[own] + undone.shift if undone else values[own][::-1]
    return replace(block, values=values)


def _measure(
    design: Design, where: Callable[[Block], Mask], repair: Callable[[Block, Mask], Block] | None, block: Block
) -> tuple[Top, Extent | None, Summary | None]:
    """The batch's first rows and its extent, and the summary of the used rows with the batch undone or left out."""
    chosen, is_used = where(block), _is_used(block)
    keys = np.array([block.numbers, times(block)])[:, chosen]
    extent = Extent(tuple(keys.min(axis=1)), tuple(keys.max(axis=1))) if chosen.any() else None
    rest = repair(block, chosen)[is_used] if repair else block[is_used & ~chosen]
    return Top.of(block, chosen / block.numbers, 0), extent, design.summary(rest) if rest else None


def _is_used(block: Block) -> Mask:
    is_used = np.isfinite(block.values).all(axis=0) & (block.weights is None or block.weights > 0)
    return np.asarray(is_used if block.codes is None else is_used & (np.atleast_2d(block.codes) >= 0).all(axis=0))


def _effect(fit: Fit, summary: Summary | None, is_undone: bool) -> tuple[str, dict[str, float]]:
    design = fit.design
    if not (design.target and design.intercept and summary and summary.count > design.width) or fit.family:
        return "", {}
    solution = Solution.from_summary(summary, Scaling.of(summary, design.epsilon, True), design.features)
    before, after = fit.stored.r2, max(0.0, 1 - solution.unexplained)
    change = f"goes from {r_squared(before)} to {r_squared(after)}"
    if r_squared(before) == r_squared(after):
        change = f"stays {r_squared(before)}"
    elif is_undone and after > before:
        change = change.replace("goes", "returns")
    return f"{'Undone' if is_undone else 'Without these rows'}, R² {change}. ", {"r2_before": before, "r2_after": after}
