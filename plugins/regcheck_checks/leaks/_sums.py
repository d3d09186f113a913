"""A few columns that add up to the target, and a column that is the target in most rows."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Fit, Floats, Integers, Relation, Rows, counted
from regcheck.pictures import Picture, against_fit
from regcheck_checks._words import formula, listing, share
from regcheck_checks.leaks._leak import (
    CERTAIN,
    CHANCE,
    FEW,
    NEAR,
    SUSPECT,
    Leak,
    against_target,
    clocks,
    closeness,
    number_columns,
    rests_on_huge_rows,
)

FEWEST_SPARE_ROWS = 10  # with fewer, the fit of all columns cannot point at the few that matter
INFORMATIVE = 0.05  # the R² of a feature that an honest model would have used
PERSISTENT = 0.5  # the correlation of successive errors; those of rounding have none
MOST_ROWS = 0.5  # hold a copy; two honest measurements of one thing agree to the last digit less often
COMMON = 0.05  # of the rows; honest columns agree in a value that fills more, such as zero or a point of a scale
FEWEST_COPIES = 20  # different values; honest answers on a short scale often agree
GLANCE = 128  # rows that show whether a column is worth comparing in full


def linear(fit: Fit) -> Iterator[Leak]:
    solution, design = fit.solution, fit.design
    relation, exact = _from_the_fit(fit) if solution.spare_rows else None, solution.is_exact
    if solution.spare_rows < FEWEST_SPARE_ROWS and (stepwise := _stepwise(fit)):
        relation, exact = stepwise, math.sqrt(stepwise.unexplained) <= solution.rounding
    if not relation:
        return
    slopes = np.zeros(design.features)
    slopes[relation.columns] = relation.slopes
    constant, coefficients = solution.unscaled(slopes)
    coefficients, left = coefficients[relation.columns], relation.unexplained / fit.centred_total
    if not (exact or _is_bookkeeping(fit, relation, coefficients, left)):
        return
    columns, target = design.sources_of(relation.columns), fit.sample.values[design.target_at]
    error = target - coefficients @ fit.sample.values[relation.columns]
    if effects := _needed_effects(fit, slopes):
        columns += effects
        error = fit.sample_rows.residual
    if rests_on_huge_rows(target, error) or (left > CERTAIN and _shares_a_trend(fit, target, error)):
        return
    if any(name in design.codings for name in columns) or not relation.is_short:
        message = f"{design.target} is {'' if exact else 'nearly '}determined by {listing(columns)}"
    else:
        blur = solution.target_scale * max(np.sqrt(relation.unexplained), 10 * solution.rounding)
        labels = [design.labels[column] for column in relation.columns]
        right = formula(coefficients.tolist(), labels, constant * (abs(constant) > 3 * blur), 6 if exact else 3)
        message = f"{design.target} {'=' if exact else '≈'} {right}"
    aside = fit.stored.summary.count - fit.summary.count
    message += f" but for {counted(aside, 'row that stands', 'rows that stand')} apart" if aside else ""
    yield Leak(
        message if exact else f"{message} ({closeness(left)})",
        columns,
        severity="error" if exact else "warning",
        data={"r2": 1 - left},
        picture=Picture(against_fit, (0,)) if solution.residual_df else None,
    )


def _from_the_fit(fit: Fit) -> Relation | None:
    solution = fit.solution
    if solution.noise_variance / fit.centred_total > SUSPECT or (solution.residual_df < 3 and not solution.is_exact):
        return None
    relation = fit.inflation.of_target(max(4 * solution.noise_variance, solution.rounding**2))
    if len(relation.terms) > FEW and not (solution.is_exact or relation.unexplained <= CERTAIN * fit.centred_total):
        return fit.inflation.of_target(NEAR * fit.centred_total)
    return relation


def _stepwise(fit: Fit) -> Relation | None:
    """Add the column that is most like what is left, until less is left than any choice of so many could by chance."""
    standard, features = fit.sample_rows.standard, fit.design.features
    absorbed = fit.solution.rank - len(fit.solution.singular) if fit.design.effects else 1
    target, spare = standard[features], len(fit.sample) - absorbed
    chosen, error = np.empty(0, int), target
    for size in range(1, min(FEW, spare - 1, features) + 1):
        chosen = np.union1d(chosen, abs(standard[:features] @ error).argmax())
        slopes = np.linalg.lstsq(standard[chosen].T, target, rcond=None)[0]
        error = target - slopes @ standard[chosen]
        left = float(np.mean(error**2))
        if left <= NEAR * fit.centred_total and features**size * left ** ((spare - size) / 2) < CHANCE:
            terms = [at for at, term in enumerate(fit.design.terms) if np.isin(chosen, term.columns).any()]
            return Relation(terms, chosen, slopes, left)
    return None


def _shares_a_trend(fit: Fit, target: Floats, error: Floats) -> bool:
    """Two prices that rise together drift about each other, and their changes agree far less than their levels."""
    for clock in clocks(fit, fit.sample):
        changes, slips = np.diff(np.array([target, error])[:, np.argsort(clock, kind="stable")]).var(axis=1)
        if SUSPECT * changes < slips < 2 * (1 - PERSISTENT) * error.var():
            return True
    return False


def _needed_effects(fit: Fit, slopes: Floats) -> list[str]:
    if (means := fit.solution.scaling.level_means) is None:
        return []
    left = means[len(slopes)] - slopes @ means[: len(slopes)]
    return fit.design.effects_behind(left) if np.std(left) > math.sqrt(SUSPECT) else []


def _is_bookkeeping(fit: Fit, relation: Relation, coefficients: Floats, left: float) -> bool:
    if left <= CERTAIN or not 0 < len(relation.terms) <= FEW:
        return left <= CERTAIN
    features = fit.design.features
    if features > fit.summary.count:  # so few rows can show no other column to be informative
        return left <= NEAR
    idle = np.delete(fit.centred.scaling.correlation[features, :features], relation.columns)
    displaced = bool((idle**2 > max(INFORMATIVE, 20 / fit.summary.count)).any())  # 20 / n is p < 1e-5
    is_sum = bool((abs(abs(coefficients) - 1) < 0.01 + 3 * np.sqrt(left)).all()) and len(idle) > 0
    return (left <= NEAR and displaced) or (left <= SUSPECT and is_sum and (displaced or left <= NEAR))


def copies(fit: Fit) -> Iterator[Leak]:
    design, cells, columns = fit.design, fit.sample.values, number_columns(fit)
    target = cells[design.target_at]
    values, counts = np.unique(target, return_counts=True)
    common = values[counts > max(2, COMMON * len(target))]
    if len(values) - len(common) < FEWEST_COPIES:
        return
    glance = np.flatnonzero(~np.isin(target, common))[:GLANCE]
    columns = columns[_agree(cells[np.ix_(columns, glance)], target[glance]).mean(axis=1) > MOST_ROWS * 0.7]
    if not len(columns):
        return
    rare, telling, equal = fit.scan(partial(_count_copies, columns, common))
    for at, among_rare, count in zip(columns.tolist(), telling.tolist(), equal.tolist(), strict=True):
        if among_rare >= MOST_ROWS * rare:
            rows = f"{count:,} of {fit.summary.count:,} rows ({share(count / fit.summary.count)})"
            yield Leak(
                f"{design.labels[at]} equals {design.target} in {rows}",
                design.sources_of([at]),
                "copy",
                data={"equal_rows": count},
                picture=Picture(against_target, (at, "On the diagonal, the column is the target.")),
            )


def _agree(columns: Floats, target: Floats) -> Floats:
    """In single precision, in which one of the two may be stored."""
    return np.asarray((columns == target) | (columns == target.astype(np.float32)) | (columns.astype("f") == target))


def _count_copies(columns: Integers, common: Floats, rows: Rows) -> tuple[int, Floats, Floats]:
    target = rows.block.values[rows.design.target_at]
    equal, rare = _agree(rows.block.values[columns], target), ~np.isin(target, common)
    return int(rare.sum()), equal[:, rare].sum(axis=1), equal.sum(axis=1)
