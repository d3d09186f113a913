"""Whether suspects are a fault, or a natural part of the table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcheck.core.states import Top
from regcheck.design.blocks import summarise
from regcheck.screen.codes import inner_side, is_sentinel
from regcheck.screen.group import OFF_THE_FIT, Group
from regcheck.screen.suspects import Listed, Sign

FEW, FEW_SHARE = 3, 0.005  # more rows than this, far out but on the fit, are a kind of their own and no fault
SMALL_SHARE, LARGEST_SHARE = 0.025, 0.3
TIGHT = 0.4  # of the other rows' spread
ROUNDING = 0.01  # of the target's spread; a smaller residual is no outlier, however exact the rest is
DAMAGING_CHANCE = 2e-3  # damage raises a gap this unlikely from a note to a warning


def judge(group: Group) -> Group | None:
    """The group as clear or doubtful, or None if it is natural."""
    gap, significant, sign = group.suspects.gap, group.suspects.significant, group.sign
    if gap is None:
        return group if _holds_sentinel(group) else None
    share = group.count / (group.count + group.rest.summary.count)
    few = group.count <= FEW or share <= FEW_SHARE
    if group.columns[:1] == [group.rest.design.features] and group.is_on_the_fit and sign is not Sign.TINY:
        return None  # an extreme target that the features explain
    if _is_in_another_unit(group, few):
        return group
    if sign is Sign.TINY or share > LARGEST_SHARE:
        return None
    if group.count > FEW and _is_a_level(group):
        return None
    if sign in (Sign.RESIDUAL, Sign.TRIMMED):
        if np.median(abs(group.surprise)) < OFF_THE_FIT or np.median(abs(group.rows.standard_residual)) < ROUNDING:
            return None
        chance = _chance_of_any_such_rows(group) if sign is Sign.TRIMMED else 0
        clear = significant or (gap.chance < DAMAGING_CHANCE and group.moves_the_fit)
        return replace(group, clear=clear and chance < 1e-3) if chance < 0.2 else None
    if sign is Sign.DISTANCE and sum(column < group.rest.design.features for column in group.columns) < 2:
        return None  # one column's long tail, which its own probe judges better
    # A large, loose group may only be noisier than the rest, so for that one Chow's F is not enough.
    least_misfit = 2 if _is_tight(group) else 4 if share <= SMALL_SHARE else math.inf
    scattered = significant and (group.misfit[0] >= least_misfit or len(_split(group)) > 1)
    off_the_fit = not group.is_on_the_fit and (group.offset > OFF_THE_FIT or scattered)
    if not significant:
        if off_the_fit and group.moves_the_fit:
            return group
        return replace(group, clear=False) if few and gap.chance < DAMAGING_CHANCE and sign is Sign.VALUE else None
    odd = group.is_remote or _is_tight(group) or (sign is Sign.STRUCTURE and _is_within_range(group))
    if off_the_fit or (few and sign is not Sign.CLUSTER) or (odd and share <= SMALL_SHARE):
        return group
    return replace(group, clear=False) if share <= SMALL_SHARE and sign is Sign.VALUE else None


def regroup(groups: Sequence[Group]) -> list[Group]:
    """One group for each cause: join what several rounds peeled off one column, and part what is plainly two."""
    joined: dict[object, Group] = {}
    for group in groups:
        column = group.columns[0]
        key = column, group.power, group.summary.low[column] if group.code else None
        joined[key] = joined[key] + group if key in joined else group
    return [part for group in joined.values() for part in _split(group)]


def _split(group: Group) -> list[Group]:
    """Part the rows that lie off the fit from those that are only far out, where the two are plainly different."""
    if group.sign not in (Sign.VALUE, Sign.STRUCTURE) or group.count > len(group.top.rows) or group.code or group.power:
        return [group]
    if not group.rest.design.target:
        return [group]
    off, size = abs(group.surprise) > 3, abs(group.rows.scaled_residual)
    if off.sum() <= FEW or off.all() or size[off].min() < 3 * size[~off].max():
        return [group]
    parts = []
    for chosen in off, ~off:
        top = Top(int(chosen.sum()), group.top.scores[chosen], group.top.block[chosen])
        summary = summarise(group.rest.design, top.block) or group.summary
        clear = chosen is off or chosen.mean() >= 0.2  # a stray few are the column's own tail, caught up in the cut
        suspects = replace(group.suspects, excess=Listed(top.rows))
        parts.append(replace(group, suspects=suspects, summary=summary, top=top, clear=clear))
    return parts


def _holds_sentinel(group: Group) -> bool:
    column, rest = group.columns[0], group.rest
    code = min(group.summary.low[column], group.summary.high[column], key=abs)
    others = inner_side(rest.sample.values[column], code)
    low, high = rest.summary.low[column], rest.summary.high[column]
    if low < code < high and len(others):
        low, high = others.min(), others.max()
    sampled = max(group.count * len(rest.sample) / rest.summary.count, min(group.count, 6))
    return is_sentinel(code, sampled, others, low, high)


def _is_in_another_unit(group: Group, few: bool) -> bool:
    """A hundredfold error speaks for itself, even in many rows or in a table too small to show its tails."""
    gap, column, rest = group.suspects.gap, group.columns[0], group.rest.summary
    if not gap or abs(group.power) < 2 or gap.outer < 8 * gap.inner:
        return False
    if not few:  # doses of 1, 10 and 1,000 are levels, and hold one value each
        return group.suspects.significant and len(np.unique(group.typical.block.values[column])) > FEW
    narrow = group.sign is Sign.VALUE and rest.spread[column] <= 0.35 * abs(rest.centre[column])
    return bool(group.suspects.significant or narrow or (group.power >= 3 and gap.chance < 1e-3))


def _is_a_level(group: Group) -> bool:
    """Whether the rows are just those of one level of a category: a state in a panel, say."""
    own, rest = group.summary, group.rest.summary
    for term in group.rest.design.terms:
        if term.coding and term.columns and (own.low == own.high)[term.columns].all():
            level, shares = own.low[term.columns], rest.centre[term.columns]
            if (level @ shares if level.any() else 1 - shares.sum()) < 1e-12:
                return True
    return False


def _is_tight(group: Group) -> bool:
    """A population of its own has a spread of its own. Rows that were filled in or copied have almost none."""
    columns = [column for column in group.columns if not group.rest.design.is_dummy[column]]
    return (
        group.count > FEW
        and len(columns) > 1
        and bool(np.median(group.summary.spread[columns] / group.rest.summary.spread[columns]) < TIGHT)
    )


def _is_within_range(group: Group) -> bool:
    rest, values = group.rest.summary, group.typical.block.values[group.columns]
    low, high = (rest.low - rest.spread)[group.columns, None], (rest.high + rest.spread)[group.columns, None]
    return bool(np.mean((values >= low) & (values <= high)) > 0.9)


def _chance_of_any_such_rows(group: Group) -> float:
    """Bonferroni's bound over every set of this size, because the search could have picked any."""
    rows, rest = group.count, group.rest.summary.count
    sets = math.lgamma(rows + rest + 1) - math.lgamma(rows + 1) - math.lgamma(rest + 1)
    return math.exp(min(0, sets + math.log(p))) if (p := group.misfit[1]) else 0.0
