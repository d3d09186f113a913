"""Whether suspects beyond a gap are a fault, or a natural part of the table."""

import re

import numpy as np

from regcheck import Group, Verdict
from regcheck_checks.rows._groups import (
    FEW,
    LONG_TAIL,
    OFF_THE_FIT,
    blamed,
    is_on_the_fit,
    is_remote,
    moves_the_fit,
    parted,
)
from regcheck_checks.rows._probes import shared_doubt
from regcheck_checks.rows._skew import is_long_tail
from regcheck_checks.rows._tails import WIDE_GAP

FEW_SHARE = 0.005  # a larger share of rows, far out but on the fit, is a kind of its own and no fault
SMALL_SHARE = 0.025  # a larger one is a population, however far out, unless it lies off the fit
STRAY_SHARE = 0.1  # of the rows; more may be a second population, and that is for the user to decide
LARGEST_SHARE = 0.3  # of the rows; more are a part of the table, whatever they are like
TIGHT = 0.4  # of the other rows' spread; a natural population is seldom so much narrower in several columns
SCATTERED = 2  # times the noise; rows that share one slip scatter no more than the others do
END = 0.9  # of a group lies beyond as much of the other rows, where it makes up the end of a feature
IDENTIFIER = re.compile(r"(^|[^A-Za-z])(id|Id|ID)$|[a-z]I[dD]$")  # such a column has no usual size
ROUNDING = 0.01  # of the target's spread; a smaller residual is no outlier, however exact the rest is
DAMAGING_CHANCE = 2e-3  # damage raises a gap this unlikely from a note to a warning
WORTH_A_NOTE = 0.05  # the chance of a long tail, below which the rows are mentioned
BEND = Verdict("the end of a feature, where the fit does not hold", clear=False)


def by_subset(group: Group) -> Verdict | None:
    """For the rows that a small table fits worst. Only normal noise would make them surprising, so it is a note."""
    if _is_natural(group) or not moves_the_fit(group) or is_long_tail(group, WORTH_A_NOTE):
        return None
    return Verdict("off a trimmed fit, and moves the fit", clear=False)


def by_residual(group: Group) -> Verdict | None:
    """For rows that showed themselves by their distance from a fit."""
    return _unless_a_shape(group, _by_residual(group))


def by_position(group: Group) -> Verdict | None:
    """For rows that showed themselves by where they lie among the others."""
    return _unless_a_shape(group, _by_position(group))


def _unless_a_shape(group: Group, verdict: Verdict | None) -> Verdict | None:
    """A tail or a bend is spread out. Nearly identical rows that move the fit are a cluster, however plausible."""
    if not verdict or (_is_tight(group) and moves_the_fit(group)):
        return verdict
    if is_long_tail(group):
        return LONG_TAIL if verdict.clear or moves_the_fit(group) else None
    return BEND if _is_a_bend(group) else verdict


def _by_residual(group: Group) -> Verdict | None:
    if not group.used or _is_natural(group):
        return None
    if np.median(abs(group.rows.standard_residual)) < ROUNDING:
        return None
    if group.suspects.significant:
        return _fault(group, "off the fit, beyond a significant gap")
    if _is_unlikely(group) and moves_the_fit(group):
        return _fault(group, "off the fit, beyond an unlikely gap, and moves the fit")
    return Verdict("off the fit, beyond a gap that could be chance", clear=False)


def _by_position(group: Group) -> Verdict | None:
    if _is_natural(group):
        return None
    significant = group.suspects.significant
    if significant and _is_harmless(group) and (_repeats_few_values(group) or _is_about_an_identifier(group)):
        return Verdict("a rare kind of row, and harmless", clear=False) if share(group) <= SMALL_SHARE else None
    is_off = not is_on_the_fit(group) and (group.offset > OFF_THE_FIT or (significant and len(parted(group)) > 1))
    if is_off and (significant or moves_the_fit(group)):
        return _fault(group, "far out, and off the fit")
    if not significant:
        is_doubtful = is_few(group) and _is_unlikely(group, shared_doubt(group.rest))
        return Verdict("far out, beyond a gap that could be chance", clear=False) if is_doubtful else None
    if is_few(group):
        return _fault(group, "few, and far out")
    if share(group) > SMALL_SHARE:
        return None
    if is_remote(group) or _is_tight(group):
        return _fault(group, "a small group that is remote or nearly identical")
    return Verdict("a small group, far out but on the fit", clear=False)


def share(group: Group) -> float:
    """Of the used rows, or of the present cells of the column that showed them."""
    column = group.suspects.column
    return group.count / (
        group.count + int(group.rest.summary.count if column is None else group.rest.present.cells[column])
    )


def is_few(group: Group) -> bool:
    return group.count <= FEW or share(group) <= FEW_SHARE


def is_explained_target(group: Group) -> bool:
    """An extreme target that the features account for."""
    can_tell = bool(group.used and group.after.residual_df)  # without spare rows, a fit passes through any target
    return blamed(group)[:1] == [group.rest.design.target_at] and can_tell and is_on_the_fit(group)


def _fault(group: Group, reason: str) -> Verdict:
    return Verdict(reason, gross=is_remote(group))


def _is_natural(group: Group) -> bool:
    if is_explained_target(group) or share(group) > LARGEST_SHARE:
        return True
    return group.count > FEW and (_is_a_level(group) or (share(group) > SMALL_SHARE and _is_another_model(group)))


def _is_another_model(group: Group) -> bool:
    """Many exceptions to an exact formula, or a pile at the target's floor or cap, are no stray rows."""
    rest, target = group.rest, group.rest.design.target_at
    if not rest.design.target or group.suspects.column is not None:
        return False
    at_edge = np.isin(group.typical.block.values[target], [rest.summary.low[target], rest.summary.high[target]])
    return bool(rest.solution.unexplained < ROUNDING**2 or at_edge.mean() > 0.5)


def _is_harmless(group: Group) -> bool:
    """The rows hardly move the fit, and a typical one lies near it."""
    if not (group.used and group.rest.design.target and group.after.residual_df):
        return False
    return not moves_the_fit(group) and bool(np.median(abs(group.typical.scaled_residual)) < OFF_THE_FIT)


def _repeats_few_values(group: Group) -> bool:
    """One country's rows in a survey are one observation of its year, so only a wide gap is a surprise."""
    gap, cells = group.suspects.gap, group.typical.block.values[blamed(group)]
    is_narrow = gap is not None and gap.outer < WIDE_GAP * gap.inner
    return is_narrow and group.count > FEW and 2 * np.unique(cells, axis=1).shape[1] <= cells.shape[1]


def _is_about_an_identifier(group: Group) -> bool:
    return bool(IDENTIFIER.search(group.rest.design.labels[blamed(group)[0]]))


def _is_a_bend(group: Group) -> bool:
    """Whether many rows leave the fit, each by its own amount, just where the other rows of a feature end."""
    rest, rows, design = group.rest, group.typical, group.rest.design
    if not (group.used and design.target) or group.suspects.column not in (None, design.target_at):
        return False
    if group.count <= FEW or share(group) <= STRAY_SHARE or rows.scaled_residual.std() < SCATTERED:
        return False
    columns = np.flatnonzero(rest.bulk.numeric[: design.features])
    own, others = (np.vstack([part[columns], -part[columns]]) for part in (rows.block.values, rest.sample.values))
    at_the_end = np.quantile(own, 1 - END, axis=1) > np.quantile(others, END, axis=1)
    return bool((at_the_end & (own.min(axis=1) < others.max(axis=1) + others.std(axis=1))).any())


def _is_unlikely(group: Group, level: float = 1) -> bool:
    return group.suspects.gap is not None and group.suspects.gap.chance < min(level, DAMAGING_CHANCE)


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
    columns = [column for column in blamed(group) if not group.rest.design.is_dummy[column]]
    return (
        group.used.count > FEW
        and len(columns) > 1
        and bool(
            np.median(group.typical.block.values[columns].std(axis=1) / group.rest.summary.spread[columns]) < TIGHT
        )
    )
