"""What the rules about rows share: the signs that they know, and one group for each cause."""

from enum import StrEnum

import numpy as np

from regcheck import Fit, Group, Mask, Regression, Top, Verdict
from regcheck_checks.rows._choosers import Either, Listed

FEW = 3  # rows; more than this can be a kind of their own
VERY_FAR = 30  # robust standard deviations; no population of a healthy table lies so far from the rest
OFF_THE_FIT = 5  # standard errors; normal noise passes it less than once in a million rows
FAR_OUTSIDE, FAR_INSIDE = 4, 8  # standard deviations that blame a column: outside the others' range, and within it
CHANCE_BLAME = 0.05  # that a row which is far out in one column is blamed for another too
MOST_BLAMED, BLAMED_SHARE = 5, 0.4  # columns of a broken relation, and the least part of the worst one's break
MISFIT_CHANCE, MISFIT_CHANCE_OFF_THE_FIT = 1e-4, 1e-2  # for Chow's test, which takes the noise for normal
NOTICEABLE = 0.2  # of σ, which Cohen calls a small effect; a smaller move of the fit matters in no table
DISTINCT = 3  # standard errors, and the ratio between two parts of a group, that part it in two
LONG_TAIL = Verdict("the largest rows of skewed columns, and ordinary in logarithms", clear=False)


class Sign(StrEnum):
    """How the rows showed themselves."""

    CODE = "code"  # a column holds a value such as -999
    VALUE = "value"  # far out in one column
    TINY = "tiny"  # far too near zero, in a positive column
    STRUCTURE = "structure"  # far from what the other features imply
    RESIDUAL = "residual"  # far from the fit
    TRIMMED = "trimmed"  # far from a fit of the best three quarters of the rows
    SUBSET = "subset"  # the same in a small table, with or without a gap
    COOK = "cook"  # each moves the fit by itself


def apart(fit: Fit, long_tails: bool = False) -> list[Group]:
    """Joins what several rounds peeled off one column, and parts what is plainly two."""
    joined: dict[tuple[int, str, bool], Group] = {}
    # Codes are their own rule's. To word a finding for each that it would then explain away is slow.
    signs = [sign for sign in Sign if sign is not Sign.CODE or "sentinel-value" not in fit.rules]
    known = [group for group in fit.groups if group.sign in signs and (long_tails or group.verdict is not LONG_TAIL)]
    for group in (group for group in known if group.verdict.clear):
        key = blamed(group)[0], group.verdict.identity, group.sign is Sign.STRUCTURE
        first = joined.get(key)
        joined[key] = first.joined(group, Either(first.suspects.excess, group.suspects.excess)) if first else group
    return [part for group in joined.values() for part in parted(group)] + [g for g in known if not g.verdict.clear]


def measured(fit: Regression, related: bool = False) -> Mask:
    """Of the features and the target, those in which a row can stand apart.

    A power or a product is far out by design, and so is what it leaves of the columns that it is `related` to.
    """
    design, chosen = fit.design, ~fit.design.is_dummy[: fit.design.features + bool(fit.design.target)]
    terms = design.terms if fit.options.formula else []
    compounds = [term for term in terms if sum(term.powers.values()) > 1]
    bases = {base for term in compounds for base in term.powers} if related else set()
    for term in terms:
        if term in compounds or not bases.isdisjoint(term.powers):
            keeps_first = not related and len(term.factors) == 1 and bool(term.factors[0].degree)  # poly's is linear
            chosen[term.columns[keeps_first:]] = False
    return chosen


def blamed(group: Group) -> list[int]:
    """The columns of the design that put the rows where they are, the most telling first."""
    design, found = group.rest.design, group.suspects.column
    if not group.used or (found is not None and group.sign is not Sign.VALUE):
        return [found or 0]
    rows, summary, features = group.typical, group.rest.summary, design.features
    size = features + (design.target is not None)
    values = rows.block.values[:size]
    distance = np.median(abs(values - summary.centre[:size, None]), axis=1) / summary.spread[:size]
    outside = np.mean((values < summary.low[:size, None]) | (values > summary.high[:size, None]), axis=1) > 0.5
    far = (distance > np.where(outside, FAR_OUTSIDE, FAR_INSIDE)) & measured(group.rest) & np.isfinite(distance)
    columns = sorted(np.flatnonzero(far).tolist(), key=lambda at: -distance[at])
    if found is not None:
        usual = _usual_extreme(group.rest) if group.count == 1 else 0
        columns = [found, *(at for at in columns if distance[at] > usual)]
    if group.sign is Sign.STRUCTURE:
        breaks = np.nan_to_num(np.mean(rows.partial**2, axis=1) / group.after.vif)
        breaks *= measured(group.rest, related=True)[:features]
        broken = [at for at in np.argsort(-breaks)[:MOST_BLAMED].tolist() if breaks[at] >= BLAMED_SHARE * breaks.max()]
        columns = columns if far[broken[0]] else broken  # a row may be far out in another column by chance
    return list(dict.fromkeys(columns)) or list(range(features, size))


def _usual_extreme(fit: Regression) -> float:
    """Among many columns every row is the farthest in some. This is how far out, in standard deviations."""
    summary, columns = fit.summary, np.flatnonzero(fit.bulk.numeric)
    if CHANCE_BLAME * summary.count >= len(columns):
        return 0
    extremes = np.maximum(summary.high - summary.centre, summary.centre - summary.low) / summary.spread
    return float(np.quantile(extremes[columns], 1 - CHANCE_BLAME * summary.count / len(columns)))


def is_remote(group: Group) -> bool:
    return (gap := group.suspects.gap) is not None and gap.outer >= max(VERY_FAR, DISTINCT * gap.inner)


def is_on_the_fit(group: Group) -> bool:
    """A far cluster can bend the fit at little cost, so Chow's test alone would be slow to condemn it."""
    is_off = group.rest.design.target and group.offset > OFF_THE_FIT
    return group.misfit[1] > (MISFIT_CHANCE_OFF_THE_FIT if is_off else MISFIT_CHANCE)


def moves_the_fit(group: Group) -> bool:
    """By a Cook's distance of 1 for the group, and by enough to matter in a large table."""
    return bool(group.shift >= max(NOTICEABLE, np.sqrt(group.after.rank / group.after.count)))


def parted(group: Group) -> list[Group]:
    """The rows that lie off the fit and those that are only far out, where the two are plainly different."""
    if group.sign not in (Sign.VALUE, Sign.STRUCTURE) or group.count > len(group.top.rows) or group.verdict.identity:
        return [group]
    if not group.rest.design.target or group.used.count < group.count:
        return [group]
    off, size = abs(group.surprise) > DISTINCT, abs(group.rows.scaled_residual)
    if off.sum() <= FEW or off.all() or size[off].min() < DISTINCT * size[~off].max():
        return [group]
    tops = (Top(int(chosen.sum()), group.top.scores[chosen], group.top.block[chosen]) for chosen in (off, ~off))
    return [group.only(top, Listed(top.rows)) for top in tops]
