"""The numbers behind the findings, with R's conventions. They describe every used row, faults and all."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from regcheck.algebra import Floats, factor
from regcheck.algebra.inflation import log_gvif
from regcheck.algebra.residuals import ResidualSums
from regcheck.algebra.ridge import Ridge
from regcheck.algebra.sandwich import Clustered, Robust
from regcheck.algebra.solution import Solution
from regcheck.core.finding import plain
from regcheck.core.options import Options
from regcheck.executors import Progress
from regcheck.model.opening import with_fit
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.statistics.coefficients import INTERCEPT, Coefficients
from regcheck.statistics.huber import huber_fit

RESOLVED = 1e-6  # of the largest eigenvalue; above it, cross-products keep ten digits
MOST_SPELLED_OUT = 500  # features of a wide table; past this, nothing is given for each of its null directions
ByName = dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class Stats:
    """An undefined or infinite figure is None, and so is each that needs a target when there is none."""

    rows: int
    rows_used: int
    design_columns: int
    rank: int
    r2: float | None = None
    adjusted_r2: float | None = None
    sigma: float | None = None
    press: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    dispersion: float | None = None
    coefficients: ByName | None = None
    standard_errors: ByName | None = None
    robust_standard_errors: ByName | None = None
    clustered_standard_errors: ByName | None = None
    vif: ByName
    redundant_columns: list[str]
    condition_number: float | None
    singular_values: list[float]
    effective_rank: float | None
    condition_indices: list[float | None]
    variance_proportions: dict[str, list[float | None]]
    breusch_pagan_p: float | None = None
    reset_p: float | None = None
    durbin_watson: float | None = None
    kurtosis: float | None = None
    ridge: dict[str, Any] | None = None
    huber: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def table_stats(
    source: Any, options: Options, *, per_row: BinaryIO | None = None, progress: Progress | None = None
) -> Stats:
    return with_fit(source, options, partial(_stats, per_row), progress, precise=True)


def _stats(per_row: BinaryIO | None, fit: Regression) -> Stats:
    figures = {
        "rows": fit.rows,
        "rows_used": fit.summary.count,
        "design_columns": fit.design.width,
        "rank": fit.solution.rank,
    }
    figures |= _collinearity(fit) | _belsley(fit)
    if fit.design.target:
        figures |= _family(fit) if fit.family else _regression(fit)
    if per_row:
        from regcheck.statistics.per_row import write_per_row

        write_per_row(fit, per_row)
    return Stats(**plain(figures))


def _family(fit: Regression) -> dict[str, Any]:
    solution, coefficients = fit.solution, Coefficients(fit.design, fit.solution)
    assert solution.likelihood
    figures = {
        "deviance": solution.likelihood.deviance,
        "null_deviance": fit.null_deviance,
        "dispersion": solution.dispersion,
        "coefficients": coefficients.of(solution.slopes),
        "standard_errors": coefficients.standard_errors(),
    }
    if solution.residual_df:
        figures |= _sandwich_errors(coefficients, solution, *fit.scan(_sandwiches))
    if (penalty := fit.penalty) is not None:
        steps = replace(fit.reweighting(fit.design.intercept), penalty=penalty)
        last = replace(steps, shrink=lambda step: Ridge(step).slopes(penalty)).solve()
        ridge = Ridge(last)
        shrunk = Coefficients(fit.design, last).of(ridge.slopes(penalty), all_identified=penalty > 0)
        figures["ridge"] = {"lambda": penalty, "trace": ridge.trace(penalty), "coefficients": shrunk}
    return figures


def _regression(fit: Regression) -> dict[str, Any]:
    solution, coefficients = fit.solution, Coefficients(fit.design, fit.solution)
    variance = solution.noise_variance * solution.weight / solution.count
    figures: dict[str, Any] = {
        "r2": fit.r2,
        "adjusted_r2": fit.adjusted_r2,
        "sigma": math.sqrt(variance) * solution.target_scale,
        "coefficients": coefficients.of(solution.slopes),
        "standard_errors": coefficients.standard_errors(),
    }
    if solution.residual_df:
        press, sums, sandwiches = fit.scan(_residual_sums)
        figures |= _sandwich_errors(coefficients, solution, *sandwiches)
        figures["press"] = press * solution.weight / solution.count * np.float64(solution.target_scale) ** 2
        if not solution.is_exact:
            figures["breusch_pagan_p"], figures["reset_p"] = sums.breusch_pagan(solution).p, sums.reset(solution).p
            figures["durbin_watson"], figures["kurtosis"] = sums.durbin_watson(), sums.kurtosis(solution)
    if (penalty := fit.penalty) is not None:
        shrunk = coefficients.of(fit.ridge.slopes(penalty), all_identified=penalty > 0)
        figures["ridge"] = {"lambda": penalty, "trace": fit.ridge.trace(penalty), "coefficients": shrunk}
    if fit.options.huber:
        huber = huber_fit(fit)
        robust = Coefficients(fit.design, huber.solution).of(huber.slopes, huber.level)
        figures["huber"] = {"coefficients": robust, "scale": huber.scale}
    return figures


def _residual_sums(rows: Rows) -> tuple[float, ResidualSums, tuple[Robust, Clustered | None]]:
    return rows.press, rows.residual_sums, _sandwiches(rows)


def _sandwiches(rows: Rows) -> tuple[Robust, Clustered | None]:
    return rows.robust, rows.clustered


def _sandwich_errors(
    coefficients: Coefficients, solution: Solution, robust: Robust, clustered: Clustered | None
) -> dict[str, Any]:
    return {
        "robust_standard_errors": coefficients.by_name(robust.errors()),
        "clustered_standard_errors": clustered and coefficients.by_name(clustered.errors(solution)),
    }


def _collinearity(fit: Regression) -> dict[str, Any]:
    design, solution, centred = fit.design, fit.solution, fit.centred
    vif = {}
    for term in design.terms:
        is_defined = len(term.columns) and solution.identified[term.columns].all()
        if len(term.columns) == 1:
            vif[term.name] = solution.vif[term.columns[0]] if is_defined else None
        else:
            vif[term.name] = _gvif(solution, term.columns) if is_defined else None
    vif |= {name: _absorbed_gvif(fit, at) for at, name in enumerate(design.effects)}
    spectrum = np.pad(centred.spectrum, (0, design.features - len(centred.spectrum)))
    shares = centred.singular / centred.singular.sum()
    return {
        "vif": vif,
        "redundant_columns": _redundant(fit),
        "condition_number": centred.condition if len(centred.singular) == design.features else None,
        "singular_values": spectrum,
        "effective_rank": np.exp(-shares @ np.log(shares)) if len(shares) else None,  # Roy and Vetterli's
    }


def _gvif(solution: Solution, columns: range) -> float:
    return float(np.exp(log_gvif(solution.scaling.total_correlation, solution.inverse, columns)))


def _absorbed_gvif(fit: Regression, category: int) -> float | None:
    """The generalised variance of its dummies, over what the rest of the design leaves of it."""
    solution, features = fit.solution, fit.design.features
    scaling, effects = solution.scaling, solution.scaling.effects
    assert effects and scaling.sums is not None
    if effects.is_confounded or not solution.identified.all():
        return None
    others, rest = math.log(solution.weight), scaling.total_correlation[:features, :features]
    if len(effects.sizes) > 1:
        fewer, sums = effects.without(category), np.delete(scaling.sums[:features], effects.spans[category], axis=1)
        others, rest = fewer.log_determinant, rest - fewer.solve(sums) @ sums.T / solution.weight
    own = np.log(effects.weight[effects.spans[category]]).sum() - math.log(solution.weight)
    whole = effects.log_determinant + 2 * np.log(solution.singular).sum()
    return float(np.exp(own + others + np.linalg.slogdet(rest)[1] - whole))


def _redundant(fit: Regression) -> list[str]:
    """Whole columns of the table where all of one can go, and else single dummies."""
    design = fit.design
    dropped = {*np.flatnonzero(~fit.solution.scaling.varies[: design.features]).tolist()}
    if design.features > max(fit.solution.count, MOST_SPELLED_OUT):
        dropped = {*range(design.features)} - {*factor.independent(fit.solution.vectors)}
    else:
        dropped |= {dependency.redundant for dependency in fit.dependencies}
    names = []
    for term in design.terms:
        columns = [design.labels[column] for column in term.columns if column in dropped]
        names += [term.name] if len(columns) == len(term.columns) else columns
    return names


def _belsley(fit: Regression) -> dict[str, Any]:
    design, solution = fit.design, fit.solution
    labels, matrix = design.labels[: design.features], solution.factor
    if design.intercept and not design.absorbed:
        offset = (solution.scaling.centre / solution.scaling.scale)[: design.features]
        labels, matrix = [INTERCEPT, *labels], np.block([[np.ones(1), offset], [np.zeros((len(matrix), 1)), matrix]])
    largest = abs(matrix).max(axis=0, initial=0)
    matrix = matrix / np.where(largest > 0, largest, 1)
    singular, vectors = _decomposed(matrix / np.where(largest > 0, np.linalg.norm(matrix, axis=0), 1))
    parts = (vectors / singular) ** 2
    proportions = parts / parts.sum(axis=1, keepdims=True)
    if missing := len(labels) - len(singular):  # an exact dependency takes all of the variance of its columns
        proportions[len(labels) - design.features :][~solution.identified] = np.nan
    if design.features > max(solution.count, MOST_SPELLED_OUT):
        missing = 0
    proportions = np.pad(proportions, ((0, 0), (0, missing)), constant_values=np.nan)
    return {
        "condition_indices": np.pad(singular[:1] / singular, (0, missing), constant_values=np.nan),
        "variance_proportions": dict(zip(labels, proportions, strict=True)),
    }


def _decomposed(matrix: Floats) -> tuple[Floats, Floats]:
    """Singular values and right vectors; from the cross-products, at a third of the work, where those suffice."""
    if len(matrix) == matrix.shape[1] > 100:
        values, vectors = np.linalg.eigh(matrix.T @ matrix)
        if values[0] > RESOLVED * values[-1]:
            return np.sqrt(values[::-1]), vectors[:, ::-1]
    _, singular, right = np.linalg.svd(matrix, full_matrices=False)
    return singular, right.T
