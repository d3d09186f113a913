"""The numbers behind the findings, with R's conventions. They describe every used row, faults and all."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from regcheck.algebra import Floats, Integers, huber
from regcheck.algebra.inflation import log_gvif
from regcheck.algebra.residuals import ResidualSums
from regcheck.errors import RegcheckError
from regcheck.executors import Progress
from regcheck.finding import plain
from regcheck.fit import Fit
from regcheck.options import Options
from regcheck.rows import Rows
from regcheck.run import with_fit

INTERCEPT = "(intercept)"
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
    coefficients: ByName | None = None
    standard_errors: ByName | None = None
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
    return with_fit(source, options, partial(_stats, per_row), progress)


def _stats(per_row: BinaryIO | None, fit: Fit) -> Stats:
    figures = {
        "rows": fit.rows,
        "rows_used": fit.summary.count,
        "design_columns": fit.design.width,
        "rank": fit.solution.rank,
    }
    figures |= _collinearity(fit) | _belsley(fit) | (_regression(fit) if fit.design.target else {})
    if per_row:
        from regcheck.per_row import write_per_row

        write_per_row(fit, per_row)
    return Stats(**plain(figures))


def _regression(fit: Fit) -> dict[str, Any]:
    solution = fit.solution
    variance = solution.noise_variance * solution.weight / solution.count
    figures: dict[str, Any] = {
        "r2": fit.r2,
        "adjusted_r2": fit.adjusted_r2,
        "sigma": math.sqrt(variance) * solution.target_scale,
        "coefficients": _coefficients(fit, solution.slopes),
        "standard_errors": _standard_errors(fit),
    }
    if solution.residual_df:
        press, sums = fit.scan(_press_and_sums)
        figures["press"] = press * solution.weight / solution.count * np.float64(solution.target_scale) ** 2
        if not solution.is_exact:
            figures["breusch_pagan_p"], figures["reset_p"] = sums.breusch_pagan(solution).p, sums.reset(solution).p
            figures["durbin_watson"], figures["kurtosis"] = sums.durbin_watson(), sums.kurtosis(solution)
    if (penalty := fit.penalty) is not None:
        coefficients = _coefficients(fit, fit.ridge.slopes(penalty), all_identified=penalty > 0)
        figures["ridge"] = {"lambda": penalty, "trace": fit.ridge.trace(penalty), "coefficients": coefficients}
    if fit.options.huber:
        figures["huber"] = _huber(fit)
    return figures


def _press_and_sums(rows: Rows) -> tuple[float, ResidualSums]:
    return rows.press, rows.residual_sums


def _coefficients(fit: Fit, slopes: Floats, level: float = 0, all_identified: bool = False) -> ByName:
    intercept, coefficients = fit.solution.unscaled(slopes)
    return _named(fit, intercept + level * fit.solution.target_scale, coefficients, all_identified)


def _standard_errors(fit: Fit) -> ByName:
    solution, features = fit.solution, fit.design.features
    scale, error = (
        solution.scaling.scale[:features],
        math.sqrt(solution.noise_variance / solution.count) * solution.target_scale,
    )
    offset = solution.whitener @ (solution.scaling.centre[:features] / scale)
    return _named(fit, error * math.sqrt(1 + offset @ offset), error * np.sqrt(np.diag(solution.inverse)) / scale)


def _named(fit: Fit, intercept: float, values: Floats, all_identified: bool = False) -> ByName:
    """Beside an absorbed category there is no intercept, and its levels' effects are not listed."""
    solution, features = fit.solution, fit.design.features
    named: ByName = dict(
        zip(fit.design.labels, np.where(solution.identified | all_identified, values, np.nan), strict=False)
    )
    if not fit.design.intercept or fit.design.absorbed:
        return named
    offset = (solution.scaling.centre / solution.scaling.scale)[:features] * ~solution.identified
    outside = offset - solution.vectors @ (solution.vectors.T @ offset)
    is_free = np.linalg.norm(outside * ~solution.identified) <= abs(offset) @ solution.null_tolerance
    return {INTERCEPT: intercept if is_free or all_identified else None} | named


def _collinearity(fit: Fit) -> dict[str, Any]:
    design, solution, centred = fit.design, fit.solution, fit.centred
    correlation, vif = solution.scaling.total_correlation, {}
    for term in design.terms:
        is_defined = len(term.columns) and solution.identified[term.columns].all()
        if len(term.columns) == 1:
            vif[term.name] = solution.inverse[term.columns[0], term.columns[0]] if is_defined else None
        else:
            vif[term.name] = np.exp(log_gvif(correlation, solution.inverse, term.columns)) if is_defined else None
    if design.absorbed:
        is_defined = solution.identified.all()
        vif[design.absorbed] = (
            np.exp(log_gvif(correlation, solution.inverse, range(design.features))) if is_defined else None
        )
    spectrum = np.pad(centred.spectrum, (0, design.features - len(centred.spectrum)))
    shares = centred.singular / centred.singular.sum()
    return {
        "vif": vif,
        "redundant_columns": _redundant(fit),
        "condition_number": centred.condition if len(centred.singular) == design.features else None,
        "singular_values": spectrum,
        "effective_rank": np.exp(-shares @ np.log(shares)) if len(shares) else None,  # Roy and Vetterli's
    }


def _redundant(fit: Fit) -> list[str]:
    """Whole columns of the table where all of one can go, and else single dummies."""
    design = fit.design
    dropped = {*np.flatnonzero(~fit.solution.scaling.varies[: design.features]).tolist()}
    dropped |= {dependency.redundant for dependency in fit.dependencies}
    names = []
    for term in design.terms:
        columns = [design.labels[column] for column in term.columns if column in dropped]
        names += [term.name] if len(columns) == len(term.columns) else columns
    return names


def _belsley(fit: Fit) -> dict[str, Any]:
    design, solution = fit.design, fit.solution
    labels, matrix = design.labels[: design.features], solution.factor
    if design.intercept and not design.absorbed:
        offset = (solution.scaling.centre / solution.scaling.scale)[: design.features]
        labels, matrix = [INTERCEPT, *labels], np.block([[np.ones(1), offset], [np.zeros((len(matrix), 1)), matrix]])
    lengths = np.linalg.norm(matrix, axis=0)
    _, singular, right = np.linalg.svd(matrix / np.where(lengths > 0, lengths, 1), full_matrices=False)
    parts = (right.T / singular) ** 2
    undefined = [None] * (len(labels) - len(singular))
    proportions = parts / parts.sum(axis=1, keepdims=True)
    if undefined:  # an exact dependency takes all of the variance of its columns
        proportions[len(labels) - design.features :][~solution.identified] = np.nan
    return {
        "condition_indices": [*(singular[:1] / singular), *undefined],
        "variance_proportions": {label: plain(row) + undefined for label, row in zip(labels, proportions, strict=True)},
    }


def _huber(fit: Fit) -> dict[str, Any]:
    solution = fit.solution
    try:
        if not solution.residual_df or solution.is_exact:
            raise huber.NoScale
        estimate = huber.iterate(len(solution.singular) + 1, lambda estimate: fit.scan(partial(_huber_step, estimate)))
    except huber.NoScale:
        raise RegcheckError(
            "Huber's scale collapses to zero, because more than half of the rows lie exactly on one plane; "
            "there is no robust fit to give, so leave out --huber"
        ) from None
    if estimate is None:
        raise RegcheckError(
            f"Huber's fit did not settle in {huber.MOST_STEPS} steps, as when its scale collapses to zero"
        )
    sigma = math.sqrt(solution.noise_variance)
    slopes = solution.slopes + sigma * estimate.change[:-1] @ solution.whitener
    scale = (
        estimate.median
        / huber.MAD_PER_SIGMA
        * sigma
        * math.sqrt(solution.weight / solution.count)
        * solution.target_scale
    )
    return {"coefficients": _coefficients(fit, slopes, sigma * estimate.change[-1]), "scale": scale}


def _huber_step(estimate: huber.Estimate, rows: Rows) -> huber.Step:
    solution, root = rows.solution, np.sqrt(rows.weights)
    features = rows.standard[: solution.features]
    moved = (estimate.change[:-1] @ solution.whitener) @ features + estimate.change[-1]

    def basis_of(chosen: Integers) -> Floats:
        constant = np.full(len(chosen), float(rows.design.intercept))
        return np.vstack([solution.whitener @ features.take(chosen, axis=1), constant]) * root[chosen]

    return huber.Step.of(estimate, rows.scaled_residual - root * moved, basis_of, solution.count)
